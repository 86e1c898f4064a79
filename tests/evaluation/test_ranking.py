"""The rank test, against counts of permutations and against simulated learners."""

import itertools
import math

import numpy as np
import pytest

from handzoo.evaluation.ranking import MOST_SEEDS, Sample, rank


def exact(*values):
    return Sample(np.array(values, float), np.array(values, float))


def around(values, below, above):
    return Sample(np.array(values, float) - below, np.array(values, float) + above)


def wins(first, second):
    return sum((a < b) + (a == b) / 2 for a in first for b in second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]),
        ([1, 2, 3, 4, 7], [5, 6, 8, 9, 10]),
        ([1, 2, 3, 4, 8], [5, 6, 7, 9, 10]),
        ([9, 8, 7], [1, 2, 3, 4, 5]),
        ([0, 0, 0, 0, 0], [0, 1, 1, 2, 3]),
        ([0, 0, 0, 1], [0, 0, 1, 1]),
        ([3], [1, 2, 4]),
    ],
)
def test_the_p_value_is_the_share_of_permutations_that_are_as_extreme(first, second):
    pooled = first + second
    counts = []
    for chosen in itertools.combinations(range(len(pooled)), len(first)):
        rest = [value for place, value in enumerate(pooled) if place not in chosen]
        counts.append(wins([pooled[place] for place in chosen], rest))
    seen = wins(first, second)
    tails = np.mean(np.array(counts) >= seen), np.mean(np.array(counts) <= seen)
    expected = min(1, 2 * min(tails))

    ranked = rank(exact(*first), exact(*second))
    assert ranked.p_value == pytest.approx(expected)
    assert ranked.verdict == (
        "undecided" if expected > 0.05 else "first" if tails[0] < tails[1] else "second"
    )
    assert ranked.least_improvement == pytest.approx(seen / len(first) / len(second))
    assert ranked.most_improvement == pytest.approx(ranked.least_improvement)
    assert rank(exact(*second), exact(*first)).p_value == pytest.approx(expected)


def test_every_order_of_five_against_five_together_is_called_different_under_5_percent_of_the_time():
    splits = [(chosen, set(range(10)) - set(chosen)) for chosen in itertools.combinations(range(10), 5)]
    verdicts = [rank(exact(*first), exact(*second)).verdict for first, second in splits]
    assert (verdicts.count("first"), verdicts.count("second"), len(verdicts)) == (4, 4, 252)


def learner(rng, seeds):
    """One seed in five goes wrong."""
    return rng.lognormal(-5, 0.2, seeds) * np.where(rng.random(seeds) < 0.2, 5, 1)


def scored_exactly(rng, values, _):
    return exact(*values)


def scored_with_a_ceiling(rng, values, _):
    return exact(*np.where(values < 0.007, 0, values))


def scored_with_noisy_bounds(rng, values, width):
    """Each end is wrong one time in forty."""
    centres = values + rng.normal(0, width / 3.92, len(values))
    return around(centres, width / 2, width / 2)


def scored_with_a_loose_upper_bound(rng, values, width):
    return around(values, 0, width)


@pytest.mark.parametrize(
    ("scored", "seeds", "trials"),
    [
        (scored_exactly, 6, 300),
        (scored_with_a_loose_upper_bound, 6, 100),
        pytest.param(scored_exactly, 10, 2000, marks=pytest.mark.slow),
        pytest.param(scored_with_a_ceiling, 5, 400, marks=pytest.mark.slow),
        pytest.param(scored_with_noisy_bounds, 10, 500, marks=pytest.mark.slow),
    ],
)
def test_two_groups_of_one_learner_are_called_different_at_most_5_percent_of_the_time(scored, seeds, trials):
    rng = np.random.default_rng(0)
    verdicts = [
        rank(scored(rng, learner(rng, seeds), 0.0001), scored(rng, learner(rng, seeds), 0.003)).verdict
        for _ in range(trials)
    ]
    assert 1 - verdicts.count("undecided") / trials <= 0.05


def test_narrower_bounds_on_a_worse_learner_do_not_win():
    """By upper bounds alone, the first would win every pair."""
    worse = around([0.0110, 0.0111, 0.0112, 0.0113, 0.0114], 0.0001, 0.0001)
    better = around([0.0100, 0.0101, 0.0102, 0.0103, 0.0104], 0.0001, 0.005)
    assert rank(worse, better) == ("undecided", 1, 0, 1, ("precision",))
    assert rank(worse, Sample(better.low, better.low + 0.0002)).verdict == "second"


def test_bounds_that_only_touch_and_missing_bounds_show_nothing():
    assert rank(around([1] * 5, 1, 0), around([1] * 5, 0, 1)).verdict == "undecided"
    assert rank(around([1] * 5, 1, 0), around([1.001] * 5, 0, math.inf)).verdict == "first"
    assert rank(around([0] * 5, 0, math.inf), exact(5, 6, 7, 8, 9)).verdict == "undecided"


@pytest.mark.parametrize(
    ("first", "second", "would_help"),
    [
        (exact(1, 2, 3), exact(4, 5, 6), ("seeds",)),
        (exact(1, 3, 5, 7, 9), exact(2, 4, 6, 8, 10), ("seeds",)),
        (exact(0, 0, 0, 0), exact(0, 0, 0, 0), ()),
        (exact(0), exact(0), ("seeds",)),
        (around([1, 3, 5, 7, 9], 0.1, 0.1), around([2, 4, 6, 8, 10], 0.1, 0.1), ("seeds",)),
        (around([1, 2, 3, 4, 5], 9, 9), around([6, 7, 8, 9, 10], 9, 9), ("precision",)),
        (around([1, 2, 3, 4, 5], 1, 1), around([6, 6.1, 8, 9, 10], 1.5, 1), ("seeds", "precision")),
        (around([1, 2], 9, 9), around([6, 7], 9, 9), ("seeds", "precision")),
    ],
)
def test_it_says_what_would_help(first, second, would_help):
    assert rank(first, second).verdict == "undecided"
    assert rank(first, second).would_help == rank(second, first).would_help == would_help


@pytest.mark.slow
def test_the_exact_distribution_is_accurate_at_the_most_seeds():
    """Against the Gaussian binomial coefficient, in whole numbers."""
    seeds = MOST_SEEDS
    rng = np.random.default_rng(0)
    first = rng.normal(0, 1, seeds)
    second = rng.normal(0.2, 1, seeds)
    losses = int(wins(second, first))
    ways = [1] + [0] * losses
    for step in range(1, seeds + 1):
        for total in range(losses, seeds + step - 1, -1):
            ways[total] -= ways[total - seeds - step]
        for total in range(step, losses + 1):
            ways[total] += ways[total - step]
    expected = 2 * sum(ways) / math.comb(2 * seeds, seeds)
    assert rank(exact(*first), exact(*second)).p_value == pytest.approx(expected, rel=1e-9)
