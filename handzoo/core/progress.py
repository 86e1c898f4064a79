"""Progress on standard error, for work that takes long enough to need it."""

import contextlib
import multiprocessing
import time
from collections.abc import Iterator

from rich import progress as bars
from rich.console import Console

QUIET_SECONDS = 2.0
SECONDS_BETWEEN_LOG_LINES = 15.0

_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


class Progress:
    """A bar in a terminal, and a line now and then in a log. Quick work shows nothing."""

    def __init__(self, description: str, total: float | None) -> None:
        self._description, self._total = description, total
        self._due = time.monotonic() + QUIET_SECONDS
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.fields[note]}", markup=False),
            console=_console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(description, total=total, note="")

    def update(self, done: float, note: str = "") -> None:
        self._bar.update(self._task, completed=done, note=note)
        if time.monotonic() < self._due:
            return
        # The bars of several workers would overwrite each other.
        if _console.is_terminal and multiprocessing.parent_process() is None:
            self._bar.start()
        else:
            share = f"{done / self._total:.0%}" if self._total else f"{done:,.0f}"
            _console.print(f"{self._description}: {share} {note}".rstrip(), soft_wrap=True)
            self._due = time.monotonic() + SECONDS_BETWEEN_LOG_LINES

    def close(self) -> None:
        self._bar.live.stop()


@contextlib.contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Progress]:
    with contextlib.closing(Progress(description, total)) as bar:
        yield bar
