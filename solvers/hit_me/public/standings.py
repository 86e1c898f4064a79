"""Standings: all that one round hands on to the next.

Observations are relative to the observer, so seats are listed by *position*: 0 is asked first, and the last
is the dealer. A standing is the rounds left and a *figure* for each position, which is its score, or in
`winner_deals` its order of dealing. `settle` finds the standing that follows a showdown by playing the
env's own rules, so no solver needs to know who scores or who deals.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, kernel
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.rules import HOLD, RUNNING_TOTAL, SIGNED_TOTAL, STATE, WINNER_DEALS, Rules, State
from handzoo.solvers.hit_me.arrays import Array, Doubles, Indices

GAME_OVER = 0  # The key of whatever follows the last round.
KEY_BITS = 62


class Standings(NamedTuple):
    """A batch of standings."""

    rounds_left: Indices  # (n,): the present round included
    figures: Indices  # (n, positions)

    @property
    def size(self) -> int:
        return len(self.rounds_left)

    def take(self, rows: Array | slice) -> "Standings":
        return Standings(self.rounds_left[rows], self.figures[rows])

    def repeat(self, times: int) -> "Standings":
        return Standings(self.rounds_left.repeat(times), self.figures.repeat(times, axis=0))


class Outcomes(NamedTuple):
    """What each of a batch of showdowns leads to."""

    rewards: Doubles  # (n, positions)
    standings: Standings  # With no rounds left where the episode is over.
    next_positions: Indices  # (n, positions): where each seat is in the next round

    def next_position_of(self, positions: Array) -> Indices:
        """For one seat of each showdown."""
        return np.asarray(self.next_positions[np.arange(len(positions)), positions])


@inlined
def keeps_totals(rules: Rules) -> bool:
    """Whether a showdown pays by the totals themselves, and not just by who won."""
    return (rules.mode == RUNNING_TOTAL) | (rules.mode == SIGNED_TOTAL)


def figure_field(rules: Rules) -> str:
    """The field of a seat, in the env's state, that holds its figure."""
    return "deal_order" if rules.mode == WINNER_DEALS else "score"


@inlined
def set_figure(rules: Rules, state: State, seat: int, figure: int) -> None:
    """Sets what a seat carries between rounds: its place in the order of dealing, or its score."""
    if rules.mode == WINNER_DEALS:
        state.seats[seat].deal_order = figure
    else:
        state.seats[seat].score = figure


@functools.lru_cache(maxsize=8)
def first_standing(rules: Rules) -> Standings:
    """The standing at which an episode starts. Callers share the arrays."""
    standings = _blank_standings(rules, 1)
    _start(rules, np.zeros(1, STATE), standings)
    return standings


def settle(rules: Rules, standings: Standings, totals: Array) -> Outcomes:
    """End a round at each standing, with the hands at these totals (n, positions)."""
    outcomes = Outcomes(
        rewards=np.zeros(totals.shape),
        standings=_blank_standings(rules, len(totals)),
        next_positions=np.empty(totals.shape, np.int64),
    )
    before = Standings(*(np.ascontiguousarray(field, np.int64) for field in standings))
    _settle(rules, np.zeros(1, STATE), before, np.ascontiguousarray(totals, np.int64), outcomes)
    return outcomes


def _blank_standings(rules: Rules, count: int) -> Standings:
    return Standings(np.zeros(count, np.int64), np.zeros((count, rules.players), np.int64))


@kernel
def _start(rules: Rules, scratch: Array, out: Standings) -> None:
    logic.start(rules, scratch[0])
    out.rounds_left[0] = scratch[0].rounds_left
    _read_figures(rules, scratch[0], out.figures[0])


@kernel
def _settle(rules: Rules, scratch: Array, standings: Standings, totals: Indices, out: Outcomes) -> None:
    state = scratch[0]
    for row in range(len(totals)):
        state.dealer = rules.players - 1
        state.rounds_left = standings.rounds_left[row]
        logic.gather_cards(rules, state)
        for seat in range(rules.players):
            set_figure(rules, state, seat, standings.figures[row, seat])
            state.seats[seat].visible = totals[row, seat]
            state.seats[seat].held = True
        logic.play(rules, state, HOLD, out.rewards[row])

        out.standings.rounds_left[row] = state.rounds_left
        _read_figures(rules, state, out.standings.figures[row])
        for position in range(rules.players):
            out.next_positions[row, seat_after(state.dealer, position + 1, rules.players)] = position


@inlined
def _read_figures(rules: Rules, state: State, out: Indices) -> None:
    for position in range(rules.players):
        hand = state.seats[seat_after(state.dealer, position + 1, rules.players)]
        out[position] = hand.deal_order if rules.mode == WINNER_DEALS else hand.score


@inlined
def with_figure(rules: Rules, key: int, figure: int) -> int:
    """One step of `keys_of`, for compiled code."""
    bits = KEY_BITS // (rules.players + 1)
    return (key << bits) + figure + (1 << (bits - 1))


def keys_of(rules: Rules, standings: Standings) -> Indices:
    """One number for each standing. In ascending order, keys go from the last round to the first."""
    bits = KEY_BITS // (rules.players + 1)
    keys = standings.rounds_left.astype(np.int64)
    for figures in standings.figures.T:
        keys = (keys << bits) + figures + (1 << (bits - 1))
    return np.where(standings.rounds_left == 0, GAME_OVER, keys)


def from_keys(rules: Rules, keys: Indices) -> Standings:
    """The inverse of `keys_of`."""
    bits = KEY_BITS // (rules.players + 1)
    figures = np.empty((len(keys), rules.players), np.int64)
    for position in reversed(range(rules.players)):
        keys, digits = np.divmod(keys, 1 << bits)
        figures[:, position] = digits - (1 << (bits - 1))
    return Standings(keys, figures)


@functools.lru_cache(maxsize=8)
def all_keys(rules: Rules) -> Indices:
    """GAME_OVER, and then every standing that can arise, in ascending order."""
    latest = set(keys_of(rules, first_standing(rules)).tolist())
    found = {GAME_OVER} | latest
    for _ in range(rules.rounds - 1):
        following = (keys_of(rules, outcomes_at(rules, key).standings) for key in latest)
        latest = {key for keys in following for key in np.unique(keys).tolist()}
        found |= latest
    return np.array(sorted(found), np.int64)


def outcomes_at(rules: Rules, key: int) -> Outcomes:
    """Of each of `possible_totals`, at the standing with this key."""
    totals = possible_totals(rules)
    return settle(rules, from_keys(rules, np.array([key])).repeat(len(totals)), totals)


def reach_of_totals(rules: Rules) -> int:
    """Tables by total run from minus this to plus this."""
    return rules.max_rank * (2 + rules.max_hits)


@functools.lru_cache(maxsize=8)
def possible_totals(rules: Rules) -> Indices:
    """The totals at which a round may end, as (n, positions). For a lone round, all that are in range."""
    reach = reach_of_totals(rules)
    seats = rules.players
    if rules.rounds == 1:
        return np.argwhere(np.ones((2 * reach + 1,) * seats, np.bool_)).copy() - reach

    # Axes: each seat's number of cards, then each seat's total. Kinds are handed out one after another.
    most_cards = 2 + rules.max_hits
    found = np.zeros((most_cards + 1,) * seats + (2 * reach + 1,) * seats, np.bool_)
    found[(0,) * seats + (reach,) * seats] = True
    counts = itertools.product(range(most_cards + 1), repeat=seats)
    shares = [share for share in counts if sum(share) <= rules.copies]
    for card in (*range(-rules.max_rank, 0), *range(1, rules.max_rank + 1)):
        before = found.copy()
        for share in shares:
            fitting = before[tuple(slice(most_cards + 1 - count) for count in share)]
            moved = np.roll(fitting, [card * count for count in share], range(seats, 2 * seats))
            found[tuple(slice(count, None) for count in share)] |= moved
    with_two_cards_each = found[(slice(2, None),) * seats]
    return np.argwhere(with_two_cards_each.any(axis=tuple(range(seats)))).copy() - reach
