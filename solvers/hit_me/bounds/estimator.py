"""A sampled estimate of a best response's value, from above and from below at once.

The value network is a control variate, as in VR-MCCFR (Schmid et al., 2019), and each correction has a
Horvitz–Thompson weight, so an action's estimate is unbiased whatever the network. Ours is the two stages:
some children are *looked at*, which values their own children, and a few of those are *followed* to the end.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats
from handzoo.solvers.hit_me.bounds.frontier import Branches, Frontier, expand
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.network.payoffs import counterfactual_values, scales_of
from handzoo.solvers.hit_me.public.tree import HOLD_CHILD

Chances = NDArray[np.float64]


class Estimates(NamedTuple):
    """Counterfactual values, each (nodes, kinds)."""

    modelled: Floats  # The model, one step ahead. It holds no sampling noise.
    upper: Floats  # The responder takes the larger of two noisy estimates, which is biased upward.
    lower: Floats  # The responder chooses without seeing the noise, which is a real strategy.


@dataclasses.dataclass
class Estimator:
    model: Model
    looked_at: float  # Cards at each draw, on average.
    followed: float
    rng: np.random.Generator
    always_sampled: float = 0.25  # An action that the policy takes less often is sampled only now and then.
    looks_ahead: bool = True  # If not, the lower estimate is of the strategy that `modelled` follows.
    nodes_expanded: int = 0

    def estimate(
        self, frontier: Frontier, is_followed: NDArray[np.bool_], later: Floats | None = None
    ) -> Estimates:
        """`later` holds a lower and an upper correction to the model's table of the later standings."""
        branches = expand(frontier, self.model)
        self.nodes_expanded += len(frontier.nodes)
        values = guide = branches.action_values()
        lower, upper = values, values
        if later is not None:
            lower, upper = (self._after_showdowns(branches, values, is_followed, each) for each in later)
        look = self._chances(branches, self.looked_at) * is_followed[:, None]
        looked = self._pick(look)
        if looked.any():
            follow = np.zeros_like(look)
            follow[looked] = np.minimum(self._chances(branches, self.followed)[looked] / look[looked], 1)
            at = parents, children = np.nonzero(looked)
            below = self.estimate(branches.follow(parents, children), self._pick(follow)[looked], later)
            chance, look, follow = branches.chances(parents, children)[:, None], look[at][:, None], follow[at]
            first = (chance * below.modelled - branches.values[looked]) / look
            second = chance / (look * follow[:, None])
            upper = _corrected(upper, at, first + second * (below.upper - below.modelled))
            lower = _corrected(lower, at, first + second * (below.lower - below.modelled))
            guide = _corrected(values, at, first * (look >= 1) * self.looks_ahead)
        return Estimates(
            frontier.back_up(values, values), frontier.back_up(upper, upper), frontier.back_up(lower, guide)
        )

    def _after_showdowns(
        self, branches: Branches, values: Floats, is_followed: NDArray[np.bool_], corrections: Floats
    ) -> Floats:
        at = parents, children = np.nonzero(branches.is_over & is_followed[:, None] & (branches.weights > 0))
        rules, ends = self.model.rules, branches.follow(parents, children)
        found = counterfactual_values(rules, corrections, ends.nodes, ends.responders, ends.reach.sum(axis=2))
        _, scale = scales_of(rules, self.model.values, ends.nodes, ends.responders)
        return _corrected(values, at, found * (branches.chances(parents, children) / scale)[:, None])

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


def _corrected(values: Floats, at: tuple[NDArray[np.intp], ...], corrections: NDArray[np.floating]) -> Floats:
    """Actions' values, with a correction for each of these children."""
    (parents, children), result = at, values.copy()
    np.add.at(result, (parents, (children != HOLD_CHILD).astype(int)), corrections.astype(np.float32))
    return result
