import numba
import numpy as np
import pytest

from handzoo.envs.lanes import add_up, lane_numbers, store


@numba.njit
def store_and_add(out, count):
    lanes = lane_numbers(16) + 1
    store(out, 1, count, lanes)
    return add_up(lanes, count)


@pytest.mark.parametrize("count", range(-1, 20))
def test_only_the_first_lanes_are_stored_and_added(count):
    out, expected = np.zeros(24, np.float32), np.zeros(24, np.float32)
    used = min(max(count, 0), 16)
    expected[: used + 1] = np.arange(used + 1)
    assert store_and_add(out, count) == expected.sum()
    np.testing.assert_array_equal(out, expected)
