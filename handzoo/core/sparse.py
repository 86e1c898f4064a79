"""A forward pass that skips zeros.

Over half of a Hit Me network's inputs are zero, and so are half to three quarters of its hidden units. Each
row's sums stay in registers while the weights of its nonzero inputs are added. Where a row differs little
from the last, as a position does for two hidden cards, only the change is added, as in NNUE (Nasu, 2018).
"""

from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numpy.typing import NDArray

from handzoo.core.jit import compiled, kernel
from handzoo.core.mlp import Floats, Network
from handzoo.core.simd import (
    add_up,
    aligned_zeros,
    full,
    if_above,
    load,
    positive_lanes,
    store,
    trailing_zeros,
    width_of,
)

MOST_COLUMNS = 128 if get_host_cpu_features().get("avx512f") else 64  # Of a layer at a time: eight registers.
ROWS = 256  # Of the batch at a time.
WORD = 64  # Inputs whose signs make one word of bits.
WORD_WIDTH, BLOCK_WIDTH = width_of(WORD, np.float32), width_of(16, np.float32)
WIDEST = width_of(MOST_COLUMNS, np.float32)
LONGEST_CHAIN, LARGEST_CHANGE = 32, 1000  # Of rows built on each other, so that rounding does not pile up.
FEW_OUTPUTS = 4  # So few are quicker as dot products.


class SparseNetwork:
    """A copy of a network, which gives the same outputs up to rounding if its weights are finite."""

    def __init__(self, network: Network) -> None:
        layers = list(zip(network.weights, network.biases, strict=True))
        self._outputs, self._last = len(network.biases[-1]), None
        if self._outputs <= FEW_OUTPUTS and len(layers) > 1:
            weight, bias = layers.pop()
            self._last = (
                np.zeros((len(bias), -(-len(weight) // 16) * 16), np.float32),
                bias.astype(np.float32),
            )
            self._last[0][:, : len(weight)] = weight.T
        every = [tiled(weight, bias, _columns_for(len(bias))) for weight, bias in layers]
        self._layers = [(tiles, width_of(tiles.shape[2], np.float32)) for tiles in every]
        widest = max(len(network.weights[0]), *(len(tiles) * tiles.shape[2] for tiles, _ in self._layers))
        self._room = -(-widest // WORD) * WORD

    def __call__(self, inputs: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        """For all the inputs, or for those in `rows`."""
        inputs = np.require(inputs, np.float32, ["C", "W"])
        rows = np.arange(len(inputs)) if rows is None else rows
        outputs, is_change = np.empty((len(rows), self._outputs), np.float32), np.empty(ROWS, np.bool_)
        values, sums = aligned_zeros((2, min(len(rows), ROWS), self._room), np.float32)
        for start in range(0, len(rows), ROWS):
            count = _gather(inputs, rows[start : start + ROWS], values, is_change)
            for depth, (tiles, width) in enumerate(self._layers):
                _add_up(values, count, depth > 0, is_change, tiles, width, sums)
                values, sums = sums, values
            if self._last:
                _dot(values, *self._last, outputs[start : start + count])
            else:
                outputs[start : start + count] = values[:count, : self._outputs]
        return outputs


def _columns_for(outputs: int) -> int:
    return 16 if outputs <= 16 else 64 if outputs <= 64 else MOST_COLUMNS


def tiled(weight: Floats, bias: Floats, columns: int) -> Floats:
    """Each tile holds some columns of every input's weights, and last those of the bias."""
    tiles = aligned_zeros((-(-len(bias) // columns), len(weight) + 1, columns), np.float32)
    for tile, first in zip(tiles, range(0, len(bias), columns), strict=True):
        part, width = slice(first, first + columns), len(bias) - first
        tile[:-1, :width], tile[-1, :width] = weight[:, part], bias[part]
    return tiles


@kernel
def _gather(inputs: Floats, rows: NDArray[np.intp], out: Floats, is_change: NDArray[np.bool_]) -> int:
    """Each row, or its change from the one before where that has fewer nonzeros."""
    width = inputs.shape[1]
    for row in range(len(rows)):
        source, before, target = inputs[rows[row]], inputs[rows[max(row - 1, 0)]], out[row]
        saved, is_tame = full(0, BLOCK_WIDTH), row % LONGEST_CHAIN != 0 and width >= 16
        for block in range((width + 15) // 16 if is_tame else 0):
            first = min(16 * block, width - 16)  # The last block overlaps, so as to end with the row.
            now = load(source, first, BLOCK_WIDTH)
            change = now - load(before, first, BLOCK_WIDTH)
            store(target, first, change)
            saved += (change == 0) - (now == 0) - 2 * width * (1 - (abs(change) < LARGEST_CHANGE))
        is_change[row] = add_up(saved) > 0
        if not is_change[row]:
            for place in range(width):
                target[place] = source[place]
    return len(rows)


@kernel
def _add_up(
    values: Floats,
    count: int,
    rectify: bool,
    is_change: NDArray[np.bool_],
    tiles: Floats,
    width: Any,
    out: Floats,
) -> None:
    inputs = tiles.shape[1] - 1
    for number in range(len(tiles)):
        tile = tiles[number]
        sums = load(tile, inputs, width)
        for row in range(count):
            own = values[row]
            if rectify or not is_change[row]:
                sums = load(tile, inputs, width)
            for first in range(0, inputs, WORD):
                word = load(own, first, WORD_WIDTH)
                bits = positive_lanes(word if rectify else abs(word))
                bits &= (1 << (inputs - first)) - 1 if inputs - first < WORD else -1
                while bits:
                    place = np.uint64(first + trailing_zeros(bits))
                    sums += load(tile, place, width) * own[place]
                    bits &= bits - 1
            store(out[row], number * tiles.shape[2], sums)


@kernel
def _dot(values: Floats, weights: Floats, biases: Floats, out: Floats) -> None:
    for row in range(len(out)):
        for output in range(len(biases)):
            sums = full(0, BLOCK_WIDTH)
            for first in range(0, weights.shape[1], 16):
                block = load(values[row], first, BLOCK_WIDTH)
                sums += if_above(block, 0, block, 0) * load(weights[output], first, BLOCK_WIDTH)
            out[row, output] = biases[output] + add_up(sums)


@compiled
def forward_one(layers: tuple[Floats, ...], values: Floats) -> Floats:
    """The outputs for `values[0, 0]`, from the widest tiles. `values` is (2, 1, the longest layer's room)."""
    is_change = np.zeros(1, np.bool_)
    for depth, tiles in enumerate(layers):
        _add_up(values[depth % 2], 1, depth > 0, is_change, tiles, WIDEST, values[1 - depth % 2])
    outputs: Floats = values[len(layers) % 2, 0]
    return outputs
