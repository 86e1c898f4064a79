"""A forward pass that skips zeros.

Over half of the reference's features are zero, and so are three quarters of its hidden units, so
this does under a third of the work of matrix products.
"""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled
from handzoo.core.mlp import Floats, Network
from handzoo.core.simd import aligned_zeros, load, store, width_of

COLUMNS = 32  # Of a layer in one tile, which then fits the processor's nearest cache.
ROWS = 192  # Of the batch at a time.
FEWEST_ROWS = 64  # With fewer, making the tiles costs more than the zeros do.
WIDTH = width_of(COLUMNS, np.float32)


def forward(network: Network, inputs: Floats) -> Floats:
    """`network(inputs)`, up to rounding."""
    if len(inputs) < FEWEST_ROWS:
        return network(inputs)
    layers = list(map(_tiles, network.weights, network.biases))
    outputs = np.empty((len(inputs), len(network.biases[-1])), np.float32)
    for start in range(0, len(inputs), ROWS):
        values = inputs[start : start + ROWS]
        for depth, (tiles, weight) in enumerate(zip(layers, network.weights, strict=True)):
            values = _multiply(*_nonzeros(values, len(weight), depth > 0), tiles)
        outputs[start : start + ROWS] = values[:, : outputs.shape[1]]
    return outputs


def _tiles(weight: Floats, bias: Floats) -> Floats:
    """Each row is a flat tile: some columns of the bias, then those of each input's weights."""
    tiles = aligned_zeros((-(-len(bias) // COLUMNS), 1 + len(weight), COLUMNS), np.float32)
    for tile, first in zip(tiles, range(0, len(bias), COLUMNS), strict=True):
        columns, width = slice(first, first + COLUMNS), len(bias) - first
        tile[0, :width], tile[1:, :width] = bias[columns], weight[:, columns]
    return tiles.reshape(len(tiles), -1)


@compiled
def _nonzeros(
    inputs: Floats, width: int, rectify: bool
) -> tuple[NDArray[np.uint32], Floats, NDArray[np.int64]]:
    """For each row: where its inputs' weights start in a tile, the inputs, and how many. A zero follows."""
    shape = (len(inputs), width + 1)
    starts, factors = np.empty(shape, np.uint32), np.empty(shape, np.float32)
    counts, is_used = np.empty(len(inputs), np.int64), np.empty(width, np.uint8)
    for row in range(len(inputs)):
        for place in range(width):  # Apart from the next loop, so that it vectorises.
            is_used[place] = (inputs[row, place] != 0) & ~(rectify & (inputs[row, place] < 0))
        count = np.uint64(0)
        for place in range(width):
            starts[row, count] = place
            count += np.uint64(is_used[place])
        for entry in range(count):
            place = starts[row, entry]
            starts[row, entry], factors[row, entry] = (1 + place) * COLUMNS, inputs[row, place]
        starts[row, count], factors[row, count], counts[row] = 0, 0, count
    return starts, factors, counts


@compiled
def _multiply(
    starts: NDArray[np.uint32], factors: Floats, counts: NDArray[np.int64], tiles: Floats
) -> Floats:
    outputs = np.empty((len(counts) * len(tiles), COLUMNS), np.float32)
    for number in range(len(tiles)):
        tile = tiles[number]
        for row in range(len(counts)):
            # Two sums, so that neither waits for its own last addition.
            even = load(tile, 0, WIDTH)
            odd = even - even
            for pair in range(0, counts[row], 2):
                one, other = np.uint64(pair), np.uint64(pair + 1)
                even += load(tile, starts[row, one], WIDTH) * factors[row, one]
                odd += load(tile, starts[row, other], WIDTH) * factors[row, other]
            store(outputs, row * len(tiles) + number, even + odd)
    return outputs.reshape(len(counts), -1)
