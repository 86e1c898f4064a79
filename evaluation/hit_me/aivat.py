"""AIVAT (Burch et al., 2018): returns of a two-player round, with most of the luck taken out.

Both hidden cards are averaged out, by the policies' own probabilities. After each public event a value
model says how lucky it was, and that is taken off. Luck has mean zero, so a poor model costs only variance.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import compiled, inlined
from handzoo.envs.base.agent import Agent, Mixture, as_mixture, has_actor, seat_agents
from handzoo.envs.base.game import States
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import FIRST_UP, HIDDEN, HIT, HOLD, Rules, State
from handzoo.evaluation.hit_me.opponent_model import SPAN, decisions_in, fit_opponent_model, place_of
from handzoo.evaluation.matches import Returns, Sampler, turns
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.public import tree
from handzoo.solvers.hit_me.public.queries import observations_at

WATCHED_EPISODES = 1000
GAMES_AT_A_TIME = 1024


def estimator(game: HitMe, policies: Sequence[Agent]) -> Sampler | None:
    """A sampler of each seat's return, or None unless this is one round between two policies or mixtures."""
    if game.players != 2 or game.rounds > 1 or any(map(has_actor, policies)):
        return None
    mixtures = [as_mixture(seat_agents(policy, 2)[seat]) for seat, policy in enumerate(policies)]
    return Aivat(game, mixtures, _value_tables(game, policies))


def _value_tables(game: HitMe, policies: Sequence[Agent]) -> Array:
    """The value model, in which each seat hits as often as it was seen to.

    It holds player_0's return, by player_0's hits, player_1's hits, player_0's total and player_1's total.
    """
    played = list(turns(game, policies, WATCHED_EPISODES, seed=0))
    decisions = np.concatenate([decisions_in(turn) for turn in played])
    movers = np.concatenate([turn.states["to_move"] for turn in played])
    first, second = (fit_opponent_model(game, decisions[movers == seat]).final for seat in range(2))
    distance = np.abs(np.arange(first.shape[1]) - SPAN * game.max_rank)
    showdown = np.sign(distance - distance[:, None]).astype(np.float32)
    return np.ascontiguousarray((first @ showdown)[:, None] @ second.transpose(0, 2, 1), np.float32)


class _Games(NamedTuple):
    states: States
    reach: Array  # (games, seats, kinds): the chance of each seat's moves so far, by its hidden card
    luck: Array  # (games,)


@dataclasses.dataclass(frozen=True)
class Aivat:
    """A sampler of both seats' returns, with `mixtures` in the seats and `tables` as the value model."""

    game: HitMe
    mixtures: list[Mixture]
    tables: Array

    def __call__(self, deals: int, seed: int) -> Returns:
        states = self.game.new_states(deals, seed)
        rng = np.random.default_rng([seed, 1])
        batches = np.split(states, range(GAMES_AT_A_TIME, deals, GAMES_AT_A_TIME))
        returns = np.concatenate([self._play(batch, rng) for batch in batches])
        return np.stack([returns, -returns], axis=1)

    def _play(self, states: States, rng: np.random.Generator) -> Array:
        """player_0's corrected return in each game."""
        rules = self.game.rules
        count = len(states)
        kinds = 2 * self.game.max_rank
        games = _Games(states, reach=np.ones((count, 2, kinds)), luck=np.zeros(count))
        _start(rules, self.tables, tree.openings(rules).cards, games)
        # Each part's weight times its reach, which makes a mixture one behavioural strategy (Kuhn's theorem).
        shares_by_seat = [
            np.ones((len(mixture.parts), count, kinds)) * np.reshape(mixture.weights, (-1, 1, 1))
            for mixture in self.mixtures
        ]
        while not states["terminated"].all():
            for seat, shares in enumerate(shares_by_seat):
                rows = np.flatnonzero((states["to_move"] == seat) & ~states["terminated"])
                if not len(rows):
                    continue
                hits = self._hit_chances(self.mixtures[seat], states, rows)
                blended = _blend(hits, shares, rows)
                has_hit = _move(rules, self.tables, games, rows, blended, rng.random(len(rows)))
                if len(hits) > 1:
                    shares[:, rows] *= np.where(has_hit[:, None], hits, 1 - hits)
        return _showdowns(rules, games) - games.luck

    def _hit_chances(self, mixture: Mixture, states: States, rows: Array) -> Array:
        """By the mixture's part, the row, and the card that the mover might hide."""
        kinds = 2 * self.game.max_rank
        observations, is_possible = observations_at(self.game.rules, states.take(rows))
        cells = np.flatnonzero(is_possible)
        masks = np.ones((len(cells), 2), np.int8)
        hits = np.zeros((len(mixture.parts), len(rows) * kinds))
        for index, policy in enumerate(mixture.policies):
            # A policy may write to its input, which only the last can do without harm.
            is_last = index == len(hits) - 1
            hits[index, cells] = ask(policy, observations if is_last else observations.copy(), masks)[:, HIT]
        return hits.reshape(len(hits), len(rows), kinds)


def _blend(hits: Array, shares: Array, rows: Array) -> Array:
    """The parts' chances of a hit, averaged by their shares in these rows."""
    if len(hits) == 1:
        return np.asarray(hits[0])
    return np.asarray((hits * shares[:, rows]).sum(axis=0) / shares[:, rows].sum(axis=0).clip(1e-300))


@inlined
def _left(rules: Rules, state: State, kind: int) -> int:
    """Copies that are not face up."""
    card = logic.card_of(rules, kind)
    hidden = int(state.seats[0].cards[HIDDEN] == card) + int(state.seats[1].cards[HIDDEN] == card)
    return int(rules.copies - state.gone[kind] + hidden)


@inlined
def _against(rules: Rules, table: Array, seat: int, visible: int, range_: Array, out: Array) -> None:
    """The model's value by the seat's total, over the range of the other seat, which shows `visible`."""
    out[:] = 0
    for kind in range(len(range_)):
        place = place_of(rules, visible + logic.card_of(rules, kind))
        weight = np.float32(range_[kind])
        for total in range(len(out)):
            out[total] += weight * (table[place, total] if seat else table[total, place])


@inlined
def _mean(rules: Rules, by_total: Array, visible: int, weights: Array) -> float:
    """Of `by_total`, over the hidden cards of a hand that shows `visible`."""
    value = total = 0.0
    for kind in range(len(weights)):
        value += weights[kind] * by_total[place_of(rules, visible + logic.card_of(rules, kind))]
        total += weights[kind]
    return value / total if total > 0 else 0.0


@compiled
def _start(rules: Rules, tables: Array, openings: Array, games: _Games) -> None:
    """Set each game's luck to that of its up cards."""
    rank = rules.max_rank
    by_total = np.empty(tables.shape[2], np.float32)
    uniform = np.full(2 * rank, 0.5 / rank)
    values = np.zeros((2 * rank + 1, 2 * rank + 1))
    expected = all_ways = 0.0
    for first, second in openings:
        _against(rules, tables[0, 0], 0, second, uniform, by_total)
        value = _mean(rules, by_total, first, uniform)
        values[first + rank, second + rank] = value
        ways = rules.copies - (first == second)
        expected += value * ways
        all_ways += ways
    for game, state in enumerate(games.states):
        first, second = state.seats[0].cards[FIRST_UP], state.seats[1].cards[FIRST_UP]
        games.luck[game] = values[first + rank, second + rank] - expected / all_ways


@compiled
def _move(rules: Rules, tables: Array, games: _Games, rows: Array, hits: Array, uniforms: Array) -> Array:
    """Play one move in each game, and add its luck: the model's value after it, less the mean of that.

    `hits` is the mover's chance of a hit, by row and hidden card. Returns which moves were hits.
    """
    kinds = 2 * rules.max_rank
    left = np.empty(kinds)  # Copies that are not face up.
    theirs = np.empty(kinds)  # The chance that the other seat hides each kind.
    hitting = np.empty(kinds)  # The weight of the mover hiding it, and taking a hit.
    holding = np.empty(kinds)  # The same for a hold.
    if_drawn = np.empty(kinds)  # The model's value once the mover has drawn it.
    by_total = np.empty(tables.shape[2], np.float32)
    rewards = np.zeros(2)
    has_hit = np.empty(len(rows), np.bool_)
    for row, game in enumerate(rows):
        state = games.states[game]
        seat = int(np.int64(state.to_move))
        own, other = state.seats[seat], state.seats[1 - seat]
        own_reach, other_reach = games.reach[game, seat], games.reach[game, 1 - seat]

        # The other seat's range, and the weight of each card that the mover might hide with each action.
        for kind in range(kinds):
            left[kind] = _left(rules, state, kind)
            theirs[kind] = left[kind] * other_reach[kind]
        all_theirs = theirs.sum()
        own_hit_weight = 0.0
        for kind in range(kinds):
            # The two seats cannot hide the same copy.
            weight = left[kind] * own_reach[kind] * max(all_theirs - other_reach[kind], 0.0)
            hitting[kind] = weight * hits[row, kind]
            holding[kind] = weight * (1 - hits[row, kind])
            own_hit_weight += left[kind] * own_reach[kind] * hits[row, kind]
        all_hits, all_holds = hitting.sum(), holding.sum()
        theirs /= all_theirs

        # The model's value after a hold and after each card, and their mean. A held hand has no hits left.
        other_hits = rules.max_hits if other.held else other.hits
        table = tables[other_hits, rules.max_hits] if seat else tables[rules.max_hits, other_hits]
        _against(rules, table, seat, other.visible, theirs, by_total)
        if_held = _mean(rules, by_total, own.visible, holding)
        table = tables[other_hits, own.hits + 1] if seat else tables[own.hits + 1, other_hits]
        _against(rules, table, seat, other.visible, theirs, by_total)
        stock = left.sum() - 2
        expected = all_holds * if_held
        for kind in range(kinds):
            if_drawn[kind] = _mean(rules, by_total, own.visible + logic.card_of(rules, kind), hitting)
            they_hide_it = theirs[kind] * all_theirs * (own_hit_weight - own_reach[kind] * hits[row, kind])
            expected += if_drawn[kind] * (all_hits * left[kind] - hitting[kind] - they_hide_it) / stock

        # The move that the real hidden card leads to.
        has_hit[row] = uniforms[row] < hits[row, logic.kind_of(rules, own.cards[HIDDEN])]
        for kind in range(kinds):
            own_reach[kind] *= hits[row, kind] if has_hit[row] else 1 - hits[row, kind]
        logic.play(rules, state, HIT if has_hit[row] else HOLD, rewards)
        actual = if_drawn[logic.kind_of(rules, own.cards[FIRST_UP + own.hits])] if has_hit[row] else if_held
        games.luck[game] += actual - expected / (all_hits + all_holds)
    return has_hit


@compiled
def _showdowns(rules: Rules, games: _Games) -> Array:
    """player_0's mean return over the cards that both might hide."""
    kinds = 2 * rules.max_rank
    left = np.empty(kinds)
    costs = np.empty((2, kinds))
    returns = np.empty(len(games.states))
    for game, state in enumerate(games.states):
        for kind in range(kinds):
            left[kind] = _left(rules, state, kind)
            for seat in range(2):
                costs[seat, kind] = logic.round_cost(state.seats[seat].visible + logic.card_of(rules, kind))
        reach = games.reach[game]
        value = total = 0.0
        for first in range(kinds):
            for second in range(kinds):
                weight = left[first] * (left[second] - (first == second)) * reach[0, first] * reach[1, second]
                value += weight * np.sign(costs[1, second] - costs[0, first])
                total += weight
        returns[game] = value / total
    return returns
