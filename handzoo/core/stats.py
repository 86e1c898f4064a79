"""Interquartile means over seeds, with percentile bootstrap intervals (Agarwal et al., 2021)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
MOST_POINTS = 100

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """The ends are those of a 95% interval. One seed gives none, so they are NaN."""

    iqm: Floats
    low: Floats
    high: Floats


def interquartile_mean(values: Floats) -> Floats:
    """The mean along the last axis, without the lowest and highest quarters, each rounded down."""
    count = values.shape[-1]
    return np.asarray(np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1))


def estimate(by_seed: ArrayLike) -> Estimate:
    """The percentile bootstrap along the last axis. The same values give the same interval in any order."""
    values = np.sort(np.asarray(by_seed, np.float64))
    count = values.shape[-1]
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    resampled = np.reshape(
        [interquartile_mean(row[draws]) for row in values.reshape(-1, count)], (-1, RESAMPLES)
    )
    ends = np.quantile(resampled, [0.025, 0.975], axis=1) if count > 1 else np.full((2, values.size), np.nan)
    return Estimate(interquartile_mean(values), *ends.reshape(2, *values.shape[:-1]))


def estimate_curve(curves: Sequence[dict[int, float]]) -> tuple[Floats, Estimate]:
    """Curves of decisions to values, joined by straight lines over the stretch that they all cover."""
    first, last = max(map(min, curves)), min(map(max, curves))
    grid = np.array(sorted({x for curve in curves for x in curve if first <= x <= last}), np.float64)
    if len(grid) > MOST_POINTS:
        grid = np.linspace(first, last, MOST_POINTS)
    aligned = [np.interp(grid, *np.array(sorted(curve.items())).T) for curve in curves]
    return grid, estimate(np.stack(aligned, axis=1))
