"""A sampled estimate of a best response's value, from above and from below at once.

The value network is a control variate, as in VR-MCCFR (Schmid et al., 2019), and each correction has a
Horvitz–Thompson weight, so an action's estimate is unbiased whatever the network. Ours is the two stages:
some children are *looked at*, which values their own children, and a few of those are *followed* to the end.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Network
from handzoo.solvers.hit_me.bounded.features import Floats
from handzoo.solvers.hit_me.bounded.frontier import Branches, Frontier, expand
from handzoo.solvers.hit_me.bounded.tree import HOLD_CHILD

Chances = NDArray[np.float64]


class Estimates(NamedTuple):
    """Counterfactual values, each (nodes, kinds)."""

    modelled: Floats  # The model, one step ahead. It holds no sampling noise.
    upper: Floats  # The responder takes the larger of two noisy estimates, which is biased upward.
    lower: Floats  # The responder chooses without seeing the noise, which is a real strategy.


@dataclasses.dataclass
class Estimator:
    model: Network
    looked_at: float  # Cards at each draw, on average.
    followed: float
    rng: np.random.Generator
    always_sampled: float = 0.25  # An action that the policy takes less often is sampled only now and then.
    nodes_expanded: int = 0

    def estimate(self, frontier: Frontier, is_followed: NDArray[np.bool_]) -> Estimates:
        branches = expand(frontier, self.model)
        self.nodes_expanded += len(frontier.nodes)
        values = branches.action_values()
        modelled = frontier.back_up(values, values)
        look = self._chances(branches, self.looked_at) * is_followed[:, None]
        looked = self._pick(look)
        if not looked.any():
            return Estimates(modelled, modelled, modelled)
        follow = np.zeros_like(look)
        follow[looked] = np.minimum(self._chances(branches, self.followed)[looked] / look[looked], 1)
        parents, children = np.nonzero(looked)
        below = self.estimate(branches.follow(parents, children), self._pick(follow)[looked])

        def corrected(corrections: NDArray[np.floating]) -> Floats:
            result = values.copy()
            np.add.at(result, (parents, (children != HOLD_CHILD).astype(int)), corrections.astype(np.float32))
            return result

        chance, look, follow = (
            branches.chances(parents, children)[:, None],
            look[looked, None],
            follow[looked, None],
        )
        first = (chance * below.modelled - branches.values[looked]) / look
        upper = corrected(first + chance * (below.upper - below.modelled) / (look * follow))
        lower = corrected(first + chance * (below.lower - below.modelled) / (look * follow))
        noiseless = corrected(first * (look >= 1))
        return Estimates(modelled, frontier.back_up(upper, upper), frontier.back_up(lower, noiseless))

    def _pick(self, chances: Chances) -> NDArray[np.bool_]:
        """Systematic sampling: each entry with exactly its chance, and a steady number in each row."""
        edges = np.cumsum(chances, axis=1) + self.rng.random((len(chances), 1))
        return np.asarray((np.floor(edges) > np.floor(edges - chances)) | (chances >= 1))

    def _chances(self, branches: Branches, cards: float) -> Chances:
        """For each child; positive wherever the model's value is not known to be exact."""
        weights = branches.weights.astype(np.float64)
        hold, hit = weights[:, :1], weights[:, 1:].sum(axis=1, keepdims=True)
        enough = np.maximum(self.always_sampled * (hold + hit), 1e-300)
        chances = np.hstack(
            [hold / np.maximum(hold, enough), cards * weights[:, 1:] / np.maximum(hit, enough)]
        )
        return np.where(branches.is_over, 0, np.minimum(chances, 1))
