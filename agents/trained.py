"""The policies that a run can store, which play with numpy alone."""

import dataclasses
import functools
import weakref
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats, Network
from handzoo.core.sparse import SparseNetwork
from handzoo.envs.base.agent import HasWeights, PolicyAgent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities

__all__ = ["NetworkPolicy", "TablePolicy"]

SPARSE_FROM = 1024  # Rows.
_SPARSE: weakref.WeakKeyDictionary[Any, tuple[list[bytes], Network | SparseNetwork]] = (
    weakref.WeakKeyDictionary()
)


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPolicy(PolicyAgent, HasWeights):
    """A softmax over the legal actions of a ReLU network's outputs."""

    kind: ClassVar[str] = "network"
    is_trusted = True

    network: Network
    game: Game | None = None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        _require_width(observations, len(self.network.weights[0]))
        forward = self._for_many_rows() if len(observations) >= SPARSE_FROM else self.network
        return masked_softmax(forward(observations), action_masks)

    def _for_many_rows(self) -> Network | SparseNetwork:
        """The weights may be changed in place, so the sparse copy is kept only while they are the same."""
        arrays = (*self.network.weights, *self.network.biases)
        weights, kept = [each.tobytes() for each in arrays], _SPARSE.get(self)
        if kept is None or kept[0] != weights:
            is_finite = all(np.isfinite(each).all() for each in arrays)
            kept = _SPARSE[self] = weights, SparseNetwork(self.network) if is_finite else self.network
        return kept[1]

    @classmethod
    def from_torch(cls, layers: Any) -> Self:
        """A copy of a `torch.nn.Sequential` of `Linear` layers with a `ReLU` between each two."""
        kinds = [type(layer).__name__ for layer in layers]
        if kinds != [*["Linear", "ReLU"] * (len(kinds) // 2), "Linear"] or any(
            layer.bias is None for layer in layers[::2]
        ):
            raise HandzooError(
                f"Only Linear layers with biases and a ReLU between each two can be stored, not {kinds}."
            )
        weights = tuple(layer.weight.detach().cpu().float().numpy().T.copy() for layer in layers[::2])
        biases = tuple(layer.bias.detach().cpu().float().numpy().copy() for layer in layers[::2])
        return cls(Network(weights, biases))

    def tensors(self) -> Tensors:
        return self.network.tensors()

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: Game | None = None) -> Self:
        return cls(Network.from_tensors(tensors), game)


@dataclasses.dataclass(frozen=True, eq=False)
class TablePolicy(PolicyAgent, HasWeights):
    """A softmax over a row of logits for each known observation, and uniform for any other."""

    kind: ClassVar[str] = "table"
    is_trusted = True

    keys: NDArray[np.uint64]  # Sorted, from `observation_keys`.
    logits: Floats
    game: Game | None = None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        return masked_softmax(look_up(self.keys, self.logits, observations), action_masks)

    def tensors(self) -> Tensors:
        return {"keys": self.keys, "logits": self.logits}

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: Game | None = None) -> Self:
        return cls(tensors["keys"], tensors["logits"], game)


Storable = NetworkPolicy | TablePolicy


def masked_softmax(logits: Floats, masks: Masks) -> Floats:
    # Actions come first here because numpy is slow to reduce along a short last axis.
    weights = np.ascontiguousarray(np.where(masks != 0, logits, np.float32(-1e30)).T)
    weights -= weights.max(axis=0)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=0)
    return np.ascontiguousarray(weights.T)


def look_up(keys: NDArray[np.uint64], table: Floats, observations: Observations) -> Floats:
    """The table's row for each observation, or zeros where it has none."""
    if not len(keys):
        return np.zeros((len(observations), table.shape[1]), np.float32)
    wanted = observation_keys(observations)
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.asarray(table[rows] * (keys[rows] == wanted)[:, None])


def observation_keys(observations: Observations) -> NDArray[np.uint64]:
    """A 64-bit hash of each row. Stored tables depend on it, so it must never change."""
    bits = (np.asarray(observations, np.float32) + np.float32(0)).view(np.uint32)  # −0 becomes 0.
    return np.asarray((bits ^ (bits >> 23)).astype(np.uint64) @ _multipliers(bits.shape[1]))


@functools.cache
def _multipliers(width: int) -> NDArray[np.uint64]:
    return np.random.SeedSequence(0).generate_state(width, np.uint64) | np.uint64(1)


def _require_width(observations: Observations, width: int) -> None:
    if np.shape(observations)[1:] != (width,):
        raise HandzooError(
            f"This agent takes observations of shape (n, {width}), not {np.shape(observations)}. "
            "Was it trained on another game, or with other flags?"
        )
