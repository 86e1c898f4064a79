"""One-sided confidence limits for a mean. Each fails 2.5% of the time, so that two hold together at 95%."""

import math
import statistics

import numpy as np
from numpy.typing import NDArray

Z = statistics.NormalDist().inv_cdf(0.975)
ROUNDING = 1e-6  # Of float32, which is all the error that a tiny game has.


def upper_limit(samples: NDArray[np.float64], unseen: float = 0.0) -> float:
    """Student's limit, with room for rare events that would each add `unseen` to the samples' mean."""
    return float(samples.mean() + margin(spread_of(samples), unseen))


def spread_of(samples: NDArray[np.float64]) -> float:
    """The half-width of Student's interval."""
    return float(student_quantile(len(samples) - 1) * samples.std(ddof=1) / math.sqrt(len(samples)))


def margin(spread: float, unseen: float = 0.0) -> float:
    """From a mean to its limit.

    The room is that of the score interval for a Poisson count (after Wilson, 1927): with no spread at all it
    allows for 3.84 unseen events, and it fades as the samples' own spread grows.
    """
    room = Z**2 / 2 * unseen
    return room + math.hypot(spread, room) + ROUNDING


def lower_limit(samples: NDArray[np.float64]) -> float:
    """Student's limit."""
    return -upper_limit(-samples)


def student_quantile(freedom: int) -> float:
    """At 97.5%, by the Cornish–Fisher expansion: good to 0.001 from ten degrees of freedom."""
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3) / 384,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))
