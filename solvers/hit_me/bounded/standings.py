"""What joins the rounds of a two-player episode: the standing that a showdown leads to, and its value.

A standing is the rounds left and a figure for each position, with the dealer last: the score, or in
`winner_deals` the order of dealing. An array of `Values` holds a number for every standing, as one seat sees
it: (rounds left, its position, its figure, the other's figure).
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, inlined, internal_inlined
from handzoo.envs.hit_me.rules import (
    MATCH,
    ROUND,
    RUNNING_TOTAL,
    SIGNED_TOTAL,
    WINNER_DEALS,
    Rules,
    round_cost,
    score_gain,
    standing_cost,
    worst_total,
)
from handzoo.solvers.hit_me.exact.standings import possible_totals

Values = NDArray[np.float32]
Standings = NDArray[np.int64]  # (n, 3): the rounds left, then each position's figure.

DEALER = 1
USUAL_TOTAL = 0.6  # Of the highest card.


@inlined
def keeps_totals(rules: Rules) -> bool:
    """Whether a showdown pays by the totals themselves, and not just by who won."""
    return (rules.mode == RUNNING_TOTAL) | (rules.mode == SIGNED_TOTAL)


@internal_inlined
def follow(
    rules: Rules, position: int, own: int, other: int, own_total: int, other_total: int
) -> tuple[int, int, int]:
    """A seat's position, its figure and the other's, after a showdown."""
    cost, other_cost = round_cost(own_total), round_cost(other_total)
    if rules.mode != WINNER_DEALS:
        gain = score_gain(rules, own_total, cost <= other_cost)
        return 1 - position, own + gain, other + score_gain(rules, other_total, other_cost <= cost)
    if cost < other_cost if position == DEALER else other_cost < cost:
        return position, own, other
    return 1 - position, 2 - position, 1 + position


@internal_inlined
def place_of(rules: Rules, values: Any, figure: int) -> Any:
    side = values.shape[-1]
    return np.uint64(min(max(figure + (side // 2 if rules.mode == SIGNED_TOTAL else 0), 0), side - 1))


@internal_inlined
def value_after(
    rules: Rules, values: Values, node: Any, viewer: int, own_total: Any, other_total: Any
) -> np.float32:
    """What `values` holds for the standing that follows a showdown in the round of `node`."""
    position, own, other = follow(
        rules, viewer, node.figures[viewer], node.figures[1 - viewer], own_total, other_total
    )
    at = np.uint64(node.rounds_left - 1), np.uint64(position)
    return np.float32(values[at[0], at[1], place_of(rules, values, own), place_of(rules, values, other)])


def first_standing(rules: Rules) -> Standings:
    return np.array([[rules.rounds, 0, 2 * (rules.mode == WINNER_DEALS)]])


def largest_gain(rules: Rules) -> int:
    return worst_total(rules) if keeps_totals(rules) else 1


def all_figures(rules: Rules) -> NDArray[np.int64]:
    """Along each of the last two axes of `Values`."""
    most = 2 if rules.mode == WINNER_DEALS else rules.rounds * largest_gain(rules)
    return np.arange(-most * (rules.mode == SIGNED_TOTAL), most + 1)


def final_values(rules: Rules) -> Values:
    """What the end of the episode pays, and zeros for every standing before it."""
    figures = all_figures(rules)
    values = np.zeros((rules.rounds, 2, len(figures), len(figures)), np.float32)
    if rules.mode not in (ROUND, WINNER_DEALS):
        costs = np.array([standing_cost(rules, figure) for figure in figures])
        values[0] = np.sign(costs - costs[:, None])
    return values


def places_of(rules: Rules, standings: Standings, positions: NDArray[np.integer]) -> tuple[Any, ...]:
    """Where in `Values` these standings are, for the seats at these positions."""
    rows, places = np.arange(len(standings)), standings[:, 1:] - all_figures(rules)[0]
    return standings[:, 0], positions, places[rows, positions], places[rows, 1 - positions]


def standings_at(rules: Rules, places: tuple[Any, ...]) -> Standings:
    rounds_left, positions, *both = places
    figures = np.stack(both, axis=1) + all_figures(rules)[0]
    return np.column_stack([rounds_left, np.where(positions[:, None], figures[:, ::-1], figures)])


@functools.lru_cache(maxsize=8)
def usual_showdowns(rules: Rules) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Every pair of totals that leads to a standing of its own, and a guess at its chance.

    The guess only steers sampling, so it has a heavy tail and is never zero.
    """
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
    if rules.rounds > 1:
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
    """A guess at each standing's chance for these seats, as `Values`: 0 just where none can arise."""
    reach = np.zeros((rules.rounds + 1, *final_values(rules).shape[1:]))
    reach[places_of(rules, first_standing(rules).repeat(len(seats), axis=0), np.array(seats))] = 1 / len(
        seats
    )
    if rules.rounds > 1:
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
