"""A rough distribution over the standings. It only steers sampling, and is 0 just where none can arise."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import kernel
from handzoo.envs.hit_me.rules import MATCH, RUNNING_TOTAL, SIGNED_TOTAL, Rules
from handzoo.solvers.hit_me.arrays import Doubles, Indices
from handzoo.solvers.hit_me.public.standings import (
    Standings,
    first_standing,
    keeps_totals,
    possible_totals,
    settle,
)
from handzoo.solvers.hit_me.public.value_table import Cells, cells_of, standings_at, table_shape

TYPICAL_TOTAL = 0.6  # As a share of the highest card.
TAIL_POWER = -1.25
TIE_ODDS = 0.25  # Of one more seat sharing first place.


class Showdowns(NamedTuple):
    """One showdown for each way in which a standing can change."""

    totals: Indices  # (n, positions)
    chances: Doubles


class Sampled(NamedTuple):
    standings: Standings
    positions: Indices  # Of `player_0`.


def sample_standings(rules: Rules, count: int, rng: np.random.Generator) -> Sampled:
    """Standings that can arise, as many from one round as from another."""
    standings = first_standing(rules).repeat(count)
    positions = np.zeros(count, np.int64)
    if rules.rounds == 1:
        return Sampled(standings, positions)

    showdowns = _showdowns(rules)
    rounds_played, drawn = _draw_rounds(rules, showdowns.chances, count, rng)
    for number in range(rules.rounds - 1):
        rows = np.flatnonzero(rounds_played > number)
        outcomes = settle(rules, standings.take(rows), showdowns.totals[drawn[rows, number]])
        standings.rounds_left[rows] = outcomes.standings.rounds_left
        standings.figures[rows] = outcomes.standings.figures
        positions[rows] = outcomes.next_position_of(positions[rows])
    return Sampled(standings, positions)


def _draw_rounds(
    rules: Rules, chances: Doubles, count: int, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """How many rounds each sample has played, and its showdown in each.

    The order of the draws depends on the size of the table, and every seeded bound depends on that order.
    """
    shape = (count, rules.rounds - 1)
    if rules.players == 2:
        drawn = rng.choice(len(chances), shape, p=chances)
        return rng.integers(rules.rounds, size=count), drawn
    rounds_played = rng.integers(rules.rounds, size=count)
    drawn = np.zeros(shape, np.int64)
    for number in range(rules.rounds - 1):
        has_played = rounds_played > number
        drawn[has_played, number] = rng.choice(len(chances), has_played.sum(), p=chances)
    return rounds_played, drawn


def standing_chances(rules: Rules, seats: tuple[int, ...]) -> Doubles:
    """The chance that one of these seats meets each standing after the first, laid out as `Values`."""
    chances = np.zeros((rules.rounds + 1, *table_shape(rules)[1:]))
    chances[cells_of(rules, first_standing(rules).repeat(len(seats)), np.array(seats))] = 1 / len(seats)
    for rounds_left in range(rules.rounds, 1, -1):
        if keeps_totals(rules):
            _spread_totals(rules, chances, rounds_left)
        else:
            _spread_results(rules, chances, rounds_left)
    return chances[:-1]


def _spread_results(rules: Rules, chances: Doubles, rounds_left: int) -> None:
    """Carry one round's chances on to the next, by settling every showdown at every standing."""
    positions, own, others = np.nonzero(chances[rounds_left])
    cells = Cells(np.full(len(positions), rounds_left), positions, own, others)
    standings = standings_at(rules, cells)
    for totals, chance in zip(*_showdowns(rules), strict=True):
        outcomes = settle(rules, standings, np.tile(totals, (standings.size, 1)))
        following = cells_of(rules, outcomes.standings, outcomes.next_position_of(positions))
        np.add.at(chances, following, chances[cells] * chance)


def _spread_totals(rules: Rules, chances: Doubles, rounds_left: int) -> None:
    """The same for totals, whose billion pairs of a standing and a showdown are too many to settle.

    A showdown adds the same to every standing, so each is settled once, from scores of zero.
    """
    showdowns = _showdowns(rules)
    outcomes = settle(rules, first_standing(rules).repeat(len(showdowns.totals)), showdowns.totals)
    gains = np.take_along_axis(outcomes.standings.figures, outcomes.next_positions, axis=1)
    for position, following in enumerate(outcomes.next_positions[0]):
        # Both hands have the same distribution, so the first gain may be that of either position.
        _convolve(
            chances[rounds_left, position], gains, showdowns.chances, chances[rounds_left - 1, following]
        )


@kernel
def _convolve(before: Doubles, gains: Indices, chances: Doubles, after: Doubles) -> None:
    for own in range(before.shape[0]):
        for other in range(before.shape[1]):
            if before[own, other] > 0:
                for way in range(len(gains)):
                    after[own + gains[way, 0], other + gains[way, 1]] += before[own, other] * chances[way]


@functools.lru_cache(maxsize=8)
def _showdowns(rules: Rules) -> Showdowns:
    if rules.players > 2:
        is_winner = np.array(list(itertools.product((0, 1), repeat=rules.players))[1:])
        odds = TIE_ODDS ** is_winner.sum(axis=1)
        return Showdowns(1 - is_winner, odds / odds.sum())

    totals = possible_totals(rules._replace(mode=MATCH, rounds=2))
    odds = ((1 + (totals / (TYPICAL_TOTAL * rules.max_rank)) ** 2) ** TAIL_POWER).prod(axis=1)
    costs = np.abs(totals)
    what_counts = {SIGNED_TOTAL: totals, RUNNING_TOTAL: costs}.get(rules.mode, np.sign(np.diff(costs)))
    _, first, group = np.unique(what_counts, axis=0, return_index=True, return_inverse=True)
    return Showdowns(totals[first], np.bincount(group.ravel(), odds) / odds.sum())
