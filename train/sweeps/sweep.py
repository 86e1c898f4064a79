"""Planning a sweep, and telling how each of its runs ended."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.core.progress import progress
from handzoo.train import training
from handzoo.train.config import Config
from handzoo.train.runs.run import scoring_options
from handzoo.train.sweeps import on_ray
from handzoo.train.sweeps.jobs import Job, run_jobs


@dataclasses.dataclass(frozen=True)
class Outcome:
    job: Job
    status: Literal["finished", "skipped", "failed"]
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        config, seed, folder, *_ = self.job
        facts = {
            "name": config.name,
            "learner": config.learner,
            "algorithm": config.algorithm,
            "seed": seed,
            "run": str(folder),
        }
        scores = {} if self.error else run_format.read_run(folder).scorecard or {}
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
    effort: float = 1.0,
    baselines: bool = True,
) -> Iterator[Outcome]:
    """Train each config with each seed into `out`, going on from what is there. Yields each as it ends."""
    waiting, scoring = [], scoring_options(effort, baselines)
    for job in plan(configs, seeds, out):
        if run_format.is_finished(job.folder):
            yield _verdict(job, "skipped")
        else:
            waiting.append(job._replace(**scoring))
    if not waiting:
        return
    for config in configs:
        if address is None and any(job.config is config for job in waiting):
            training.check(config)
    ended = run_jobs(waiting, jobs) if address is None else on_ray.run_jobs(waiting, address)
    with progress("sweep", len(waiting)) as bar, contextlib.closing(ended):
        for done, (job, error) in enumerate(ended, 1):
            yield Outcome(job, "failed", error) if error else _verdict(job, "finished")
            bar.update(done, f"{done} of {len(waiting)} runs")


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


def _verdict(job: Job, status: Literal["finished", "skipped"]) -> Outcome:
    try:
        run_format.read_run(job.folder)
    except HandzooError as error:
        return Outcome(job, "failed", f"{error} Move that folder away to train it again.")
    return Outcome(job, status)
