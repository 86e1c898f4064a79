"""Backing values up once for each move that an episode may last."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.progress import progress

Values = NDArray[np.float64]

# Work is counted in multiplications: one for each move of the graph and each seat, at each step.
WORK_IN_A_BLOCK = 20_000_000
MAX_WORK = 20_000_000_000
PATIENCE = 1_000_000_000  # The work spent on waiting for a repeat, when the moves are too many to make.
MIN_STRIDE, MAX_STRIDE = 10, 600  # Steps in a block.
MIN_MOVES_ALLOWED = 1000
NEGLIGIBLE = 1e-13
PLACES = 12  # Beyond these there is only rounding error, which would keep perfect play from scoring 0.


def back_up(advance: Callable[[Values, int], Values], values: Values, moves: int, work: int) -> Values:
    """`advance(values, moves)`, in blocks. `work` is the cost of one move.

    Values that repeat are not worked out again. They may cycle rather than settle, because a responder can
    time a gamble so that the move limit cuts off its losses. As in Brent's cycle detection (1980), each block
    is compared with a checkpoint that moves on at growing intervals.
    """
    stride = min(max(WORK_IN_A_BLOCK // work, MIN_STRIDE), MAX_STRIDE)
    allowed = max(MAX_WORK // work, MIN_MOVES_ALLOWED)
    patience = max(PATIENCE // work, MIN_MOVES_ALLOWED)
    blocks, odd_moves = divmod(moves, stride)
    values = advance(values, odd_moves)

    done = 0
    checkpoint = values
    checkpoint_at = 0
    with progress("Backing up the scores", blocks if moves <= allowed else patience // stride) as bar:
        while done < blocks:
            if done * stride > patience and blocks * stride > allowed:
                raise HandzooError(
                    f"The policy's score still changes after {patience:,} moves, and max_moves={moves:,} "
                    f"would take too long. Score it with max_moves of at most {allowed:,}."
                )
            values = advance(values, stride)
            done += 1
            period = done - checkpoint_at
            # A step never widens a difference, so each period that is skipped adds at most this error.
            if np.abs(values - checkpoint).max() * (blocks - done) <= NEGLIGIBLE:
                blocks = done + (blocks - done) % period
            if period > checkpoint_at // 8:
                checkpoint = values
                checkpoint_at = done
            bar.update(done)
    return values
