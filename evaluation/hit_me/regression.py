"""Least squares on very noisy targets, with numpy alone."""

import dataclasses
import functools
import itertools
from typing import Self

import numpy as np

from handzoo.core.files import Tensors
from handzoo.core.mlp import Adam, Floats, Network

HIDDEN_SIZES = (48, 32)
BATCH_SIZE = 512
EPOCHS = 8
MIN_STEPS = 300
LEARNING_RATE = 6e-3
HELD_OUT = 8  # One row in so many.


@dataclasses.dataclass(frozen=True, eq=False)
class Regression:
    """A linear function of the first few inputs, plus `trust` times a network of them all."""

    slopes: Floats
    network: Network = dataclasses.field(default_factory=lambda: Network((), ()))
    trust: float = 0.0

    def __call__(self, inputs: Floats) -> Floats:
        line = inputs[:, : len(self.slopes)] @ self.slopes
        return line + np.float32(self.trust) * self.network(inputs)[:, 0] if self.trust else line

    def tensors(self) -> Tensors:
        """The arrays by name, as safetensors stores them."""
        return {"slopes": self.slopes, "trust": np.array([self.trust]), **self.network.tensors("network.")}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        """The inverse of `tensors`."""
        return cls(tensors["slopes"], Network.from_tensors(tensors, "network."), tensors["trust"].item())


def regress(inputs: Floats, targets: Floats, linear: int, rng: np.random.Generator) -> Regression:
    """A line through the first `linear` inputs, and a network for the line's residuals.

    The network counts only as far as held-out rows bear it out, so too few rows do little harm.
    """
    slopes = np.linalg.lstsq(inputs[:, :linear], targets, rcond=1e-5)[0].astype(np.float32)
    residuals = targets - inputs[:, :linear] @ slopes
    spread = residuals.std()
    held_out, training = np.split(rng.permutation(len(residuals)), [len(residuals) // HELD_OUT])
    network = _train(inputs[training], residuals[training] / (spread + np.float32(1e-9)), rng)
    predicted = network(inputs[held_out])[:, 0]
    best_scale = predicted @ residuals[held_out] / (predicted @ predicted + 1e-9)
    return Regression(slopes, network, trust=float(np.clip(best_scale, 0, spread)))


def _train(inputs: Floats, targets: Floats, rng: np.random.Generator) -> Network:
    """Adam, with a learning rate that falls to zero."""
    shapes = list(itertools.pairwise((inputs.shape[1], *HIDDEN_SIZES, 1)))
    weights = [rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes]
    weights[-1][:] = 0
    biases = [np.zeros(outputs, np.float32) for _, outputs in shapes]
    adam = Adam(Network(tuple(weights), tuple(biases)))
    steps = max(EPOCHS * len(targets) // BATCH_SIZE, MIN_STEPS)
    for step in range(steps):
        rows = rng.integers(len(targets), size=BATCH_SIZE)
        gradient = functools.partial(_squared_error_gradient, targets[rows])
        adam.step(inputs.take(rows, axis=0), gradient, LEARNING_RATE * (1 - step / steps))
    return adam.network


def _squared_error_gradient(targets: Floats, outputs: Floats) -> Floats:
    return (outputs - targets[:, None]) / np.float32(len(targets))
