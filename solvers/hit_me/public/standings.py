"""What joins the rounds of an episode: the standing that a showdown leads to, and its value.

A standing is the rounds left and a figure for each position, with the dealer last: the score, or in
`winner_deals` the order of dealing. An array of `Values` holds a number for every standing, as one seat sees
it: (rounds left, its position, its figure, the others' figures as the digits of one number, from its left).
Three or more players have only `round` and `match`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined, internal_inlined
from handzoo.envs.base.seats import place_score
from handzoo.envs.hit_me.rules import (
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

Values = NDArray[np.float32]
Standings = NDArray[np.int64]  # (n, 1 + players): the rounds left, then each position's figure.

DEALER = 1
LEAST_SCALE = 1e-3  # Of a round's payoffs.


@inlined
def keeps_totals(rules: Rules) -> bool:
    """Whether a showdown pays by the totals themselves, and not just by who won."""
    return (rules.mode == RUNNING_TOTAL) | (rules.mode == SIGNED_TOTAL)


@internal_inlined
def follow(
    rules: Rules, position: int, own: int, other: int, own_total: int, other_total: int
) -> tuple[int, int, int]:
    """A seat's position, its figure and the other's, after a showdown of two."""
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
    return np.array(
        [[rules.rounds, *[0] * (rules.players - 1), rules.players * (rules.mode == WINNER_DEALS)]]
    )


def largest_gain(rules: Rules) -> int:
    return worst_total(rules) if keeps_totals(rules) else 1


def all_figures(rules: Rules) -> NDArray[np.int64]:
    """Those that one seat can have."""
    most = 2 if rules.mode == WINNER_DEALS else rules.rounds * largest_gain(rules)
    return np.arange(-most * (rules.mode == SIGNED_TOTAL), most + 1)


def final_values(rules: Rules) -> Values:
    """What the end of the episode pays, and zeros for every standing before it."""
    figures, players = all_figures(rules), rules.players
    values = np.zeros((rules.rounds, players, len(figures), len(figures) ** (players - 1)), np.float32)
    if rules.mode not in (ROUND, WINNER_DEALS):
        each = [standing_cost(rules, figure) for figure in figures]
        is_first = (costs := np.array(np.meshgrid(*[each] * players, indexing="ij"))) == costs.min(axis=0)
        pays = np.array([place_score(True, sharing, players) for sharing in range(1, players + 1)])
        paid = np.where(is_first[0], pays[is_first.sum(axis=0) - 1], place_score(False, 1, players))
        values[0] = paid.reshape(values.shape[2:])
    return values


def made_zero_sum(rules: Rules, values: Values) -> Values:
    """The nearest table in which the seats' values of each standing sum to zero."""
    seats = np.arange(rules.players)
    tables = values.reshape(rules.rounds, rules.players, *[values.shape[2]] * rules.players).copy()
    by_position = [tables[:, seat].transpose(0, *np.roll(seats, seat) + 1) for seat in seats]
    mean = np.mean(by_position, axis=0)
    for table in by_position:
        table -= mean
    return tables.reshape(values.shape)


def places_of(rules: Rules, standings: Standings, positions: NDArray[np.integer]) -> tuple[Any, ...]:
    """Where in `Values` these standings are, for the seats at these positions."""
    figures, around = all_figures(rules), (positions[:, None] + np.arange(rules.players)) % rules.players
    own, *others = np.take_along_axis(standings[:, 1:] - figures[0], around, axis=1).T
    return standings[:, 0], positions, own, np.ravel_multi_index(others, [len(figures)] * len(others))


def standings_at(rules: Rules, places: tuple[Any, ...]) -> Standings:
    (rounds_left, positions, own, others), figures = places, all_figures(rules)
    seen = np.column_stack([own, *np.unravel_index(others, [len(figures)] * (rules.players - 1))])
    around = (np.arange(rules.players) - positions[:, None]) % rules.players
    return np.column_stack([rounds_left, np.take_along_axis(seen + figures[0], around, axis=1)])
