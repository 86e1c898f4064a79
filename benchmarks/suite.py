"""Makes the published results of suite v1, and adds them to the data that ships.

    python benchmarks/suite.py TASK LEARNER... [--set KEY=VALUE] [--effort X]
    python docs/results.py

With `--set budget=N` alone, the runs are published at that budget, for reports and `published:LEARNER`.
Each run is recorded with this checkout's commit, and the `handzoo train` command that gives the same run.
A run that the data already has is skipped, so this can be stopped and started again.
"""

import argparse
import json
import shlex
import subprocess
from pathlib import Path

import threadpoolctl

from handzoo import configs
from handzoo.evaluation.report import published
from handzoo.train import training
from handzoo.train.runs.folders import run_folder

SEEDS = range(100, 105)
ROOT = Path(__file__).resolve().parents[1]


def commit():
    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=ROOT, check=True, capture_output=True, text=True
        ).stdout

    if git("diff", "--name-only", "HEAD", "--", f":!*/{published.DATA.name}"):
        raise SystemExit("Commit your changes first, so that the data names the code that made it.")
    return git("rev-parse", "--short", "HEAD").strip()


def publish(task, learner, seed, options):
    config = configs.load(task, learner, options.set)
    version = commit()
    if any((line["config"], line["seed"]) == (config.record(), seed) for line in published.lines()):
        return
    options.out.mkdir(parents=True, exist_ok=True)
    run = training.train(config, seed, run_folder(config, seed, options.out), effort=options.effort)
    changes = [f"--effort={options.effort:g}", *(f"--set={line}" for line in options.set)]
    command = shlex.join(["handzoo", "train", task, "--learner", learner, "--seed", str(seed), *changes])
    with published.DATA.open("a", encoding="utf-8") as data:
        data.write(json.dumps(published.line_of(run, version, command), separators=(",", ":")) + "\n")
    print(command, run.scorecard["exploitability"], flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("task")
    parser.add_argument("learners", nargs="+")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    given = parser.parse_args()
    threadpoolctl.threadpool_limits(1)
    for name in given.learners:
        for number in SEEDS:
            publish(given.task, name, number, given)
