"""Backing values up once for each move that an episode may last."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.progress import progress

Values = NDArray[np.float64]

WORK_IN_A_BLOCK, MIN_STRIDE, MAX_STRIDE = 20_000_000, 10, 600
MAX_WORK, MIN_MOVES_ALLOWED = 20_000_000_000, 1000
PATIENCE = 1_000_000_000  # The work spent on waiting for a repeat, when the moves are too many to make.
NEGLIGIBLE = 1e-13
PLACES = 12  # Beyond these there is only rounding error, which would keep perfect play from scoring 0.


def back_up(advance: Callable[[Values, int], Values], values: Values, moves: int, work: int) -> Values:
    """`advance(values, moves)`, in blocks. `work` is the cost of one move.

    Values that repeat are not worked out again. They may cycle rather than settle, because a responder can
    time a gamble so that the move limit cuts off its losses.
    """
    stride = min(max(WORK_IN_A_BLOCK // work, MIN_STRIDE), MAX_STRIDE)
    allowed = max(MAX_WORK // work, MIN_MOVES_ALLOWED)
    patience = max(PATIENCE // work, MIN_MOVES_ALLOWED)
    blocks, odd_moves = divmod(moves, stride)
    values = advance(values, odd_moves)
    done, mark, marked_at = 0, values, 0
    with progress("Backing up the scores", blocks if moves <= allowed else patience // stride) as bar:
        while done < blocks:
            if done * stride > patience and blocks * stride > allowed:
                raise HandzooError(
                    f"The policy's score still changes after {patience:,} moves, and max_moves={moves:,} "
                    f"would take too long. Score it with max_moves of at most {allowed:,}."
                )
            values, done = advance(values, stride), done + 1
            # A step never widens a difference, so each period that is skipped adds at most this error.
            if np.abs(values - mark).max() * (blocks - done) <= NEGLIGIBLE:
                blocks = done + (blocks - done) % (done - marked_at)
            if done - marked_at > marked_at // 8:
                mark, marked_at = values, done
            bar.update(done)
    return values
