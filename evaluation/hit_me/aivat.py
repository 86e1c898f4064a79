"""Returns of a two-player round with most of the luck taken out, as in AIVAT (Burch et al., 2018).

Both hidden cards are averaged out, by the policies' own probabilities. After each public event a value
model says how lucky it was, and that is taken off. Luck has mean zero, so a poor model costs only variance.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import compiled, internal_inlined
from handzoo.core.simd import copy_record
from handzoo.envs.base.agent import Agent, Mixture, as_mixture, has_actor, seat_agents
from handzoo.envs.base.game import States
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import write_observation
from handzoo.envs.hit_me.rules import FIRST_UP, HIDDEN, HIT, HOLD, Rules, State
from handzoo.evaluation.hit_me.opponent_model import SPAN, fit_opponent_model, place_of, seen_in
from handzoo.evaluation.matches import Returns, Sampler, turns
from handzoo.solvers.hit_me.exact.tree import Array, all_openings

WATCHED_EPISODES, GAMES_AT_A_TIME = 1000, 1024


def estimator(game: HitMe, policies: Sequence[Agent]) -> Sampler | None:
    if game.players != 2 or game.rounds > 1 or any(map(has_actor, policies)):
        return None
    mixtures = [as_mixture(seat_agents(policy, 2)[seat]) for seat, policy in enumerate(policies)]
    return Aivat(game, mixtures, _value_tables(game, policies))


def _value_tables(game: HitMe, policies: Sequence[Agent]) -> Array:
    """The model: player_0's return by each seat's hits and total, if each hits as often as it was seen to."""
    played = list(turns(game, policies, WATCHED_EPISODES, seed=0))
    seen, movers = (
        np.hstack([seen_in(turn) for turn in played]),
        np.hstack([turn.states["to_move"] for turn in played]),
    )
    first, second = (fit_opponent_model(game, *seen[:, movers == seat]).final for seat in range(2))
    distance = np.abs(np.arange(first.shape[1]) - SPAN * game.max_rank)
    showdown = np.sign(distance - distance[:, None]).astype(np.float32)
    return np.ascontiguousarray((first @ showdown)[:, None] @ second.transpose(0, 2, 1), np.float32)


class _Games(NamedTuple):
    states: States
    reach: Array  # (games, seats, kinds): the chance of each seat's moves so far, by its hidden card
    luck: Array  # (games,)


@dataclasses.dataclass(frozen=True)
class Aivat:
    game: HitMe
    mixtures: list[Mixture]
    tables: Array

    def __call__(self, deals: int, seed: int) -> Returns:
        states, rng = self.game.new_states(deals, seed), np.random.default_rng([seed, 1])
        returns = np.concatenate(
            [
                self._play(part, rng)
                for part in np.split(states, range(GAMES_AT_A_TIME, deals, GAMES_AT_A_TIME))
            ]
        )
        return np.stack([returns, -returns], axis=1)

    def _play(self, states: States, rng: np.random.Generator) -> Array:
        rules, kinds, count = self.game.rules, 2 * self.game.max_rank, len(states)
        games = _Games(states, np.ones((count, 2, kinds)), np.zeros(count))
        _start(rules, self.tables, all_openings(rules), games)
        # By part: its weight times its reach, which makes a mixture one behavioural strategy.
        parts = [
            np.ones((len(each.weights), count, kinds)) * np.reshape(each.weights, (-1, 1, 1))
            for each in self.mixtures
        ]
        while not states["terminated"].all():
            for seat, (mixture, reach) in enumerate(zip(self.mixtures, parts, strict=True)):
                if not len(rows := np.flatnonzero((states["to_move"] == seat) & ~states["terminated"])):
                    continue
                observations, cells = _observe(rules, states, rows, self.game.observation_size)
                flat, masks = np.zeros((len(reach), len(rows) * kinds)), np.ones((len(cells), 2), np.int8)
                for number, part in enumerate(mixture.policies, 1):
                    flat[number - 1, cells] = ask(
                        part, observations.copy() if number < len(flat) else observations, masks
                    )[:, HIT]
                hits = flat.reshape(len(reach), len(rows), kinds)
                blended = (
                    hits[0]
                    if len(hits) == 1
                    else (hits * reach[:, rows]).sum(axis=0) / reach[:, rows].sum(axis=0).clip(1e-300)
                )
                has_hit = _move(rules, self.tables, games, rows, blended, rng.random(len(rows)))
                if len(hits) > 1:
                    reach[:, rows] *= np.where(has_hit[:, None], hits, 1 - hits)
        return _showdowns(rules, games) - games.luck


@internal_inlined
def _left(rules: Rules, state: State, kind: int) -> int:
    """Copies that are not face up."""
    card = logic.card_of(rules, kind)
    hidden = int(state.seats[0].cards[HIDDEN] == card) + int(state.seats[1].cards[HIDDEN] == card)
    return int(rules.copies - state.gone[kind] + hidden)


@compiled
def _observe(rules: Rules, states: States, rows: Array, width: int) -> tuple[Array, Array]:
    """The mover's observation with each card that it might hide, and where each belongs in (rows, kinds)."""
    kinds, count, scratch = 2 * rules.max_rank, 0, states[:1].copy()
    observations, cells = (
        np.empty((len(rows) * kinds, width), np.float32),
        np.empty(len(rows) * kinds, np.int64),
    )
    for row, game in enumerate(rows):
        copy_record(scratch[0], states[game])
        state = scratch[0]
        for seat in range(2):
            state.gone[logic.kind_of(rules, state.seats[seat].cards[HIDDEN])] -= 1
            state.seats[seat].cards[HIDDEN] = 0
        for kind in range(kinds):
            if state.gone[kind] < rules.copies:
                logic.give(rules, state, state.to_move, HIDDEN, logic.card_of(rules, kind))
                write_observation(rules, state, state.to_move, observations[count])
                state.gone[kind] -= 1
                cells[count], count = row * kinds + kind, count + 1
    return observations[:count], cells[:count]


@internal_inlined
def _against(rules: Rules, table: Array, seat: int, visible: int, range_: Array, out: Array) -> None:
    """The model's value by the seat's total, over the range of the other seat, which shows `visible`."""
    out[:] = 0
    for kind in range(len(range_)):
        place, weight = place_of(rules, visible + logic.card_of(rules, kind)), np.float32(range_[kind])
        for total in range(len(out)):
            out[total] += weight * (table[place, total] if seat else table[total, place])


@internal_inlined
def _mean(rules: Rules, by_total: Array, visible: int, weights: Array) -> float:
    value = total = 0.0
    for kind in range(len(weights)):
        value += weights[kind] * by_total[place_of(rules, visible + logic.card_of(rules, kind))]
        total += weights[kind]
    return value / total if total > 0 else 0.0


@compiled
def _start(rules: Rules, tables: Array, openings: Array, games: _Games) -> None:
    """The luck of the up cards."""
    rank, by_total = rules.max_rank, np.empty(tables.shape[2], np.float32)
    even, values = np.full(2 * rank, 0.5 / rank), np.zeros((2 * rank + 1, 2 * rank + 1))
    expected = ways = 0.0
    for first, second in openings:
        _against(rules, tables[0, 0], 0, second, even, by_total)
        values[first + rank, second + rank] = value = _mean(rules, by_total, first, even)
        expected, ways = (
            expected + value * (rules.copies - (first == second)),
            ways + rules.copies - (first == second),
        )
    for game, state in enumerate(games.states):
        first, second = state.seats[0].cards[FIRST_UP], state.seats[1].cards[FIRST_UP]
        games.luck[game] = values[first + rank, second + rank] - expected / ways


@compiled
def _move(rules: Rules, tables: Array, games: _Games, rows: Array, hits: Array, dice: Array) -> Array:
    """Play one move in each game, and add its luck. Returns which were hits."""
    kinds, has_hit, paid = 2 * rules.max_rank, np.empty(len(rows), np.bool_), np.zeros(2)
    left, theirs, hitting, holding, values = np.empty((5, kinds))
    by_total = np.empty(tables.shape[2], np.float32)
    for row, game in enumerate(rows):
        state, seat = games.states[game], int(np.int64(games.states[game].to_move))
        own, other, reach = state.seats[seat], state.seats[1 - seat], games.reach[game]
        for kind in range(kinds):
            left[kind] = _left(rules, state, kind)
            theirs[kind] = left[kind] * reach[1 - seat, kind]
        all_theirs, stock, on_hit = theirs.sum(), left.sum() - 2, 0.0
        for kind in range(kinds):
            # The two seats cannot hide the same copy.
            weight = left[kind] * reach[seat, kind] * max(all_theirs - reach[1 - seat, kind], 0.0)
            hitting[kind], holding[kind] = weight * hits[row, kind], weight * (1 - hits[row, kind])
            on_hit += left[kind] * reach[seat, kind] * hits[row, kind]
        all_hits, all_holds = hitting.sum(), holding.sum()
        theirs /= all_theirs

        done, stage = rules.max_hits, rules.max_hits if other.held else other.hits
        _against(
            rules, tables[stage, done] if seat else tables[done, stage], seat, other.visible, theirs, by_total
        )
        if_held = _mean(rules, by_total, own.visible, holding)
        table = tables[stage, own.hits + 1] if seat else tables[own.hits + 1, stage]
        _against(rules, table, seat, other.visible, theirs, by_total)
        expected = all_holds * if_held
        for kind in range(kinds):
            values[kind] = _mean(rules, by_total, own.visible + logic.card_of(rules, kind), hitting)
            they_hide_it = theirs[kind] * all_theirs * (on_hit - reach[seat, kind] * hits[row, kind])
            expected += values[kind] * (all_hits * left[kind] - hitting[kind] - they_hide_it) / stock

        has_hit[row] = dice[row] < hits[row, logic.kind_of(rules, own.cards[HIDDEN])]
        for kind in range(kinds):
            reach[seat, kind] *= hits[row, kind] if has_hit[row] else 1 - hits[row, kind]
        logic.play(rules, state, HIT if has_hit[row] else HOLD, paid)
        came = values[logic.kind_of(rules, own.cards[FIRST_UP + own.hits])] if has_hit[row] else if_held
        games.luck[game] += came - expected / (all_hits + all_holds)
    return has_hit


@compiled
def _showdowns(rules: Rules, games: _Games) -> Array:
    """player_0's mean return over the cards that both might hide."""
    returns, kinds = np.empty(len(games.states)), 2 * rules.max_rank
    left, costs = np.empty(kinds), np.empty((2, kinds))
    for game, state in enumerate(games.states):
        reach, value, total = games.reach[game], 0.0, 0.0
        for kind in range(kinds):
            left[kind] = _left(rules, state, kind)
            for seat in range(2):
                costs[seat, kind] = logic.round_cost(state.seats[seat].visible + logic.card_of(rules, kind))
        for first in range(kinds):
            for second in range(kinds):
                weight = left[first] * (left[second] - (first == second)) * reach[0, first] * reach[1, second]
                value, total = value + weight * np.sign(costs[1, second] - costs[0, first]), total + weight
        returns[game] = value / total
    return returns
