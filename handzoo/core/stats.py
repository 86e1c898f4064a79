"""Interquartile means over seeds (Agarwal et al., 2021), with intervals that hold for any distribution.

The usual bootstrap cannot resample a bad seed that it never met, so over few seeds it covers far less than
it says. Bounds on the quantiles bound their mean whatever the seeds are like.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

MISS = 0.025  # At each end.
# The fewest seeds of which one lies beyond each quartile, but for that chance. Then their range holds both.
FEWEST_FOR_CONFIDENCE = math.ceil(math.log(MISS, 0.75))

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """The ends are a 95% interval from `FEWEST_FOR_CONFIDENCE` seeds on, and before that only their range.

    One seed gives neither, so they are NaN.
    """

    iqm: Floats
    low: Floats
    high: Floats


def interquartile_mean(values: Floats) -> Floats:
    """The mean along the last axis, without the lowest and highest quarters, each rounded down."""
    count = values.shape[-1]
    return np.asarray(np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1))


def estimate(by_seed: ArrayLike) -> Estimate:
    """Along the last axis. The same values give the same interval in any order."""
    values = np.sort(np.asarray(by_seed, np.float64))
    count = values.shape[-1]
    iqm = interquartile_mean(values)
    if count == 1:
        return Estimate(iqm, iqm * np.nan, iqm * np.nan)
    # Dvoretzky, Kiefer and Wolfowitz, with Massart's constant: how far each quantile's rank may be out.
    shift = math.sqrt(-math.log(MISS) / (2 * count))
    if shift > 0.25:
        return Estimate(iqm, values[..., 0], values[..., -1])
    low = _mean_of_half(values, -shift)
    high = _mean_of_half(values, shift)
    return Estimate(iqm, np.minimum(low, iqm), np.maximum(high, iqm))


def _mean_of_half(ordered: Floats, shift: float) -> Floats:
    """The mean of the sorted values between the quantiles 0.25 + `shift` and 0.75 + `shift`."""
    edges = np.linspace(0, 1, ordered.shape[-1] + 1)
    weights = 2 * np.diff(edges.clip(0.25 + shift, 0.75 + shift))
    return np.asarray(ordered @ weights)
