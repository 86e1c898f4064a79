"""A sweep on this machine. Each run has a fresh process, so that no run's death can harm another."""

import multiprocessing.connection
import multiprocessing.resource_tracker
import os
import signal
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import threadpoolctl

from handzoo.core.errors import require
from handzoo.train.sweeps.jobs import ATTEMPTS, LOST, Ending, Failure, Job, attempt

SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_TO_EXIT = 10.0  # For a learner's exit handlers, once its run has ended.

# Slurm does not always enforce what it grants.
SLURM_GRANTS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")


class WorkerLostError(Exception):
    """A worker ended without a word on its run."""


def run_jobs(jobs: Sequence[Job], at_once: int | None = None) -> Generator[Ending]:
    """Train the jobs. Closing the generator stops every worker.

    Args:
        jobs: The runs, in the order in which they start.
        at_once: How many run at a time. By default, as many as the cores allowed have room for.

    Yields:
        Each job as it ends, with its failure if it had one.

    Raises:
        OSError: The disk is full. No further run has been started.
    """
    if at_once is None:
        threads_per_run = max(job.config.threads for job in jobs)
        at_once = max(1, cores_allowed() // threads_per_run)
    stopping = threading.Event()
    with ThreadPoolExecutor(at_once, initializer=_hold_back_interrupts) as supervisors:
        try:
            futures = [supervisors.submit(_supervise, job, stopping) for job in jobs]
            for future in as_completed(futures):
                if ending := future.result():
                    yield ending
        finally:
            stopping.set()


def cores_allowed() -> int:
    """The cores that this process may use, by its CPU affinity, its container's quota and Slurm's grant."""
    grants = [os.environ.get(name, "") for name in SLURM_GRANTS]
    limits = [int(grant) for grant in grants if grant.isdecimal()]
    limits.append(require("joblib", "train").cpu_count())
    return min(limits)


def _hold_back_interrupts() -> None:
    """Workers inherit this thread's signal mask, so Ctrl-C cannot reach even one that is still starting."""
    if sys.platform != "win32":
        multiprocessing.resource_tracker.ensure_running()  # Starting it later would clear the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _supervise(job: Job, stopping: threading.Event) -> Ending | None:
    """See one job through, in a thread of the driver. Returns None if the sweep stops first."""
    for _ in range(ATTEMPTS):
        if stopping.is_set():
            return None
        try:
            failure = _attempt_in_worker(job, stopping)
        except WorkerLostError as error:
            last_loss = str(error)
            continue
        if failure and failure.is_disk_full:
            stopping.set()
            raise OSError(failure.message)
        return job, failure
    return None if stopping.is_set() else (job, Failure(f"{LOST} The last one {last_loss}."))


def _attempt_in_worker(job: Job, stopping: threading.Event) -> Failure | None:
    context = multiprocessing.get_context("spawn")
    driver_end, worker_end = context.Pipe()
    worker = context.Process(target=_work, args=(job, worker_end))
    with driver_end, worker_end:
        worker.start()
        try:
            # Waiting for the pipe to close would not do: processes that the learner forks keep it open.
            while not driver_end.poll(SECONDS_BETWEEN_LOOKS):
                if stopping.is_set() or not (worker.is_alive() or driver_end.poll()):
                    raise WorkerLostError(_how_it_ended(worker))
            failure: Failure | None = driver_end.recv()
            worker.join(SECONDS_TO_EXIT)
            return failure
        finally:
            worker.kill()  # A thread that the learner left running would keep it alive for ever.
            worker.join()


def _how_it_ended(worker: BaseProcess) -> str:
    status = worker.exitcode
    if status is not None and status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _work(job: Job, driver: Connection) -> None:
    """A worker's whole life."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # Standard output is for the driver's results.
    threadpoolctl.threadpool_limits(1)
    threading.Thread(target=_end_with, args=(driver,), daemon=True).start()
    failure = attempt(job)
    sys.stdout.flush()
    driver.send(failure)


def _end_with(driver: Connection) -> None:
    """The driver never writes, so this wakes only when it has died."""
    multiprocessing.connection.wait([driver])
    os._exit(1)
