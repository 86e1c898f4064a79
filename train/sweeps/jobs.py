"""One run of a sweep, and running many in a pool of processes on this machine."""

import multiprocessing.connection
import os
import signal
import threading
import traceback
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

import threadpoolctl

from handzoo.core.errors import HandzooError
from handzoo.train import training
from handzoo.train.config import Config

ATTEMPTS = 3  # For a run whose worker dies. One that raises an error is not tried again.
LOST = f"Its worker was lost {ATTEMPTS} times."


class Job(NamedTuple):
    config: Config
    seed: int
    folder: Path
    effort: float = 1.0
    baselines: bool = True


def attempt(job: Job, device: str | None = None) -> str | None:
    """Train, going on from what is in the folder. Returns the error, if there is one."""
    try:
        training.train(
            job.config,
            job.seed,
            job.folder,
            resume=True,
            effort=job.effort,
            baselines=job.baselines,
            device=device,
        )
    except Exception as error:
        return str(error) if isinstance(error, HandzooError) else traceback.format_exc()
    return None


def run_jobs(jobs: list[Job], at_once: int | None) -> Generator[tuple[Job, str | None]]:
    """Each job as it ends, with its error if it had one."""
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)

    def run(job: Job) -> tuple[Job, str | None]:
        for _ in range(ATTEMPTS):
            if held.closed:
                break
            # A pool for each run, since a worker that dies breaks its whole pool.
            with ProcessPoolExecutor(1, context, _start_worker, (lifeline,)) as pool:
                if not isinstance((done := pool.submit(attempt, job)).exception(), BrokenExecutor):
                    return job, done.result()
        return job, LOST

    with ThreadPoolExecutor(at_once or os.cpu_count()) as threads, held:
        yield from (done.result() for done in as_completed([threads.submit(run, job) for job in jobs]))


def _start_worker(lifeline: Any) -> None:
    """The worker ends with the sweep, however that stops, and leaves standard output to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threadpoolctl.threadpool_limits(1)

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
