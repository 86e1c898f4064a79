"""Small feed-forward networks in numpy, so that playing one needs no torch."""

import dataclasses
from collections.abc import Mapping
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
        layers = range(sum(name.startswith(prefix) and name.endswith(".bias") for name in tensors))
        return cls(
            tuple(tensors[f"{prefix}{layer}.weight"].astype(np.float32) for layer in layers),
            tuple(tensors[f"{prefix}{layer}.bias"].astype(np.float32) for layer in layers),
        )
