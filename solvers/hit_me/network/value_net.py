"""The value network of a best response. Any network gives valid bounds; a good one gives tight ones."""

import itertools

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, kernel
from handzoo.core.mlp import Floats, Network
from handzoo.core.sparse import SparseNetwork
from handzoo.solvers.hit_me.network.hands import TOTALS, Features


def require_layers(network: Network, *, outputs: int, inputs: int | None = None) -> None:
    """Raise ValueError unless a loaded network has these sizes, since compiled code checks no bounds."""
    sizes = [len(network.weights[0]) if inputs is None else inputs, *map(len, network.biases)]
    shapes = [weight.shape for weight in network.weights]
    if shapes != list(itertools.pairwise(sizes)) or sizes[-1] != outputs:
        raise ValueError(f"a network has layers of the shapes {shapes}, which do not fit its game")


def predict(model: Network | SparseNetwork, features: Features) -> Floats:
    """The mean payoff for each row and hidden card: exact where the round is over, else the model's."""
    network = model if isinstance(model, SparseNetwork) else SparseNetwork(model)
    result, rows = features.showdown.copy(), _modelled_rows(features.is_over, features.weight)
    _write_clipped(network(features.inputs, rows), rows, features.slots, result)
    return np.asarray(result)


@compiled
def _modelled_rows(is_over: NDArray[np.bool_], weight: Floats) -> NDArray[np.intp]:
    rows, count = np.empty(len(weight), np.intp), 0
    for row in range(len(weight)):
        rows[count], has_weight = row, False
        for kind in range(weight.shape[1]):
            has_weight |= weight[row, kind] != 0
        count += has_weight and not is_over[row]
    return rows[:count]


@kernel
def _write_clipped(
    outputs: Floats, rows: NDArray[np.intp], slots: NDArray[np.int8], showdown: Floats
) -> None:
    """For each total the network gives a constant, and how much the present showdown counts."""
    for at, row in enumerate(rows):
        for kind in range(slots.shape[1]):
            slot = np.uint8(slots[row, kind])
            value = outputs[at, slot] + outputs[at, slot + TOTALS] * showdown[row, kind]
            showdown[row, kind] = min(max(value, np.float32(-1)), np.float32(1))


def error_slope(features: Features, targets: Floats, outputs: Floats) -> Floats:
    """The gradient of half the weighted squared error, with respect to the network's outputs."""
    places, flat = np.arange(len(outputs))[:, None] * (2 * TOTALS) + features.slots, outputs.ravel()
    errors = (flat[places] + flat[places + TOTALS] * features.showdown - targets) * features.weight
    both = np.concatenate([places, places + TOTALS]), np.concatenate([errors, errors * features.showdown])
    return (
        np.bincount(both[0].ravel(), both[1].ravel(), outputs.size).astype(np.float32).reshape(outputs.shape)
    )
