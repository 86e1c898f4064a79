"""Which of two samples is lower, when each value may be known only between two bounds.

The test is the exact Mann–Whitney U test (Mann and Whitney, 1947). Each side has to win with its upper
bounds against the other's lower bounds, so wide bounds can cost a verdict but cannot give one. The effect
size is the probability of improvement (Agarwal et al., 2021).
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from handzoo.core.errors import require
from handzoo.core.stats import Floats

Verdict = Literal["first", "second", "undecided"]
Remedy = Literal["seeds", "precision"]

SIGNIFICANCE = 0.05  # For both directions together.
MOST_SEEDS = 200  # On each side. The time for the exact distribution grows as the fourth power of this.
MOST_PERMUTATIONS = 20_000  # Enough to list them all for eight seeds on each side.


class Sample(NamedTuple):
    """One value for each seed. An exact value is both its bounds, and a missing bound is infinite."""

    low: Floats
    high: Floats

    @property
    def is_exact(self) -> bool:
        return bool(np.array_equal(self.low, self.high))


class Ranking(NamedTuple):
    """What two samples show."""

    verdict: Verdict
    p_value: float
    least_improvement: float  # The least and the most that the probability of improvement can be.
    most_improvement: float
    would_help: tuple[Remedy, ...]


def rank(first: Sample, second: Sample) -> Ranking:
    """Test whether either sample is lower than the other.

    Args:
        first: From 1 to `MOST_SEEDS` values.
        second: Likewise, and independent of the first.

    Returns:
        The lower sample, or what could still tell them apart.

    Example:
        >>> lower, higher = np.arange(4.0), np.arange(4.0) + 10
        >>> rank(Sample(lower, lower), Sample(higher, higher)).verdict
        'first'
    """
    is_exact = first.is_exact and second.is_exact
    p_first = _p_lower(first.high, second.low, is_exact)
    p_second = _p_lower(second.high, first.low, is_exact)
    p_value = min(1.0, 2 * min(p_first, p_second))
    least = _share_lower(first, second)
    least_for_second = _share_lower(second, first)
    most = 1 - least_for_second
    if p_value <= SIGNIFICANCE:
        return Ranking("first" if p_first < p_second else "second", p_value, least, most, ())

    has_a_lead = max(least, least_for_second) > 0.5
    return Ranking("undecided", p_value, least, most, _remedies(first, second, has_a_lead))


def smallest_p_value(first_seeds: int, second_seeds: int) -> float:
    """The p-value if every run of one side beats every run of the other."""
    return 2 / math.comb(first_seeds + second_seeds, first_seeds)


def _p_lower(claimed: Floats, other: Floats, is_exact: bool) -> float:
    """The one-sided p-value of the claim that `claimed` is the lower."""
    stats = require("scipy.stats", "train")
    values = np.concatenate([other, claimed])
    has_ties = len(np.unique(values)) < len(values)
    if is_exact and has_ties and min(len(claimed), len(other)) > 1:
        # Ties change the distribution of U, and they are common where runs solve a game.
        method = stats.PermutationMethod(n_resamples=MOST_PERMUTATIONS, batch=1000, rng=0)
        return float(
            stats.mannwhitneyu(np.sort(claimed), np.sort(other), alternative="less", method=method).pvalue
        )

    # Bounds that only touch show nothing, so a tie ranks against the claim.
    ranks = stats.rankdata(values, method="ordinal").astype(float)
    other_ranks, claimed_ranks = np.split(ranks, [len(other)])
    return float(stats.mannwhitneyu(claimed_ranks, other_ranks, alternative="less", method="exact").pvalue)


def _share_lower(claimed: Sample, other: Sample) -> float:
    """The share of pairs in which `claimed` is surely the lower. What is at worst a tie counts half."""
    highs = claimed.high[:, np.newaxis]
    return float(np.mean((highs < other.low) + 0.5 * (highs == other.low)))


def _remedies(first: Sample, second: Sample, has_a_lead: bool) -> tuple[Remedy, ...]:
    has_too_few = smallest_p_value(len(first.low), len(second.low)) > SIGNIFICANCE
    if first.is_exact and second.is_exact:
        are_all_equal = np.ptp(np.concatenate([first.low, second.low])) == 0
        return () if are_all_equal and not has_too_few else ("seeds",)

    # The most that exact figures could show: each side at its best, against the other at its worst.
    best_case = min(_p_lower(first.low, second.high, False), _p_lower(second.low, first.high, False))
    could_be_enough = 2 * best_case <= SIGNIFICANCE
    remedies: list[Remedy] = []
    if has_a_lead or not could_be_enough:
        remedies.append("seeds")
    # With no lead beyond the bounds, more seeds like these would never give a verdict.
    if could_be_enough or (not has_a_lead and _share_open(first, second) > 0):
        remedies.append("precision")
    return tuple(remedies)


def _share_open(first: Sample, second: Sample) -> float:
    """The share of pairs whose order the bounds leave open."""
    return float(np.mean((first.high[:, np.newaxis] > second.low) & (first.low[:, np.newaxis] < second.high)))
