"""One run's share of the decisions that this process makes on handzoo's envs."""

import weakref

from handzoo.envs.base.tally import TALLY

_running: "weakref.WeakSet[DecisionCount]" = weakref.WeakSet()


class DecisionCount:
    """Counts on from `earlier` until it is stopped.

    An env does not know whose it is. So when two runs are open at once, neither has a count.

    Args:
        earlier: The count at the run's checkpoint, or None if it had none.
    """

    def __init__(self, earlier: int | None) -> None:
        self._earlier = None if _running else earlier
        self._tally_at_start = TALLY.decisions
        for other in _running:
            other._earlier = None
        _running.add(self)

    @property
    def total(self) -> int | None:
        """The decisions so far, or None if they cannot be told from another run's."""
        if self._earlier is None:
            return None
        return self._earlier + max(TALLY.decisions - self._tally_at_start, 0)

    def rewind(self) -> None:
        """Go back to the count that it started from."""
        self._tally_at_start = TALLY.decisions

    def stop(self) -> None:
        """Leave the tally to later runs."""
        _running.discard(self)
