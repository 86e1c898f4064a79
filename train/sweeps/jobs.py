"""One run of a sweep, as a worker trains it."""

import contextlib
import errno
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.train import training
from handzoo.train.config import Config
from handzoo.train.sweeps.grid import Combination

ATTEMPTS = 3  # For a run whose worker dies. One that raises an error is not tried again.
LOST = f"Its worker was lost {ATTEMPTS} times."

# The disk is full, or the user's quota or largest file size has been reached.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Job(NamedTuple):
    """What to train, where, and how to score it at the end."""

    config: Config
    seed: int
    folder: Path
    effort: float | None = None
    precision: float | None = None
    baselines: bool = True
    combination: Combination | None = None  # Of the grid, if the sweep has one.


class Failure(NamedTuple):
    """Why a run did not finish. It is plain data, since a learner's own exception may not pickle."""

    message: str
    is_disk_full: bool = False


Ending = tuple[Job, Failure | None]


def attempt(job: Job, device: str | None = None) -> Failure | None:
    """Train, going on from what is in the job's folder.

    Args:
        job: The run.
        device: What this process calls the config's device, if that differs.

    Returns:
        None if the run finished. Whatever the learner raises is returned as a failure.
    """
    try:
        with exit_as_error(job.config.learner, job.folder):
            training.train(
                job.config,
                job.seed,
                job.folder,
                resume=True,
                effort=job.effort,
                precision=job.precision,
                baselines=job.baselines,
                device=device,
            )
    except HandzooError as error:
        return Failure(str(error))
    except BaseException as error:  # No Ctrl-C reaches a worker, so even that comes from the learner.
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            return Failure(f"{error.strerror}, while training {job.folder}", is_disk_full=True)
        return Failure(traceback.format_exc())
    return None


@contextlib.contextmanager
def exit_as_error(code: str, folder: Path | None = None) -> Iterator[None]:
    """Keep a `sys.exit()` in the user's code from ending a command as if all had gone well.

    Args:
        code: The name of the learner or agent that runs in this block.
        folder: The folder that it trains in, if any. To exit once that run has finished is no error.
    """
    try:
        yield
    except SystemExit as request:
        if folder is not None and run_format.is_finished(folder):
            return
        caller = traceback.extract_tb(request.__traceback__)[-1]
        argument = "" if request.code is None else repr(request.code)
        raise HandzooError(
            f"{code} did not finish: sys.exit({argument}) was called in {caller.filename}, "
            f"line {caller.lineno}."
        ) from None
