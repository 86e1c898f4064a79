"""What a seat can infer about the others' hidden cards, by Bayes' rule, and whole states drawn from that."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import compiled, internal_inlined
from handzoo.core.simd import copy_record
from handzoo.envs.base.agent import Agent, BySeat, as_mixture, has_actor, seat_agents
from handzoo.envs.base.game import States
from handzoo.envs.base.policy import ask
from handzoo.envs.base.rng import advance, scramble, seed_words
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import write_observation
from handzoo.envs.hit_me.rules import FIRST_UP, HIDDEN, HIT, HOLD, Rules, State
from handzoo.solvers.hit_me.exact.best_response import TREMBLE, require_memoryless

Chances = NDArray[np.float64]

MOST_ENUMERATED = 4  # Seats. At a larger table, beliefs are the frequencies in SAMPLES draws.
SAMPLES, MOST_TRIES, STATES_AT_A_TIME = 10_000, 1000, 1024


def beliefs(game: HitMe, states: States, agent: Agent) -> Chances:
    """(states, other seats from the observer's left, kinds of card from the highest red)."""
    odds, kinds = _likelihoods(game, states, agent), 2 * game.max_rank
    found = np.zeros(odds.shape)
    for index in range(len(states) if game.players > 1 else 0):
        if game.players <= MOST_ENUMERATED:
            found[index] = _marginals(odds[index], game.rules.copies - states["gone"][index, :kinds])
        else:
            drawn, rows = states[index : index + 1].repeat(SAMPLES), np.full(SAMPLES, index)
            _deal_hidden(game.rules, drawn, odds, rows, seed_words(0, SAMPLES))
            cards = drawn["seats"]["cards"][:, 1 : game.players, HIDDEN]
            found[index] = np.eye(kinds)[cards + game.max_rank - (cards > 0)].mean(axis=0)
    return found


def deal_hidden(game: HitMe, states: States, agent: Agent | None, words: NDArray[np.uint64]) -> None:
    """Give the other seats their hidden cards, and each state its own deck."""
    if agent is None:
        _deal_uniformly(game.rules, states, words)
    else:
        _deal_hidden(game.rules, states, _likelihoods(game, states, agent), np.arange(len(states)), words)


def observers_seats(game: HitMe, states: States) -> NDArray[np.int64]:
    """Where the observer of each decoded state really sits."""
    if game.mode == "winner_deals" and game.rounds > 1:
        raise HandzooError(
            "In winner_deals an observation does not tell its seat, which a by-seat agent needs."
        )
    played = np.minimum(game.rounds - states["rounds_left"], game.rounds - 1)
    return np.asarray((played - 1 - states["dealer"]) % game.players, np.int64)


def _likelihoods(game: HitMe, states: States, agent: Agent) -> Chances:
    """For each other seat and hidden card, the chance of the moves that the seat has made this round."""
    if has_actor(agent):
        raise HandzooError("Hidden cards are inferred from a policy's probabilities, and an actor has none.")
    require_memoryless(agent, game)
    agents, odds = (
        seat_agents(agent, game.players),
        np.zeros((len(states), game.players - 1, 2 * game.max_rank)),
    )
    observers = observers_seats(game, states) if isinstance(agent, BySeat) else np.zeros(len(states), int)
    for other in range(1, game.players):
        for observer in np.unique(observers).tolist():
            mixture, chosen = (
                as_mixture(agents[(observer + other) % game.players]),
                np.flatnonzero(observers == observer),
            )
            for rows in np.split(chosen, range(STATES_AT_A_TIME, len(chosen), STATES_AT_A_TIME)):
                observations, cells, actions = _past_decisions(
                    game.rules, states[rows], other, game.observation_size
                )
                for part, weight in zip(mixture.policies, mixture.weights, strict=True):
                    chances = np.full((len(rows), odds.shape[2]), weight)
                    if len(cells):
                        answers = ask(part, observations.copy(), np.ones((len(cells), 2), np.int8))
                        np.multiply.at(
                            chances.ravel(), cells, answers[np.arange(len(cells)), actions] + TREMBLE
                        )
                    odds[rows, other - 1] += chances
    return odds


@compiled
def _past_decisions(rules: Rules, states: States, seat: int, width: int) -> tuple[Any, Any, Any]:
    """Each observation that the seat may have had this round, its (state, hidden card), and the move made."""
    kinds, count, scratch = 2 * rules.max_rank, 0, states[:1].copy()
    room = 0
    for state in states:  # With a comprehension here, numba would drop the write to `then.gone` below.
        room += kinds * (state.seats[seat].hits + state.seats[seat].held)
    observations, cells, actions = (
        np.empty((room, width), np.float32),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
    )
    for index in range(len(states)):
        now = states[index]
        copy_record(scratch[0], now)
        then = scratch[0]
        then.terminated, then.rounds_left = False, max(now.rounds_left, 1)
        logic.gather_cards(rules, then)
        for each in range(rules.players):
            logic.give(rules, then, each, FIRST_UP, now.seats[each].cards[FIRST_UP])
        while True:
            mover = then.to_move
            has_hit = then.seats[mover].hits < now.seats[mover].hits
            if not (has_hit or now.seats[mover].held):
                break
            for kind in range(kinds if mover == seat else 0):
                if now.gone[kind] < rules.copies:
                    logic.give(rules, then, seat, HIDDEN, logic.card_of(rules, kind))
                    write_observation(rules, then, seat, observations[count])
                    then.gone[kind] -= 1
                    cells[count], actions[count] = index * kinds + kind, HIT if has_hit else HOLD
                    count += 1
            then.next_card = now.seats[mover].cards[FIRST_UP + 1 + then.seats[mover].hits]
            if not logic.act(rules, then, HIT if has_hit else HOLD):
                break
    return observations[:count], cells[:count], actions[:count]


def _marginals(odds: Chances, unseen: NDArray[np.integer]) -> Chances:
    kinds, seats = np.indices((len(unseen),) * len(odds), sparse=True), range(len(odds))
    # Each seat's card is one of the copies that the seats before it have left.
    ways = [
        (unseen[kinds[seat]] - sum(kinds[seat] == other for other in kinds[:seat])).clip(0) for seat in seats
    ]
    joint = functools.reduce(np.multiply, [odds[seat][kinds[seat]] * ways[seat] for seat in seats])
    return np.stack([joint.sum(axis=tuple(set(seats) - {seat})) / joint.sum() for seat in seats])


@compiled
def _deal_uniformly(rules: Rules, states: States, words: NDArray[np.uint64]) -> None:
    for index in range(len(states)):
        state = states[index]
        state.deck_rng = scramble(words[index])
        for seat in range(1, rules.players):
            logic.give(rules, state, seat, HIDDEN, logic.draw(rules, state))


@compiled
def _deal_hidden(rules: Rules, states: States, odds: Chances, rows: Any, words: NDArray[np.uint64]) -> None:
    """Rejection sampling, from deals made one seat after another.

    Where the seats' moves claim the same few cards, and every try fails, one is chosen by its weight.
    """
    drawn, kept, gone = (
        np.zeros(rules.players, np.int64),
        np.zeros(rules.players, np.int64),
        states[0].gone.copy(),
    )
    for index in range(len(states)):
        state, total = states[index], 0.0
        state.deck_rng = scramble(words[index])
        for _ in range(MOST_TRIES):
            gone[:], weight = state.gone, 1.0
            for seat in range(1, rules.players):
                own = odds[rows[index], seat - 1]
                left, drawn[seat] = _draw(rules, own, gone, _uniform(state))
                weight *= left / _draw(rules, own, state.gone, 0.0)[0]
                gone[drawn[seat]] += 1
            total += weight
            is_accepted = _uniform(state) < weight
            if is_accepted or _uniform(state) * total <= weight:
                kept[:] = drawn
            if is_accepted:
                break
        for seat in range(1, rules.players):
            logic.give(rules, state, seat, HIDDEN, logic.card_of(rules, kept[seat]))


@internal_inlined
def _draw(rules: Rules, odds: Chances, gone: Any, die: float) -> tuple[float, int]:
    """The odds summed over the cards that are left, and one of those cards."""
    total, so_far, chosen = 0.0, 0.0, 0
    for kind in range(len(odds)):
        total += odds[kind] * (rules.copies - gone[kind])
    for kind in range(len(odds)):
        if so_far <= die * total and gone[kind] < rules.copies:
            chosen = kind
        so_far += odds[kind] * (rules.copies - gone[kind])
    return total, chosen


@internal_inlined
def _uniform(state: State) -> float:
    state.deck_rng = advance(state.deck_rng)
    return float(scramble(state.deck_rng) >> np.uint64(11)) * 2.0**-53
