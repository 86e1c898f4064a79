"""What makes one game at a time fast: cheap calls into compiled code, and a cheap masked sample."""

import functools
from typing import Any

import numba
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from handzoo.envs.game import Game

_MASK_DTYPE = np.dtype(np.int8)


class DirectLoops:
    """A game's loops without numba's look-up by argument types, which costs more than they do.

    Nothing checks the arguments, so they must have the types named here.
    """

    def __init__(self, game: Game) -> None:
        self._game = game
        loops: Any = game.loops
        table = (numba.typeof(game.rules), numba.from_dtype(game.state_dtype)[::1])
        self.start = loops.start.compile(table)
        self.observe = loops.observe_one.compile((*table, numba.int64, numba.float32[::1], numba.int8[::1]))
        self.play = loops.play_one.compile((*table, numba.int64, numba.boolean, numba.float64[::1]))

    def __reduce__(self) -> tuple[Any, ...]:
        return DirectLoops, (self._game,)


class Actions(spaces.Discrete[np.int64]):
    """`Discrete`, whose own masked sample takes longer than a whole move."""

    @functools.cached_property
    def _mask_shape(self) -> tuple[int]:
        return (int(self.n),)

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        is_usual = type(mask) is np.ndarray and mask.dtype == _MASK_DTYPE and mask.shape == self._mask_shape
        if is_usual and probability is None and (legal := _legal_actions(mask.tobytes())):
            return legal[int(self.np_random.random() * len(legal))]
        return super().sample(mask, probability)


@functools.lru_cache(maxsize=4096)
def _legal_actions(mask: bytes) -> list[np.int64]:
    """Empty for a mask that is not all zeros and ones, so that Gymnasium deals with it."""
    values: NDArray[np.uint8] = np.frombuffer(mask, np.uint8)
    return list(np.flatnonzero(values)) if values.max() == 1 else []
