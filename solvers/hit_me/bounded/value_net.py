"""The value network of a best response. Any network gives valid bounds; a good one gives tight ones."""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Network
from handzoo.core.sparse import forward
from handzoo.solvers.hit_me.bounded.features import TOTALS, Features, Floats


def _output_places(slots: NDArray[np.int8]) -> NDArray[np.intp]:
    return np.arange(len(slots))[:, None] * (2 * TOTALS) + slots


def _read(outputs: Floats, places: NDArray[np.intp], showdown: Floats) -> Floats:
    """For each total the network gives a constant, and how much the present showdown counts."""
    flat = outputs.ravel()
    return flat[places] + flat[places + TOTALS] * showdown


def predict(model: Network, features: Features) -> Floats:
    """The mean payoff for each row and hidden card: exact where the round is over, else the model's."""
    result: Floats = features.showdown.copy()
    rows = np.flatnonzero(~features.is_over & features.weight.any(axis=1))
    outputs = forward(model, features.inputs[rows])
    result[rows] = np.clip(
        _read(outputs, _output_places(features.slots[rows]), features.showdown[rows]), -1, 1
    )
    return result


def error_slope(features: Features, targets: Floats, outputs: Floats) -> Floats:
    """The gradient of half the weighted squared error, with respect to the network's outputs."""
    places = _output_places(features.slots)
    errors = (_read(outputs, places, features.showdown) - targets) * features.weight
    both = np.concatenate([places, places + TOTALS]), np.concatenate([errors, errors * features.showdown])
    return (
        np.bincount(both[0].ravel(), both[1].ravel(), outputs.size).astype(np.float32).reshape(outputs.shape)
    )
