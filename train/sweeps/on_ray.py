"""A sweep on a Ray cluster. Workers send each run's files to the driver as it goes, so no disk is shared."""

import concurrent.futures
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError, require
from handzoo.train.sweeps import cluster
from handzoo.train.sweeps.files import Files, pack, unpack
from handzoo.train.sweeps.jobs import ATTEMPTS, LOST, Ending, Failure, Job, attempt

SECONDS_BETWEEN_COPIES = 5


class Submission(NamedTuple):
    """A job that Ray has been given, and how many times it has."""

    job: Job
    attempts: int = 1


def run_jobs(jobs: Sequence[Job], address: str) -> Generator[Ending]:
    """Train the jobs on a cluster. Closing the generator stops every worker.

    Args:
        jobs: The runs. Their folders are on this machine.
        address: The head node's HOST:PORT, or "auto".

    Yields:
        Each job as it ends, with its failure if it had one.
    """
    ray = require("ray", "ray")
    with cluster.joined(address, [job.config for job in jobs]):
        gpus = {job.config.device for job in jobs} - {"cpu"}
        if gpus and not ray.cluster_resources().get("GPU"):  # Ray would wait for one for ever.
            raise HandzooError(f"device is {min(gpus)!r}, but the cluster at {address} has no GPU.")
        streams = {_submit(job): Submission(job) for job in jobs}
        while streams:
            ready, _ = ray.wait(list(streams), timeout=1)
            for stream in ready:
                job, attempts = streams.pop(stream)
                try:
                    has_finished = _receive(ray.get(next(stream)), job)
                except ray.exceptions.RayError as error:
                    if attempts < ATTEMPTS:
                        streams[_submit(job)] = Submission(job, attempts + 1)
                    else:
                        yield job, Failure(f"{LOST} {error}")
                except HandzooError as error:
                    yield job, Failure(str(error))
                else:
                    if has_finished:
                        yield job, None
                    else:
                        streams[stream] = Submission(job, attempts)


def _submit(job: Job) -> Any:
    """Start the job from its folder's files. Returns the stream of its worker's messages."""
    ray = require("ray", "ray")
    needs_gpu = job.config.device != "cpu"
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cores_by_node = [int(node.get("CPU", 0)) for node in nodes if node.get("GPU") or not needs_gpu]
    task = ray.remote(
        num_cpus=min(job.config.threads, max([1, *cores_by_node])),  # For more, Ray would wait for ever.
        num_gpus=int(needs_gpu),
        max_retries=0,  # Ray's own would start from the files first sent, and not from the latest checkpoint.
    )(_work)
    return task.remote(job, pack(job.folder))


def _receive(message: Files | Failure, job: Job) -> bool:
    """Store the files that a worker sent, or raise its failure. Returns whether the run has finished."""
    if isinstance(message, Failure):
        raise HandzooError(message.message)
    unpack(message, job.folder)
    return run_format.SCORECARD in message


def _work(job: Job, files: Files) -> Iterator[Files | Failure]:
    """On a worker: yields the run's files whenever they have changed, and then its failure if it had one."""
    # Ray shows a task only the GPU that it chose for it, so no other number would work.
    device = job.config.device.partition(":")[0]
    with tempfile.TemporaryDirectory() as scratch, concurrent.futures.ThreadPoolExecutor(1) as thread:
        folder = Path(scratch, "run")
        unpack(files, folder)
        training = thread.submit(attempt, job._replace(folder=folder), device)
        while not concurrent.futures.wait([training], SECONDS_BETWEEN_COPIES).done:
            latest = pack(folder)
            if latest != files and run_format.SCORECARD not in latest:
                files = latest
                yield files
        files = pack(folder)
    yield files
    if failure := training.result():
        yield failure
