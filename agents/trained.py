"""The policies that a run can store, which play with numpy alone."""

import dataclasses
import functools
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


class _SparseCopy:
    """A network in the form that is quicker for many rows. Its weights may be changed in place."""

    def __init__(self) -> None:
        self._kept: tuple[list[bytes], Network | SparseNetwork] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def of(self, network: Network) -> Network | SparseNetwork:
        arrays = (*network.weights, *network.biases)
        weights = [each.tobytes() for each in arrays]
        if self._kept is None or self._kept[0] != weights:
            is_finite = all(np.isfinite(each).all() for each in arrays)
            self._kept = weights, SparseNetwork(network) if is_finite else network
        return self._kept[1]


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPolicy(PolicyAgent, HasWeights):
    """A softmax over the legal actions of a ReLU network's outputs. `from_torch` makes one."""

    kind: ClassVar[str] = "network"
    is_trusted = True

    network: Network
    game: Game | None = None
    _sparse: _SparseCopy = dataclasses.field(default_factory=_SparseCopy, init=False, repr=False)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        _require_width(observations, len(self.network.weights[0]))
        forward = self._sparse.of(self.network) if len(observations) >= SPARSE_FROM else self.network
        return masked_softmax(forward(observations), action_masks)

    @classmethod
    def from_torch(cls, layers: Any) -> Self:
        """A copy of a plain torch network, which then plays with no extra installed.

        Args:
            layers: A `torch.nn.Sequential` of `Linear` layers with a `ReLU` between each two.

        Returns:
            The policy with the weights as they are now.

        Example:
            >>> import torch
            >>> from handzoo.agents.trained import NetworkPolicy
            >>> policy = NetworkPolicy.from_torch(torch.nn.Sequential(torch.nn.Linear(20, 9)))
        """
        kinds = [type(layer).__name__ for layer in layers]
        linears = layers[::2]
        is_plain = kinds == [*["Linear", "ReLU"] * (len(kinds) // 2), "Linear"]
        if not is_plain or any(layer.bias is None for layer in linears):
            raise HandzooError(
                f"Only Linear layers with biases and a ReLU between each two make a NetworkPolicy, "
                f"not {kinds}. agents.from_torch takes any module, and a run stores that too."
            )
        weights = tuple(layer.weight.detach().cpu().float().numpy().T.copy() for layer in linears)
        biases = tuple(layer.bias.detach().cpu().float().numpy().copy() for layer in linears)
        return cls(Network(weights, biases))

    def tensors(self) -> Tensors:
        return self.network.tensors()

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: Game | None = None) -> Self:
        return cls(Network.from_tensors(tensors), game)


@dataclasses.dataclass(frozen=True, eq=False)
class TablePolicy(PolicyAgent, HasWeights):
    """A softmax over a row of logits for each known observation, and uniform for any other.

    Args:
        keys: The `observation_keys` of the known observations, sorted.
        logits: A row for each key.

    Example:
        >>> from handzoo.agents.trained import TablePolicy, observation_keys
        >>> seen = np.zeros((1, 4), np.float32)
        >>> table = TablePolicy(observation_keys(seen), np.array([[0, 100]], np.float32))
        >>> table(seen, np.ones((1, 2), np.int8)).round()
        array([[0., 1.]], dtype=float32)
    """

    kind: ClassVar[str] = "table"
    is_trusted = True

    keys: NDArray[np.uint64]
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
    """The softmax of each row's logits over its legal actions."""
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
