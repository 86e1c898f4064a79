"""Bounds on any policy's exploitability in a two-player round, at 95% confidence."""

import dataclasses
import statistics

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Network
from handzoo.core.progress import progress
from handzoo.envs.base.policy import Mixture, Policy, as_mixture
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.bounded import shipped
from handzoo.solvers.hit_me.bounded.estimator import Estimator
from handzoo.solvers.hit_me.bounded.fitting import fit
from handzoo.solvers.hit_me.bounded.frontier import Frontier
from handzoo.solvers.hit_me.bounded.tree import openings

NODES_AT_EFFORT_ONE = 450_000
FITTED_SHARE = 0.4
PILOT_SAMPLES, CURVE_SAMPLES = 8, 64
FEWEST_SAMPLES = 200  # The intervals rest on the central limit theorem.
NODES_AT_A_TIME = 40_000
# Each bound may fail 2.5% of the time, so that both hold at 95%.
STANDARD_ERRORS = statistics.NormalDist().inv_cdf(0.975)


@dataclasses.dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float
    value_low: float  # The game's value to the first seat lies between these two, also at 95%.
    value_high: float
    samples: int


def bound_exploitability(
    game: HitMe, policy: Policy, *, effort: float = 1.0, seed: int = 0, start: Network | None = None
) -> Bounds:
    """Fit a model of the best response, from `start` or the shipped one, then certify on fresh samples."""
    mixture, nodes = as_mixture(policy), NODES_AT_EFFORT_ONE * effort
    fitting, pilot, certifying = np.random.default_rng(seed).spawn(3)
    model = fit(game, mixture, start or shipped.model(), int(FITTED_SHARE * nodes), fitting)
    estimator = Estimator(model, looked_at=max(1.0, 3 * effort), followed=1.0, rng=pilot)
    _sample(game, mixture, estimator, PILOT_SAMPLES)
    cost = estimator.nodes_expanded / PILOT_SAMPLES
    samples = max(FEWEST_SAMPLES, int((1 - FITTED_SHARE) * nodes / cost))
    return certify(
        game, mixture, dataclasses.replace(estimator, rng=certifying), samples, int(NODES_AT_A_TIME / cost)
    )


def quick_exploit(game: HitMe, policy: Policy, seed: int) -> float:
    """What the unfitted model's exploiter gains on a few subgames: a rough, low figure for curves."""
    estimator = Estimator(shipped.model(), looked_at=1.0, followed=1.0, rng=np.random.default_rng(seed))
    mixture = as_mixture(policy)
    returns = _sample(game, mixture, estimator, CURVE_SAMPLES) + _modelled_returns(game, mixture, estimator)
    return float(returns[:, 0].mean())


def certify(game: HitMe, mixture: Mixture, estimator: Estimator, samples: int, at_a_time: int) -> Bounds:
    """The bounds from exactly `samples` independent samples in each seat."""
    batches, at_a_time = [], max(at_a_time, 1)
    with progress("Bounding exploitability", samples) as bar:
        for done in range(0, samples, at_a_time):
            batches.append(_sample(game, mixture, estimator, min(at_a_time, samples - done)))
            bar.update(done + len(batches[-1]))
    returns = np.concatenate(batches) + _modelled_returns(game, mixture, estimator)
    lower, upper = returns[:, 0], returns[:, 1]
    return Bounds(
        lower=float(np.clip(-_high_mean(-lower.mean(axis=1)), 0, 1)),
        upper=float(np.clip(_high_mean(upper.mean(axis=1)), 0, 1)),
        value_low=-_high_mean(upper[:, 1]),
        value_high=_high_mean(upper[:, 0]),
        samples=samples,
    )


def _high_mean(samples: NDArray[np.float64]) -> float:
    # The last term covers float32's rounding, which is all the error that a tiny game has.
    return float(samples.mean() + STANDARD_ERRORS * samples.std(ddof=1) / np.sqrt(len(samples)) + 1e-6)


def _both_seats(game: HitMe, mixture: Mixture, nodes: NDArray[np.void]) -> Frontier:
    return Frontier.at_start(game, mixture, np.repeat(nodes, 2), np.tile([0, 1], len(nodes)))


def _modelled_returns(game: HitMe, mixture: Mixture, estimator: Estimator) -> NDArray[np.float64]:
    """What the model expects the responder to get in each seat, averaged exactly over the openings."""
    nodes, chances = openings(game.rules)
    modelled = estimator.estimate(
        _both_seats(game, mixture, nodes), np.zeros(2 * len(nodes), np.bool_)
    ).modelled
    return np.asarray(chances @ modelled.sum(axis=1, dtype=np.float64).reshape(-1, 2))


def _sample(game: HitMe, mixture: Mixture, estimator: Estimator, count: int) -> NDArray[np.float64]:
    """Corrections to the modelled returns, as (count, lower or upper, the responder's seat)."""
    nodes, chances = openings(game.rules)
    dealt = nodes[estimator.rng.choice(len(nodes), count, p=chances)]
    modelled, upper, lower = estimator.estimate(
        _both_seats(game, mixture, dealt), np.ones(2 * count, np.bool_)
    )
    corrections = [
        (bound - modelled).sum(axis=1, dtype=np.float64).reshape(-1, 2) for bound in (lower, upper)
    ]
    return np.stack(corrections, axis=1)
