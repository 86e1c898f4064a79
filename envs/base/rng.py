"""SplitMix64 (Steele et al., 2014). Its whole state is one word, so a copied game goes on identically."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined
from handzoo.envs.base.flags import whole_number


def seed_words(seed: int | None, count: int) -> NDArray[np.uint64]:
    """Independent states for `count` generators. The first ones do not depend on `count`."""
    if seed is not None:
        seed = whole_number("seed", seed, 0)
    return np.random.default_rng(seed).bit_generator.random_raw(count)


@inlined
def advance(word: Any) -> Any:
    """The generator's next state."""
    return word + np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(word: Any) -> Any:
    """The 64 random bits that a state stands for."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inlined
def two_below(word: Any, first_limit: int, second_limit: int) -> tuple[Any, Any]:
    """Two independent uniform numbers, one from each half of the scrambled word."""
    bits = scramble(word)
    half = np.uint64(32)
    first = ((bits >> half) * np.uint64(first_limit)) >> half
    second = ((bits & np.uint64(0xFFFFFFFF)) * np.uint64(second_limit)) >> half
    return np.int64(first), np.int64(second)
