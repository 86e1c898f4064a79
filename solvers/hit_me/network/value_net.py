"""The value network of a best response. Any network gives valid bounds; a good one gives tight ones."""

import itertools

import numpy as np

from handzoo.core.jit import kernel
from handzoo.core.mlp import Floats, Network
from handzoo.core.sparse import SparseNetwork
from handzoo.solvers.hit_me.arrays import Bools, Indices
from handzoo.solvers.hit_me.network.hands import TOTALS, Features, Slots


def require_layers(network: Network, *, outputs: int, inputs: int | None = None) -> None:
    """Raise ValueError unless a loaded network has these sizes, since compiled code checks no bounds."""
    sizes = [len(network.weights[0]) if inputs is None else inputs, *map(len, network.biases)]
    shapes = [weight.shape for weight in network.weights]
    if shapes != list(itertools.pairwise(sizes)) or sizes[-1] != outputs:
        raise ValueError(f"a network has layers of the shapes {shapes}, which do not fit its game")


def predict(model: Network | SparseNetwork, features: Features) -> Floats:
    """The mean scaled payoff by row and hidden card: exact where the round is over, else the model's."""
    network = model if isinstance(model, SparseNetwork) else SparseNetwork(model)
    rows = np.empty(len(features.weight), np.intp)
    rows = rows[: _find_modelled_rows(features.is_over, features.weight, rows)]
    values: Floats = features.showdown.copy()
    _write_clipped(network(features.inputs, rows), rows, features.slots, values)
    return values


@kernel
def _find_modelled_rows(is_over: Bools, weight: Floats, rows: Indices) -> int:
    """Those that can arise and are not showdowns. Returns how many there are."""
    count = 0
    for row in range(len(weight)):
        has_weight = False
        for kind in range(weight.shape[1]):
            has_weight |= weight[row, kind] != 0
        rows[count] = row
        count += has_weight and not is_over[row]
    return count


@kernel
def _write_clipped(outputs: Floats, rows: Indices, slots: Slots, showdown: Floats) -> None:
    """For each total the network gives a constant, and how much the present showdown counts."""
    for index, row in enumerate(rows):
        for kind in range(slots.shape[1]):
            slot = np.uint8(slots[row, kind])
            value = outputs[index, slot] + outputs[index, slot + TOTALS] * showdown[row, kind]
            showdown[row, kind] = min(max(value, np.float32(-1)), np.float32(1))


def error_gradient(features: Features, targets: Floats, outputs: Floats) -> Floats:
    """The gradient of half the weighted squared error, with respect to the network's outputs."""
    flat = outputs.ravel()
    constants_at = np.arange(len(outputs))[:, None] * (2 * TOTALS) + features.slots
    factors_at = constants_at + TOTALS
    errors = (flat[constants_at] + flat[factors_at] * features.showdown - targets) * features.weight
    places = np.concatenate([constants_at, factors_at]).ravel()
    gradients = np.concatenate([errors, errors * features.showdown]).ravel()
    return np.bincount(places, gradients, outputs.size).astype(np.float32).reshape(outputs.shape)
