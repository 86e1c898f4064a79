import numba
import numpy as np
import pytest

from handzoo.core.simd import add_up, if_above, load, positive_lanes, store, store_first, width_of

FLOATS = width_of(32, np.float32)


@numba.njit
def copy_first(numbers, out, count):
    store_first(out, 1, count, load(numbers, 0, FLOATS))


@pytest.mark.parametrize("count", range(-1, 35))
def test_only_the_first_lanes_are_stored(count):
    out, expected = np.zeros((2, 40), np.float32)
    used = min(max(count, 0), 32)
    expected[: used + 1] = -np.arange(used + 1)
    copy_first(-np.arange(1, 33, dtype=np.int8), out, count)
    np.testing.assert_array_equal(out, expected)


@numba.njit
def calculate(rows, width):
    x, y = load(rows, 0, width), load(rows, 1, width)
    store(rows, 2, if_above(x, y, abs(y) / 4, 1 - x * y) + (x < 2) + (x == y))
    return add_up(x), positive_lanes(x)


@pytest.mark.parametrize(("dtype", "lanes"), [(np.float32, 32), (np.float64, 24)])
def test_arithmetic_is_numpys(dtype, lanes):
    x, y, result = rows = np.random.default_rng(0).integers(-4, 5, (3, lanes)).astype(dtype)
    assert calculate(rows, width_of(lanes, dtype)) == (
        x.sum(),
        sum(1 << int(at) for at in np.flatnonzero(x > 0)),
    )
    np.testing.assert_array_equal(result, np.where(x > y, abs(y) / 4, 1 - x * y) + (x < 2) + (x == y))
