"""Makes the published results of suite v1, and puts them in the data that ships.

    python benchmarks/suite.py [TASK...] [--learner NAME...]
    python docs/results.py

A result is five runs of one config. It replaces the one in the data once all five have finished, and its
first seed's agent becomes `published:LEARNER`. A result that is up to date is skipped, and runs resume, so
this can be stopped and started again. Several copies can work on different tasks.
"""

import argparse
import json
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import filelock
import threadpoolctl

import handzoo
from handzoo import configs
from handzoo.agents.published import ship
from handzoo.configs.suite import Task
from handzoo.core.files import write_atomically
from handzoo.evaluation.report import published
from handzoo.train import training
from handzoo.train.runs.folders import run_folder

ROOT = Path(__file__).resolve().parents[1]
SEEDS = range(100, 105)
ON_EVERY_TASK = ("mmd", "ppo")
FAMILIES = (*ON_EVERY_TASK, "rnad", "psro", "nfsp", "escher", "central_mmd")
WITH_EVERY_FAMILY = ("v1_hit_me_one_hit", "v1_hit_me_two_hits", "v1_hit_me")
ALSO_AT_A_TENTH = ("v1_hit_me_one_hit", "v1_hit_me")
# In place of the task's precision, which would take hours for a mixture of greedy policies.
EFFORTS = {("v1_hit_me", "psro"): 2.0}


class Result(NamedTuple):
    """One row of the published tables."""

    task: Task
    learner: str
    overrides: tuple[str, ...] = ()

    @property
    def effort(self):
        return EFFORTS.get((self.task.name, self.learner))

    def command(self, seed):
        changes = [f"--set={line}" for line in self.overrides]
        words = ["handzoo", "train", self.task.name, "--learner", self.learner, "--seed", str(seed)]
        scoring = [f"--effort={self.effort:g}"] if self.effort else []
        return shlex.join([*words, *changes, *scoring])

    def config(self):
        return configs.load(self.task.name, self.learner, self.overrides)

    def lines_in(self, data):
        """Its runs in the data, whichever settings the config had then."""
        keys = {line.partition("=")[0] for line in self.overrides}
        wanted = (self.task.name, self.learner, self.config().budget, keys)
        return [
            line
            for line in data
            if (line["name"], line["learner"], line["budget"], published.changed_keys(line)) == wanted
        ]

    def is_up_to_date(self):
        wanted = [(self.config().record(), self.command(seed)) for seed in SEEDS]
        lines = self.lines_in(published.lines())
        return [(line["config"], line["command"]) for line in lines] == wanted


def planned():
    tasks = handzoo.suite()
    for task in tasks:
        for learner in FAMILIES if task.name in WITH_EVERY_FAMILY else ON_EVERY_TASK:
            yield Result(task, learner)
            if task.name in ALSO_AT_A_TENTH:
                yield Result(task, learner, (f"budget={task.budget // 10:_}",))
    yield Result(tasks[0], "mmd", ("mmd.optimizer=adam",))


def commit():
    """That of this checkout, whose code must be as it was committed."""

    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=ROOT, check=True, capture_output=True, text=True
        ).stdout

    if git("diff", "--name-only", "HEAD", "--", "*.py", "*.toml"):
        raise SystemExit("Commit your changes first, so that the data names the code that made it.")
    return git("rev-parse", "--short", "HEAD").strip()


def publish(result, out):
    # A folder for each commit, so that no run is made by two versions of the code.
    folder = out.joinpath(commit(), *result.overrides)
    config = result.config()
    runs = [
        training.train(
            config, seed, run_folder(config, seed, folder, resume=True), resume=True, effort=result.effort
        )
        for seed in SEEDS
    ]
    fresh = [published.line_of(run, commit(), result.command(run.seed)) for run in runs]
    with filelock.FileLock(out / "published.lock"):
        data = published.lines()
        replaced = result.lines_in(data)
        lines = [line for line in data if line not in replaced] + fresh
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        write_atomically(published.DATA, text.encode())
    if not result.overrides:
        ship(runs[0])
    print(result.command(SEEDS[0]), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tasks", nargs="*", help="by default, all")
    parser.add_argument("--learner", nargs="+", default=FAMILIES)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    given = parser.parse_args()
    threadpoolctl.threadpool_limits(1)
    for each in planned():
        is_wanted = each.learner in given.learner and each.task.name in (given.tasks or [each.task.name])
        if is_wanted and not each.is_up_to_date():
            publish(each, given.out)
