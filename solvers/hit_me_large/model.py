"""The model of a best response's values. Any model gives valid bounds; a good one gives tight ones."""

import numpy as np
from numpy.typing import NDArray

from handzoo.solvers.hit_me_large.sparse import forward
from handzoo.solvers.hit_me_large.views import TOTALS, Floats, Views
from handzoo.solvers.network import Network

ADAM_BETAS = (0.9, 0.99)


def _output_places(slots: NDArray[np.int8]) -> NDArray[np.intp]:
    return np.arange(len(slots))[:, None] * (2 * TOTALS) + slots


def _read(outputs: Floats, places: NDArray[np.intp], showdown: Floats) -> Floats:
    """For each total the network gives a constant, and how much the present showdown counts."""
    flat = outputs.ravel()
    return flat[places] + flat[places + TOTALS] * showdown


def values(model: Network, views: Views) -> Floats:
    """The mean payoff for each row and hidden card: exact where the round is over, else the model's."""
    result: Floats = views.showdown.copy()
    rows = np.flatnonzero(~views.is_over & views.weight.any(axis=1))
    outputs = forward(model, views.features[rows])
    result[rows] = np.clip(_read(outputs, _output_places(views.slots[rows]), views.showdown[rows]), -1, 1)
    return result


class Fitter:
    """Adam on the weighted squared error, in numpy so that scoring needs no torch."""

    def __init__(self, start: Network) -> None:
        self.model = Network(tuple(w.copy() for w in start.weights), tuple(b.copy() for b in start.biases))
        self._parameters = [*self.model.weights, *self.model.biases]
        self._means = [np.zeros_like(parameter) for parameter in self._parameters]
        self._squares = [np.zeros_like(parameter) for parameter in self._parameters]
        self._steps = 0

    def step(self, views: Views, targets: Floats, rate: float) -> None:
        self._steps += 1
        decay, square_decay = ADAM_BETAS
        size = rate * (1 - square_decay**self._steps) ** 0.5 / (1 - decay**self._steps)
        moments = zip(self._parameters, self._means, self._squares, strict=True)
        for (parameter, mean, square), gradient in zip(moments, self.gradients(views, targets), strict=True):
            mean += (1 - decay) * (gradient - mean)
            # The tiny constant keeps unused weights' moments from decaying into slow subnormal numbers.
            mean += 1e-20
            square += (1 - square_decay) * (gradient * gradient + 1e-16 - square)
            parameter -= size * mean / np.sqrt(square)

    def gradients(self, views: Views, targets: Floats) -> list[Floats]:
        """Of half the weighted squared error: the weights' gradients, then the biases'."""
        layers = [views.features]
        for weight, bias in zip(self.model.weights[:-1], self.model.biases[:-1], strict=True):
            layers.append(np.maximum(layers[-1] @ weight + bias, 0))
        outputs = layers[-1] @ self.model.weights[-1] + self.model.biases[-1]
        places = _output_places(views.slots)
        errors = (_read(outputs, places, views.showdown) - targets) * views.weight
        spread = np.bincount(
            np.concatenate([places, places + TOTALS]).ravel(),
            np.concatenate([errors, errors * views.showdown]).ravel(),
            outputs.size,
        )
        signal = spread.astype(np.float32).reshape(outputs.shape)
        for_weights, for_biases = [], []
        for depth in reversed(range(len(layers))):
            for_weights.append(layers[depth].T @ signal)
            for_biases.append(signal.sum(axis=0))
            if depth:
                signal = (signal @ self.model.weights[depth].T) * (layers[depth] > 0)
        return [*reversed(for_weights), *reversed(for_biases)]
