"""Many runs at once on Ray. Workers send each run's files to the driver as it goes, so no disk is shared."""

import concurrent.futures
import dataclasses
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from handzoo.agents import stored
from handzoo.envs.errors import HandzooError, require
from handzoo.solvers.progress import progress
from handzoo.train import sweep_ray, training
from handzoo.train.config import Config
from handzoo.train.sweep_files import Files, pack, unpack

SECONDS_BETWEEN_COPIES = 5
ATTEMPTS = 3  # For a run whose worker dies. One that raises an error is not tried again.


class Job(NamedTuple):
    config: Config
    seed: int
    folder: Path


@dataclasses.dataclass(frozen=True)
class Outcome:
    job: Job
    status: Literal["finished", "skipped", "failed"]
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        config, seed, folder = self.job
        facts = {"name": config.name, "learner": config.learner, "seed": seed, "run": str(folder)}
        scores = {} if self.error else stored.read_run(folder).scorecard or {}
        return scores | facts | {"status": self.status, "error": self.error}

    def describe(self) -> str:
        return f"{self.status}: {self.job.folder}" + (f"\n{self.error.rstrip()}" if self.error else "")


def sweep(
    configs: Sequence[Config],
    seeds: Sequence[int],
    out: Path,
    *,
    address: str | None = None,
    jobs: int | None = None,
) -> Iterator[Outcome]:
    """Train each config with each seed into `out`, going on from what is there. Yields each as it ends."""
    waiting = []
    for job in plan(configs, seeds, out):
        if stored.is_finished(job.folder):
            yield _verdict(job, "skipped")
        else:
            waiting.append(job)
    if not waiting:
        return
    needed = [config for config in configs if any(job.config is config for job in waiting)]
    if address is None:
        for config in needed:
            training.check(config)
    out.mkdir(parents=True, exist_ok=True)
    with sweep_ray.local_ray(jobs) if address is None else sweep_ray.cluster(address, needed):
        yield from _gather(waiting)


def plan(configs: Sequence[Config], seeds: Sequence[int], out: Path) -> list[Job]:
    """One job for each config and seed."""
    jobs: dict[Path, Job] = {}
    for seed in seeds:
        for config in configs:
            try:
                folder = training.run_folder(config, seed, out, resume=True)
            except HandzooError:  # Only runs with other settings, or damaged ones, have this name.
                folder = training.run_folder(config, seed, out)
            if jobs.setdefault(folder, Job(config, seed, folder)).config.record() != config.record():
                raise HandzooError(f"Two different configs would share {folder}. Give each its own name.")
    return list(jobs.values())


def _work(config: dict[str, Any], seed: int, files: Files) -> Iterator[Files | str]:
    """On a worker: yields the run's files whenever they have changed, and then its error if it had one."""
    with tempfile.TemporaryDirectory() as scratch, concurrent.futures.ThreadPoolExecutor(1) as thread:
        folder = Path(scratch, "run")
        unpack(files, folder)
        run = thread.submit(lambda: training.train(Config.check(config), seed, folder, resume=True))
        while not concurrent.futures.wait([run], SECONDS_BETWEEN_COPIES).done:
            if (latest := pack(folder)) != files and stored.SCORECARD not in latest:
                yield (files := latest)
        files = pack(folder)
    yield files
    if error := run.exception():
        yield str(error) if isinstance(error, HandzooError) else "".join(traceback.format_exception(error))


def _gather(jobs: list[Job]) -> Iterator[Outcome]:
    ray = require("ray", "ray")
    streams = {_submit(job): (job, 1) for job in jobs}
    with progress("sweep", len(jobs)) as bar:
        while streams:
            bar.update(done := len(jobs) - len(streams), f"{done} of {len(jobs)} runs")
            for stream in ray.wait(list(streams), timeout=1)[0]:
                job, attempt = streams.pop(stream)
                try:
                    outcome = _receive(job, ray.get(next(stream)))
                except ray.exceptions.RayError as error:
                    if attempt < ATTEMPTS:
                        streams[_submit(job)] = job, attempt + 1
                        continue
                    outcome = Outcome(job, "failed", f"Its worker was lost {ATTEMPTS} times. {error}")
                if outcome is None:
                    streams[stream] = job, attempt
                else:
                    yield outcome


def _submit(job: Job) -> Any:
    # Ray's own retries would start from the files first sent, and not from the latest checkpoint.
    task = require("ray", "ray").remote(max_retries=0, num_gpus=int(job.config.device != "cpu"))(_work)
    return task.remote(job.config.model_dump(), job.seed, pack(job.folder))


def _receive(job: Job, message: Files | str) -> Outcome | None:
    """The job's outcome, if this message from its worker settles it."""
    if isinstance(message, str):
        return Outcome(job, "failed", message)
    try:
        unpack(message, job.folder)
    except HandzooError as error:
        return Outcome(job, "failed", str(error))
    return _verdict(job, "finished") if stored.SCORECARD in message else None


def _verdict(job: Job, status: Literal["finished", "skipped"]) -> Outcome:
    try:
        stored.read_run(job.folder)
    except HandzooError as error:
        return Outcome(job, "failed", f"{error} Move that folder away to train it again.")
    return Outcome(job, status)
