"""Least squares on very noisy targets, with numpy alone."""

import dataclasses
import itertools

import numpy as np

from handzoo.solvers.network import Floats, Network

HIDDEN = (48, 32)
BATCH, EPOCHS, MIN_STEPS = 512, 8, 300
LEARNING_RATE, MOMENTUM, SCALE_MEMORY = 6e-3, 0.9, 0.99
HELD_OUT = 8  # One row in so many.


@dataclasses.dataclass(frozen=True, eq=False)
class Regression:
    slopes: Floats  # Of the first few inputs.
    network: Network
    trust: float

    def __call__(self, inputs: Floats) -> Floats:
        return (
            inputs[:, : len(self.slopes)] @ self.slopes + np.float32(self.trust) * self.network(inputs)[:, 0]
        )


def regress(inputs: Floats, targets: Floats, linear: int, rng: np.random.Generator) -> Regression:
    """A line through the first `linear` inputs, and a network for what the line leaves.

    The network counts only as far as rows that it never saw bear it out, so few rows do little harm.
    """
    slopes = np.linalg.lstsq(inputs[:, :linear], targets, rcond=1e-5)[0].astype(np.float32)
    left = targets - inputs[:, :linear] @ slopes
    held_out, taught = np.split(rng.permutation(len(left)), [len(left) // HELD_OUT])
    network = _train(inputs[taught], left[taught] / (left.std() + np.float32(1e-9)), rng)
    guess = network(inputs[held_out])[:, 0]
    return Regression(
        slopes, network, float(np.clip(guess @ left[held_out] / (guess @ guess + 1e-9), 0, left.std()))
    )


def _train(inputs: Floats, targets: Floats, rng: np.random.Generator) -> Network:
    """Adam, with a learning rate that falls to zero."""
    shapes = list(itertools.pairwise((inputs.shape[1], *HIDDEN, 1)))
    weights = [rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes]
    weights[-1][:] = 0
    network = Network(tuple(weights), tuple(np.zeros(outputs, np.float32) for _, outputs in shapes))
    arrays = [*network.weights, *network.biases]
    means, squares = ([np.zeros_like(array) for array in arrays] for _ in range(2))
    steps = max(EPOCHS * len(targets) // BATCH, MIN_STEPS)
    for step in range(steps):
        rows = rng.integers(len(targets), size=BATCH)
        gradients = _gradients(network, inputs.take(rows, axis=0), targets[rows])
        rate = LEARNING_RATE * (1 - step / steps)
        for array, gradient, mean, square in zip(arrays, gradients, means, squares, strict=True):
            mean += (1 - MOMENTUM) * (gradient - mean)
            square += (1 - SCALE_MEMORY) * (gradient * gradient - square)
            array -= rate * mean / (np.sqrt(square) + 1e-8)
    return network


def _gradients(network: Network, inputs: Floats, targets: Floats) -> list[Floats]:
    """Of half the mean squared error: for each weight, and then for each bias."""
    layers = [inputs]
    for weight, bias in zip(network.weights[:-1], network.biases[:-1], strict=True):
        layers.append(np.maximum(layers[-1] @ weight + bias, 0))
    error = (layers[-1] @ network.weights[-1] + network.biases[-1] - targets[:, None]) / np.float32(
        len(targets)
    )
    of_weights: list[Floats] = []
    of_biases: list[Floats] = []
    for weight, layer in zip(network.weights[::-1], layers[::-1], strict=True):
        of_weights.insert(0, layer.T @ error)
        of_biases.insert(0, error.sum(axis=0))
        if layer is not inputs:
            error = (error @ weight.T) * (layer > 0)
    return of_weights + of_biases
