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
BLOCK = 16  # Numbers in one SIMD block.
WORD_WIDTH = width_of(WORD, np.float32)
BLOCK_WIDTH = width_of(BLOCK, np.float32)
WIDEST = width_of(MOST_COLUMNS, np.float32)
FEW_OUTPUTS = 4  # So few are quicker as dot products.

# Limits on rows that are built on each other, so that rounding does not pile up.
LONGEST_CHAIN = 32
LARGEST_CHANGE = 1000


class SparseNetwork:
    """A copy of a network, which gives the same outputs up to rounding if its weights are finite."""

    def __init__(self, network: Network) -> None:
        layers = list(zip(network.weights, network.biases, strict=True))
        self._outputs = len(network.biases[-1])
        self._dense_layer = None
        if self._outputs <= FEW_OUTPUTS and len(layers) > 1:
            weight, bias = layers.pop()
            padded = np.zeros((len(bias), _round_up(len(weight), BLOCK)), np.float32)
            padded[:, : len(weight)] = weight.T
            self._dense_layer = padded, bias.astype(np.float32)
        tiled_layers = [tiled(weight, bias, _columns_for(len(bias))) for weight, bias in layers]
        self._layers = [(tiles, width_of(tiles.shape[2], np.float32)) for tiles in tiled_layers]
        widest = max(len(network.weights[0]), *(len(tiles) * tiles.shape[2] for tiles in tiled_layers))
        self._row_length = _round_up(widest, WORD)

    def __call__(self, inputs: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        """The forward pass for all the inputs, or for those in `rows`."""
        inputs = np.require(inputs, np.float32, ["C", "W"])
        rows = np.arange(len(inputs)) if rows is None else rows
        outputs = np.empty((len(rows), self._outputs), np.float32)
        is_change = np.empty(ROWS, np.bool_)
        values, sums = aligned_zeros((2, min(len(rows), ROWS), self._row_length), np.float32)
        for start in range(0, len(rows), ROWS):
            count = _gather(inputs, rows[start : start + ROWS], values, is_change)
            for depth, (tiles, width) in enumerate(self._layers):
                _add_up(values, count, depth > 0, is_change, tiles, width, sums)
                values, sums = sums, values
            if self._dense_layer:
                _dot(values, *self._dense_layer, outputs[start : start + count])
            else:
                outputs[start : start + count] = values[:count, : self._outputs]
        return outputs


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _columns_for(outputs: int) -> int:
    if outputs <= BLOCK:
        return BLOCK
    return 64 if outputs <= 64 else MOST_COLUMNS


def tiled(weight: Floats, bias: Floats, columns: int) -> Floats:
    """A layer as (tiles, inputs + 1, columns). The last row of each tile is the bias."""
    starts = range(0, len(bias), columns)
    tiles = aligned_zeros((len(starts), len(weight) + 1, columns), np.float32)
    for tile, first in zip(tiles, starts, strict=True):
        filled = min(columns, len(bias) - first)
        tile[:-1, :filled] = weight[:, first : first + filled]
        tile[-1, :filled] = bias[first : first + filled]
    return tiles


@kernel
def _gather(inputs: Floats, rows: NDArray[np.intp], out: Floats, is_change: NDArray[np.bool_]) -> int:
    """Each row, or its change from the one before where that has fewer nonzeros."""
    width = inputs.shape[1]
    for row in range(len(rows)):
        source = inputs[rows[row]]
        before = inputs[rows[max(row - 1, 0)]]
        target = out[row]
        may_chain = row % LONGEST_CHAIN != 0 and width >= BLOCK
        saved = full(0, BLOCK_WIDTH)  # The zeros gained. One change that is too large outweighs them all.
        for block in range((width + BLOCK - 1) // BLOCK if may_chain else 0):
            first = min(BLOCK * block, width - BLOCK)  # The last block overlaps, so as to end with the row.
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
    """One layer for the first `count` rows. With `rectify`, the ReLU is applied to `values` on the way."""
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
    """The ReLU and then a last layer, whose weights have shape (outputs, inputs)."""
    for row in range(len(out)):
        for output in range(len(biases)):
            sums = full(0, BLOCK_WIDTH)
            for first in range(0, weights.shape[1], BLOCK):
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
