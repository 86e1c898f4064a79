import itertools

import numpy as np
import pytest

from handzoo.core.mlp import Network
from handzoo.core.sparse import ROWS, SparseNetwork


@pytest.mark.parametrize("widths", [(5, 1), (7, 33, 3), (208, 64, 300, 112)])
@pytest.mark.parametrize("rows", [0, 1, 2 * ROWS + 1])
def test_skipping_zeros_changes_only_the_rounding(widths, rows):
    rng = np.random.default_rng(0)
    shapes = list(itertools.pairwise(widths))
    network = Network(
        tuple(rng.normal(0, 0.3, shape).astype(np.float32) for shape in shapes),
        tuple(rng.normal(size=shape[1]).astype(np.float32) for shape in shapes),
    )
    # From rows of zeros to rows with none, negative inputs included.
    is_kept = rng.random((rows, widths[0])) < np.linspace(0, 1, rows)[:, None]
    inputs = (rng.normal(size=is_kept.shape) * is_kept).astype(np.float32)
    np.testing.assert_allclose(SparseNetwork(network)(inputs), network(inputs), atol=1e-4, strict=True)
