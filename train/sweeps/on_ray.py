"""A sweep on a Ray cluster. Workers send each run's files to the driver as it goes, so no disk is shared."""

import concurrent.futures
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError, require
from handzoo.train.config import Config
from handzoo.train.sweep_ray import cluster
from handzoo.train.sweeps.files import Files, pack, unpack
from handzoo.train.sweeps.jobs import ATTEMPTS, LOST, Job, attempt

SECONDS_BETWEEN_COPIES = 5


def run_jobs(jobs: list[Job], address: str) -> Generator[tuple[Job, str | None]]:
    """Each job as it ends, with its error if it had one."""
    ray = require("ray", "ray")
    with cluster(address, [job.config for job in jobs]):
        wanted = {job.config.device for job in jobs} - {"cpu"}
        if wanted and not ray.cluster_resources().get("GPU"):  # Ray would wait for one for ever.
            raise HandzooError(f"device is {min(wanted)!r}, but the cluster at {address} has no GPU.")
        streams = {_submit(job): (job, 1) for job in jobs}
        while streams:
            for stream in ray.wait(list(streams), timeout=1)[0]:
                job, tries = streams.pop(stream)
                try:
                    if isinstance(message := ray.get(next(stream)), str):
                        raise HandzooError(message)
                    unpack(message, job.folder)
                except ray.exceptions.RayError as error:
                    if tries < ATTEMPTS:
                        streams[_submit(job)] = job, tries + 1
                    else:
                        yield job, f"{LOST} {error}"
                except HandzooError as error:
                    yield job, str(error)
                else:
                    if run_format.SCORECARD in message:
                        yield job, None
                    else:
                        streams[stream] = job, tries


def _submit(job: Job) -> Any:
    # Ray's own retries would start from the files first sent, and not from the latest checkpoint.
    task = require("ray", "ray").remote(max_retries=0, num_gpus=int(job.config.device != "cpu"))(_work)
    return task.remote(job.config.model_dump(), job.seed, job.effort, job.baselines, pack(job.folder))


def _work(
    config: dict[str, Any], seed: int, effort: float, baselines: bool, files: Files
) -> Iterator[Files | str]:
    """On a worker: yields the run's files whenever they have changed, and then its error if it had one."""
    with tempfile.TemporaryDirectory() as scratch, concurrent.futures.ThreadPoolExecutor(1) as thread:
        unpack(files, folder := Path(scratch, "run"))
        # Ray shows a task only the GPU that it chose for it, so no other number would work.
        device = config["device"].partition(":")[0]
        run = thread.submit(attempt, Job(Config.check(config), seed, folder, effort, baselines), device)
        while not concurrent.futures.wait([run], SECONDS_BETWEEN_COPIES).done:
            if (latest := pack(folder)) != files and run_format.SCORECARD not in latest:
                yield (files := latest)
        files = pack(folder)
    yield files
    if error := run.result():
        yield error
