import itertools

import numpy as np
import pytest

from handzoo.agents.trained import SPARSE_FROM, NetworkPolicy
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


@pytest.mark.parametrize("spoiler", [1.0, 1e30, np.inf, np.nan])
def test_rows_that_differ_little_are_built_on_each_other_but_never_on_a_wild_one(spoiler):
    rng = np.random.default_rng(0)
    weights = tuple(rng.normal(0, 0.3, shape).astype(np.float32) for shape in ((70, 200), (200, 2)))
    network = Network(weights, (np.ones(200, np.float32), np.ones(2, np.float32)))
    changes = rng.normal(size=(2 * ROWS, 70)) * (rng.random((2 * ROWS, 70)) < 0.05)
    inputs = np.sin(1 + changes.cumsum(axis=0)).astype(np.float32)
    expected = network(inputs)
    inputs[5, 69] = spoiler
    found = SparseNetwork(network)(inputs)
    np.testing.assert_allclose(np.delete(found - expected, 5, axis=0), 0, atol=1e-4)


def test_a_policy_follows_weights_that_are_changed_in_place():
    rng = np.random.default_rng(0)
    policy = NetworkPolicy(
        Network((rng.normal(size=(20, 2)).astype(np.float32),), (np.zeros(2, np.float32),))
    )
    inputs, masks = rng.random((SPARSE_FROM, 20), np.float32), np.ones((SPARSE_FROM, 2), np.int8)
    before = policy(inputs, masks)
    policy.network.weights[0][:] *= -1
    np.testing.assert_allclose(policy(inputs, masks), before[:, ::-1], atol=1e-5)
