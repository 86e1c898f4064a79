"""A guess at how often each standing arises. It only steers sampling, and is 0 just where none can."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled
from handzoo.envs.hit_me.rules import MATCH, RUNNING_TOTAL, SIGNED_TOTAL, Rules
from handzoo.solvers.hit_me.exact.standings import possible_totals
from handzoo.solvers.hit_me.public.standings import (
    Standings,
    all_figures,
    final_values,
    first_standing,
    follow,
    places_of,
    standings_at,
)

USUAL_TOTAL = 0.6  # Of the highest card.
USUAL_TIE = 0.25  # The odds of one more seat sharing first place.


@functools.lru_cache(maxsize=8)
def usual_showdowns(rules: Rules) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Every pair of totals that leads to a standing of its own, and its chance, with a heavy tail."""
    totals = possible_totals(rules._replace(mode=MATCH, rounds=2))
    chances = ((1 + (totals / (USUAL_TOTAL * rules.max_rank)) ** 2) ** -1.25).prod(axis=1)
    costs = np.abs(totals)
    alike = {SIGNED_TOTAL: totals, RUNNING_TOTAL: costs}.get(rules.mode, np.sign(np.diff(costs)))
    _, first, group = np.unique(alike, axis=0, return_index=True, return_inverse=True)
    return totals[first], np.bincount(group.ravel(), chances) / chances.sum()


def usual_standings(
    rules: Rules, count: int, rng: np.random.Generator
) -> tuple[Standings, NDArray[np.int64]]:
    """Standings that can arise, as many from one round as from another, and the position of `player_0`."""
    standings, positions = first_standing(rules).repeat(count, axis=0), np.zeros(count, np.int64)
    if rules.players > 2:
        (winners, chances), played = _usual_winners(rules), rng.integers(rules.rounds, size=count)
        for rows in (played > each for each in range(rules.rounds - 1)):
            standings[rows] = _after_wins(standings[rows], rng.choice(winners, rows.sum(), p=chances))
        positions = -played % rules.players
    elif rules.rounds > 1:
        totals, chances = usual_showdowns(rules)
        showdowns = totals[rng.choice(len(totals), (count, rules.rounds - 1), p=chances)]
        _play_on(rules, standings, positions, showdowns, rng.integers(rules.rounds, size=count))
    return standings, positions


@compiled
def _play_on(
    rules: Rules,
    standings: Standings,
    positions: NDArray[np.int64],
    showdowns: NDArray[np.int64],
    played: NDArray[np.int64],
) -> None:
    for row in range(len(standings)):
        standing = standings[row]
        for totals in showdowns[row, : played[row]]:
            position, own, other = follow(rules, 0, standing[1], standing[2], totals[0], totals[1])
            standing[0], standing[1 + position], standing[2 - position] = standing[0] - 1, own, other
            positions[row] ^= position


def usual_reach(rules: Rules, seats: tuple[int, ...]) -> NDArray[np.float64]:
    """Each standing's chance for these seats, as `Values`."""
    reach = np.zeros((rules.rounds + 1, *final_values(rules).shape[1:]))
    reach[places_of(rules, first_standing(rules).repeat(len(seats), axis=0), np.array(seats))] = 1 / len(
        seats
    )
    if rules.players > 2:
        _spread_wins(rules, reach)
    elif rules.rounds > 1:
        _spread(rules, reach, int(all_figures(rules)[0]), *usual_showdowns(rules))
    return reach[:-1]


@compiled
def _spread(
    rules: Rules, reach: NDArray[np.float64], lowest: int, totals: NDArray[np.int64], chances: Any
) -> None:
    for rounds_left in range(rules.rounds, 1, -1):
        before, after = reach[rounds_left], reach[rounds_left - 1]
        for position, own, other in np.argwhere(before):
            for way in range(len(totals)):
                to = follow(rules, position, own + lowest, other + lowest, totals[way, 0], totals[way, 1])
                after[to[0], to[1] - lowest, to[2] - lowest] += before[position, own, other] * chances[way]


def _usual_winners(rules: Rules) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    winners = np.array(list(itertools.product((0, 1), repeat=rules.players))[1:])
    odds = USUAL_TIE ** winners.sum(axis=1)
    return winners, odds / odds.sum()


def _after_wins(standings: Standings, winners: NDArray[np.int64]) -> Standings:
    """The deal passes to the left, so every seat moves up a position."""
    return np.column_stack([standings[:, 0] - 1, np.roll(standings[:, 1:] + winners, -1, axis=1)])


def _spread_wins(rules: Rules, reach: NDArray[np.float64]) -> None:
    for rounds_left in range(rules.rounds, 1, -1):
        positions, *figures = np.nonzero(reach[rounds_left])
        before = np.full(len(positions), rounds_left), positions, *figures
        for winners, chance in zip(*_usual_winners(rules), strict=True):
            after = _after_wins(standings_at(rules, before), winners)
            np.add.at(reach, places_of(rules, after, (positions - 1) % rules.players), reach[before] * chance)
