"""Least squares on very noisy targets, with numpy alone."""

import dataclasses
import functools
import itertools

import numpy as np

from handzoo.core.mlp import Adam, Floats, Network

HIDDEN = (48, 32)
BATCH, EPOCHS, MIN_STEPS = 512, 8, 300
LEARNING_RATE = 6e-3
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
    adam = Adam(Network(tuple(weights), tuple(np.zeros(outputs, np.float32) for _, outputs in shapes)))
    steps = max(EPOCHS * len(targets) // BATCH, MIN_STEPS)
    for step in range(steps):
        rows = rng.integers(len(targets), size=BATCH)
        slope = functools.partial(_squared_error_slope, targets[rows])
        adam.step(inputs.take(rows, axis=0), slope, LEARNING_RATE * (1 - step / steps))
    return adam.network


def _squared_error_slope(targets: Floats, outputs: Floats) -> Floats:
    return (outputs - targets[:, None]) / np.float32(len(targets))
