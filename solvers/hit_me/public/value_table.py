"""A table with a value for every standing, as one seat sees it.

Its axes are those of `Cells`. Only games that can be bounded have one, so with three or more players the
mode is `round` or `match`.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined
from handzoo.envs.hit_me.rules import SIGNED_TOTAL, WINNER_DEALS, Rules, worst_total
from handzoo.solvers.hit_me.arrays import Array, Indices
from handzoo.solvers.hit_me.public.standings import Standings, keeps_totals, settle

Values = NDArray[np.float32]


class Cells(NamedTuple):
    """An index into `Values`. A figure is given by its place in `all_figures`."""

    rounds_left: Array
    position: Array
    own: Array
    others: Array  # Their figures as the digits of one number, from the seat's left.


def largest_gain(rules: Rules) -> int:
    """The most that one round can change a score by."""
    return worst_total(rules) if keeps_totals(rules) else 1


@functools.lru_cache(maxsize=16)
def all_figures(rules: Rules) -> Indices:
    """Those that one seat can have. Callers share the array."""
    highest = rules.players if rules.mode == WINNER_DEALS else rules.rounds * largest_gain(rules)
    lowest = -highest if rules.mode == SIGNED_TOTAL else 0
    return np.arange(lowest, highest + 1)


def table_shape(rules: Rules) -> tuple[int, int, int, int]:
    """The shape of a table of values over every standing and seat."""
    side = len(all_figures(rules))
    return rules.rounds, rules.players, side, side ** (rules.players - 1)


def blank_values(rules: Rules) -> Values:
    """Zeros, except that where totals are kept, the cells with no rounds left hold what the end pays.

    A showdown of totals can then look up its payoff in the same way in every round.
    """
    values = np.zeros(table_shape(rules), np.float32)
    if keeps_totals(rules):
        values[0] = _final_payoffs(rules)
    return values


@functools.lru_cache(maxsize=2)
def _final_payoffs(rules: Rules) -> Values:
    """By a seat's final score and the other's. A last round with totals of zero leaves both as they are."""
    figures = all_figures(rules)
    pairs = np.stack(np.meshgrid(figures, figures, indexing="ij"), -1).reshape(-1, 2)
    outcomes = settle(rules, Standings(np.ones(len(pairs), np.int64), pairs), np.zeros_like(pairs))
    return outcomes.rewards[:, 0].reshape(len(figures), -1).astype(np.float32)


def cells_of(rules: Rules, standings: Standings, positions: Array) -> Cells:
    """Where these standings are in the table, for the seats at these positions."""
    figures = all_figures(rules)
    around = (positions[:, None] + np.arange(rules.players)) % rules.players
    places = (standings.figures - figures[0]).clip(0, len(figures) - 1)
    own, *others = np.take_along_axis(places, around, axis=1).T
    digits = np.ravel_multi_index(others, [len(figures)] * len(others))
    return Cells(standings.rounds_left, positions, own, np.asarray(digits))


def standings_at(rules: Rules, cells: Cells) -> Standings:
    """The inverse of `cells_of`."""
    figures = all_figures(rules)
    others = np.unravel_index(cells.others, [len(figures)] * (rules.players - 1))
    from_the_seat = figures[np.column_stack([cells.own, *others])]
    around = (np.arange(rules.players) - cells.position[:, None]) % rules.players
    return Standings(cells.rounds_left, np.take_along_axis(from_the_seat, around, axis=1))


@inlined
def place_of(rules: Rules, side: int, figure: int) -> Any:
    """A figure's place in `all_figures`, which number `side`."""
    lowest = -(side // 2) if rules.mode == SIGNED_TOTAL else 0
    return np.uint64(min(max(figure - lowest, 0), side - 1))


def made_zero_sum(rules: Rules, values: Values) -> Values:
    """The nearest table in which the seats' values of each standing sum to zero."""
    seats = np.arange(rules.players)
    tables = values.reshape(rules.rounds, rules.players, *[values.shape[2]] * rules.players).copy()
    # Views in which every seat's table has its axes in the order of position.
    by_position = [tables[:, seat].transpose(0, *np.roll(seats, seat) + 1) for seat in seats]
    mean = np.mean(by_position, axis=0)
    for table in by_position:
        table -= mean
    return tables.reshape(values.shape)
