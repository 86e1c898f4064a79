"""A forward pass that skips zeros.

Over half of a Hit Me network's inputs are zero, and so are half to three quarters of its hidden units. Each
row's sums stay in registers while the weights of its nonzero inputs are added.
"""

from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numpy.typing import NDArray

from handzoo.core.jit import kernel
from handzoo.core.mlp import Floats, Network
from handzoo.core.simd import aligned_zeros, load, positive_lanes, store, trailing_zeros, width_of

MOST_COLUMNS = 128 if get_host_cpu_features().get("avx512f") else 64  # Of a layer at a time: eight registers.
ROWS = 256  # Of the batch at a time.
WORD = 64  # Inputs whose signs make one word of bits.
WORD_WIDTH = width_of(WORD, np.float32)


class SparseNetwork:
    """A copy of a network, which gives the same outputs up to rounding if its weights are finite."""

    def __init__(self, network: Network) -> None:
        self._layers = list(map(_tiled, network.weights, network.biases))
        self._outputs = len(network.biases[-1])
        widest = max(len(network.weights[0]), *(len(tiles) * tiles.shape[2] for tiles, _ in self._layers))
        self._room = -(-widest // WORD) * WORD

    def __call__(self, inputs: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        """For all the inputs, or for those in `rows`."""
        inputs, rows = (
            np.require(inputs, np.float32, ["C", "W"]),
            np.arange(len(inputs)) if rows is None else rows,
        )
        outputs = np.empty((len(rows), self._outputs), np.float32)
        values, sums = np.empty((2, min(len(rows), ROWS), self._room), np.float32)
        for start in range(0, len(rows), ROWS):
            count = _gather(inputs, rows[start : start + ROWS], values)
            for depth, (tiles, width) in enumerate(self._layers):
                _add_up(values, count, depth > 0, tiles, width, sums)
                values, sums = sums, values
            outputs[start : start + count] = values[:count, : self._outputs]
        return outputs


def _tiled(weight: Floats, bias: Floats) -> tuple[Floats, Any]:
    """Each tile holds some columns of every input's weights, and last those of the bias."""
    columns = 16 if len(bias) <= 16 else 64 if len(bias) <= 64 else MOST_COLUMNS
    tiles = aligned_zeros((-(-len(bias) // columns), len(weight) + 1, columns), np.float32)
    for tile, first in zip(tiles, range(0, len(bias), columns), strict=True):
        part, width = slice(first, first + columns), len(bias) - first
        tile[:-1, :width], tile[-1, :width] = weight[:, part], bias[part]
    return tiles, width_of(columns, np.float32)


@kernel
def _gather(inputs: Floats, rows: NDArray[np.intp], out: Floats) -> int:
    for row in range(len(rows)):
        source, target = inputs[rows[row]], out[row]
        for place in range(len(source)):
            target[place] = source[place]
    return len(rows)


@kernel
def _add_up(values: Floats, count: int, rectify: bool, tiles: Floats, width: Any, out: Floats) -> None:
    inputs = tiles.shape[1] - 1
    for number in range(len(tiles)):
        tile = tiles[number]
        for row in range(count):
            own, sums = values[row], load(tile, inputs, width)
            for first in range(0, inputs, WORD):
                word = load(own, first, WORD_WIDTH)
                bits = positive_lanes(word if rectify else abs(word))
                bits &= (1 << (inputs - first)) - 1 if inputs - first < WORD else -1
                while bits:
                    place = np.uint64(first + trailing_zeros(bits))
                    sums += load(tile, place, width) * own[place]
                    bits &= bits - 1
            store(out[row], number * tiles.shape[2], sums)
