"""A count of the decisions made on every env in this process, which a run holds its learner to."""

import contextlib
from collections.abc import Iterator


class Tally:
    """Each env adds its moves, by all seats. An attribute is all that a loop of single moves can afford."""

    __slots__ = ("decisions",)

    def __init__(self) -> None:
        self.decisions = 0


TALLY = Tally()


@contextlib.contextmanager
def uncounted() -> Iterator[None]:
    """For moves that are not a learner's, such as a scorer's. Those of other threads meanwhile go too."""
    before = TALLY.decisions
    try:
        yield
    finally:
        TALLY.decisions = before
