"""The curves of a group's seeds, pooled without inventing a point that was not measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.stats import Estimate, Floats, estimate
from handzoo.evaluation.report.groups import Curve

# Points are joined only if they lie within this share of the curve's length. The default 20 points do.
LONGEST_JOIN = 1 / 16
MOST_POINTS = 100
LARGEST_DRAWN = 1e100  # A loss on its way to infinity would overflow the arithmetic of the axes.


class Points(NamedTuple):
    """Measurements in the order of their decisions. A value that cannot be drawn is NaN."""

    decisions: Floats
    values: Floats


class Pooled(NamedTuple):
    """What is drawn of one group."""

    decisions: Floats  # Where every seed has a measurement, or has one close by.
    estimate: Estimate  # NaN wherever any seed cannot be drawn.
    stretches: list[slice]  # Of points that are close enough to be joined.
    strays: Points  # Single seeds' measurements that are far from any pooled point.
    has_gaps: bool  # Whether any seed logged a value that cannot be drawn.


def pool(by_seed: Sequence[Curve]) -> Pooled:
    """Pool curves at the points of the sparsest, taking from each seed its nearest measurement.

    Args:
        by_seed: The curve of each run. None is empty.

    Returns:
        The interquartile mean and its interval at each point, and which points may be joined.

    Example:
        >>> pooled = pool([{0: 1.0, 1000: 0.25}, {0: 1.0, 500: 0.5, 1001: 0.75}])
        >>> pooled.estimate.iqm.tolist(), len(pooled.stretches), pooled.strays.decisions.tolist()
        ([1.0, 0.5], 2, [500.0])
    """
    seeds = [_points(curve) for curve in by_seed]
    every = Points(*map(np.concatenate, zip(*seeds, strict=True)))
    longest_join = LONGEST_JOIN * every.decisions.max()
    reach = longest_join / 2

    grid = _thinned(min((seed.decisions for seed in seeds), key=len))
    for seed in seeds:
        grid = grid[_distance(seed.decisions, grid) <= reach]
    values = np.stack([seed.values[_nearest(seed.decisions, grid)] for seed in seeds], axis=1)

    # An interquartile mean would drop a diverged seed as an outlier, and show a healthy curve.
    is_gap = np.isnan(values.sum(axis=1))
    is_stray = _distance(grid, every.decisions) > reach
    is_lost = np.isnan(every.values) & ~is_stray
    is_gap[_nearest(grid, every.decisions[is_lost])] = True
    pooled = Estimate(*(np.where(is_gap, np.nan, each) for each in estimate(np.nan_to_num(values))))

    is_break = (np.diff(grid) > longest_join) | is_gap[:-1] | is_gap[1:]
    starts = [0, *(np.flatnonzero(is_break) + 1).tolist()]
    return Pooled(
        decisions=grid,
        estimate=pooled,
        stretches=[slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(grid)], strict=True)],
        strays=Points(every.decisions[is_stray], every.values[is_stray]),
        has_gaps=bool(np.isnan(every.values).any()),
    )


def _points(curve: Curve) -> Points:
    decisions, values = np.array(sorted(curve.items()), np.float64).T
    return Points(decisions, np.where(np.abs(values) <= LARGEST_DRAWN, values, np.nan))


def _thinned(decisions: Floats) -> Floats:
    """At most `MOST_POINTS` of them, as evenly spread as they can be."""
    if len(decisions) <= MOST_POINTS:
        return decisions
    wanted = np.linspace(decisions[0], decisions[-1], MOST_POINTS)
    return np.unique(decisions[_nearest(decisions, wanted)])


def _nearest(ordered: Floats, wanted: Floats) -> NDArray[np.intp]:
    """For each wanted number, the index of the nearest in `ordered`."""
    return np.searchsorted((ordered[:-1] + ordered[1:]) / 2, wanted)


def _distance(ordered: Floats, wanted: Floats) -> Floats:
    """From each wanted number to the nearest in `ordered`."""
    if len(ordered) == 0:
        return np.full(len(wanted), np.inf)
    return np.abs(ordered[_nearest(ordered, wanted)] - wanted)
