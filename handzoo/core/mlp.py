"""Multilayer perceptrons in numpy, so that playing and scoring need no torch."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# Rows at a time: few enough that each layer's output stays in the cache for the next.
CHUNK = 2048


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """Linear layers with ReLU between them. Each weight has shape (inputs, outputs)."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __call__(self, inputs: Floats) -> Floats:
        """The forward pass, from (rows, inputs) to (rows, outputs)."""
        outputs = np.empty((len(inputs), len(self.biases[-1])), np.float32)
        for start in range(0, len(inputs), CHUNK):
            values = inputs[start : start + CHUNK]
            for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
                if layer:
                    np.maximum(values, 0, out=values)
                values = values @ weight
                values += bias
            outputs[start : start + CHUNK] = values
        return outputs

    def tensors(self, prefix: str = "") -> dict[str, Floats]:
        """The arrays by name, as safetensors stores them."""
        return {
            f"{prefix}{layer}.{name}": np.ascontiguousarray(array)
            for name, arrays in (("weight", self.weights), ("bias", self.biases))
            for layer, array in enumerate(arrays)
        }

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Floats], prefix: str = "") -> Self:
        """A float32 copy of the network that `tensors(prefix)` came from."""
        layers = range(sum(name.startswith(prefix) and name.endswith(".bias") for name in tensors))
        return cls(
            tuple(tensors[f"{prefix}{layer}.weight"].astype(np.float32) for layer in layers),
            tuple(tensors[f"{prefix}{layer}.bias"].astype(np.float32) for layer in layers),
        )


class Adam:
    """Trains a copy of a network by backpropagation and Adam (Kingma and Ba, 2015)."""

    DECAY = 0.9  # β₁
    SQUARE_DECAY = 0.99  # β₂

    def __init__(self, start: Network) -> None:
        self.network = Network.from_tensors(start.tensors())
        self._parameters = [*self.network.weights, *self.network.biases]
        self._moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in self._parameters]
        self._steps = 0

    def step(self, inputs: Floats, slope: Callable[[Floats], Floats], rate: float) -> None:
        """Make one update.

        Args:
            inputs: A minibatch, of shape (rows, inputs).
            slope: From the network's outputs to the gradient of the loss with respect to them.
            rate: The learning rate.
        """
        self._steps += 1
        step_size = rate * (1 - self.SQUARE_DECAY**self._steps) ** 0.5 / (1 - self.DECAY**self._steps)
        parts = zip(self._parameters, self._moments, self.gradients(inputs, slope), strict=True)
        for parameter, (mean, square), gradient in parts:
            # The tiny constants keep unused weights' moments from decaying into slow subnormal numbers.
            mean += (1 - self.DECAY) * (gradient - mean) + 1e-20
            square += (1 - self.SQUARE_DECAY) * (gradient * gradient + 1e-16 - square)
            parameter -= step_size * mean / np.sqrt(square)

    def gradients(self, inputs: Floats, slope: Callable[[Floats], Floats]) -> list[Floats]:
        """The gradient of the loss for each weight, and then for each bias."""
        weights, biases = self.network.weights, self.network.biases
        activations = [inputs]
        for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
            activations.append(np.maximum(activations[-1] @ weight + bias, 0))

        # The gradient at each layer's outputs, from the last layer back.
        deltas = [slope(activations[-1] @ weights[-1] + biases[-1])]
        for weight, activation in zip(weights[:0:-1], activations[:0:-1], strict=True):
            deltas.insert(0, (deltas[0] @ weight.T) * (activation > 0))

        for_weights = [activation.T @ delta for activation, delta in zip(activations, deltas, strict=True)]
        for_biases = [delta.sum(axis=0) for delta in deltas]
        return for_weights + for_biases
