"""The standings at which a round can start, and what each way of ending it pays and leads to.

Observations are relative to the observer, so a standing is listed by position, with the dealer last. Its
key holds the rounds left and then a figure for each position: the score, or in `winner_deals` the order of
dealing. Keys in ascending order go from the last round to the first.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import internal_inlined, kernel
from handzoo.core.simd import copy_record
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.rules import HOLD, STATE, WINNER_DEALS, Rules, State, gather_cards, play, start
from handzoo.solvers.hit_me.exact.showdown import reach_of_totals
from handzoo.solvers.hit_me.exact.tree import Array

OVER = 0  # The key that follows the last round.


class Outcomes(NamedTuple):
    """By the totals that the hands can come to."""

    rewards: Array  # (outcomes, seats)
    next_key: Array  # (outcomes,)
    next_position: Array  # (outcomes, seats)


@internal_inlined
def with_figure(rules: Rules, key: int, figure: int) -> int:
    """A key, which starts as the rounds left, with the next position's figure appended."""
    bits = 62 // (rules.players + 1)
    return (key << bits) + figure + (1 << (bits - 1))


@internal_inlined
def _key_of(rules: Rules, state: State) -> int:
    key = state.rounds_left
    for position in range(rules.players):
        hand = state.seats[seat_after(state.dealer, position + 1, rules.players)]
        key = with_figure(rules, key, hand.deal_order if rules.mode == WINNER_DEALS else hand.score)
    return int(key)


@kernel
def _first_key(rules: Rules, states: Array) -> int:
    start(rules, states[0])
    return _key_of(rules, states[0])


@functools.cache
def first_key(rules: Rules) -> int:
    return _first_key(rules, np.zeros(1, STATE))


def keys_of(rules: Rules, standings: Array) -> Array:
    """The key of each standing: a row of the rounds left, and then each position's figure."""
    bits = 62 // (rules.players + 1)
    keys = standings[:, 0].astype(np.int64)
    for figures in standings[:, 1:].T:
        keys = (keys << bits) + figures + (1 << (bits - 1))
    return keys


def standings_of(rules: Rules, keys: Array) -> Array:
    """The inverse of `keys_of`."""
    bits = 62 // (rules.players + 1)
    standings = np.empty((len(keys), 1 + rules.players), np.int64)
    for position in reversed(range(rules.players)):
        keys, digits = np.divmod(keys, 1 << bits)
        standings[:, 1 + position] = digits - (1 << (bits - 1))
    standings[:, 0] = keys
    return standings


def state_at(rules: Rules, key: int) -> Array:
    """One state with this standing and no cards."""
    bits, states = 62 // (rules.players + 1), np.zeros(1, STATE)
    figures = states["seats"]["deal_order" if rules.mode == WINNER_DEALS else "score"][0]
    for position in reversed(range(rules.players)):
        key, digit = divmod(int(key), 1 << bits)
        figures[position] = digit - (1 << (bits - 1))
    states["rounds_left"], states["dealer"] = key, rules.players - 1
    return states


@functools.lru_cache(maxsize=8)
def possible_totals(rules: Rules) -> Array:
    """The totals at which a round may end, as (outcomes, seats). For a lone round, all that are in range."""
    reach, seats = reach_of_totals(rules), rules.players
    if rules.rounds == 1:
        return np.argwhere(np.ones((2 * reach + 1,) * seats, np.bool_)).copy() - reach
    # Axes: each seat's number of cards, then each seat's total. Kinds are handed out one after another.
    most = 2 + rules.max_hits
    found = np.zeros((most + 1,) * seats + (2 * reach + 1,) * seats, np.bool_)
    found[(0,) * seats + (reach,) * seats] = True
    shares = [
        share for share in itertools.product(range(most + 1), repeat=seats) if sum(share) <= rules.copies
    ]
    for card in (*range(-rules.max_rank, 0), *range(1, rules.max_rank + 1)):
        before = found.copy()
        for share in shares:
            fitting = before[tuple(slice(most + 1 - count) for count in share)]
            moved = np.roll(fitting, [card * count for count in share], range(seats, 2 * seats))
            found[tuple(slice(count, None) for count in share)] |= moved
    return np.argwhere(found[(slice(2, None),) * seats].any(axis=tuple(range(seats)))).copy() - reach


def outcomes_at(rules: Rules, key: int) -> Outcomes:
    totals = possible_totals(rules)
    outcomes = Outcomes(np.zeros(totals.shape), np.zeros(len(totals), np.int64), np.zeros_like(totals))
    _settle(rules, state_at(rules, key).repeat(2), totals, outcomes)
    return outcomes


@kernel
def _settle(rules: Rules, states: Array, totals: Array, outcomes: Outcomes) -> None:
    gather_cards(rules, states[0])
    for outcome in range(len(totals)):
        copy_record(states[1], states[0])
        state = states[1]
        for seat in range(rules.players):
            state.seats[seat].visible, state.seats[seat].held = totals[outcome, seat], True
        play(rules, state, HOLD, outcomes.rewards[outcome])
        outcomes.next_key[outcome] = OVER if state.terminated else _key_of(rules, state)
        for position in range(rules.players):
            outcomes.next_position[outcome, seat_after(state.dealer, position + 1, rules.players)] = position


@functools.lru_cache(maxsize=8)
def all_keys(rules: Rules) -> Array:
    """OVER, and then every standing that can arise, in ascending order."""
    rounds = [{first_key(rules)}]
    for _ in range(rules.rounds - 1):
        rounds.append({after for key in rounds[-1] for after in np.unique(outcomes_at(rules, key).next_key)})
    return np.array(sorted({OVER}.union(*rounds)), np.int64)


def next_rotations(outcomes: Outcomes, rotation: int, count: int) -> Array:
    """A rotation is the seat that is asked first. Where seats need not be told apart, `count` is 1."""
    return np.asarray((rotation + outcomes.next_position.argmin(axis=1)) % count)


def payoffs_of(rules: Rules, outcomes: Outcomes, values: Array, rotation: int = 0) -> Array:
    """Each seat's rewards plus the `values`, by standing and position, of what follows; by totals.

    `values` may have an axis of rotations between those two.
    """
    values = values.reshape(len(values), -1, rules.players)
    rotations = next_rotations(outcomes, rotation, values.shape[1])
    after = np.searchsorted(all_keys(rules), outcomes.next_key)
    reach = reach_of_totals(rules)
    payoffs = np.zeros((rules.players,) + (2 * reach + 1,) * rules.players)
    value = outcomes.rewards + values[after[:, None], rotations[:, None], outcomes.next_position]
    payoffs[(slice(None), *(possible_totals(rules) + reach).T)] = value.T
    return payoffs
