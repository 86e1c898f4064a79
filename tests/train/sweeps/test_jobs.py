"""How many runs start at once, and what becomes of a learner that leaves early."""

import json
import os
import sys
import threading

import pytest

from handzoo.agents.stored import run_format
from handzoo.cli.app import main
from handzoo.train.sweeps import on_this_machine
from handzoo.train.sweeps.jobs import Job, attempt
from tests.train.sweeps.test_folders import config


def leave(game, settings, seed, run):
    if settings["finish_first"]:
        run.finish("solved")
    sys.exit(settings["status"])


def leaver(status, finish_first=False):
    return config(learner=f"{__name__}:leave", settings={"status": status, "finish_first": finish_first})


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for name in on_this_machine.SLURM_GRANTS:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("status", [0, 3, "out of ideas"])
def test_a_learner_that_exits_has_failed_whatever_its_status(tmp_path, status):
    failure = attempt(Job(leaver(status), 0, tmp_path))
    assert f"sys.exit({status!r}) was called in {__file__}" in failure.message


def test_a_learner_may_exit_once_its_run_has_finished(tmp_path):
    assert attempt(Job(leaver(0, finish_first=True), 0, tmp_path, baselines=False)) is None
    assert run_format.is_finished(tmp_path)


@pytest.mark.parametrize(
    ("command", "source"),
    [
        (["sweep", "--seeds", "2"], "import sys; sys.exit()"),
        (["train"], "import sys; sys.exit()"),
        (["train"], "import sys\ndef learn(*given): sys.exit()"),
    ],
)
def test_no_command_ends_in_silence_when_a_learner_exits(tmp_path, monkeypatch, capsys, command, source):
    (tmp_path / "quitter.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main([*command, "chopsticks", "--learner", "quitter:learn"])
    sys.modules.pop("quitter", None)
    assert "quitter:learn did not finish: sys.exit()" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a CPU affinity to set.")
def test_the_cores_allowed_are_not_those_of_the_machine(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert on_this_machine.cores_allowed() == 1
    finally:
        os.sched_setaffinity(0, allowed)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert on_this_machine.cores_allowed() == 1


@pytest.mark.parametrize(("threads", "at_once"), [(1, 6), (2, 3), (4, 1), (8, 1)])
def test_the_runs_threads_fill_the_cores_and_no_more(tmp_path, monkeypatch, threads, at_once):
    together = threading.Barrier(at_once, timeout=60)
    supervisors = set()

    def wait_for_the_others(job, stopping):
        supervisors.add(threading.current_thread())
        together.wait()

    monkeypatch.setattr(on_this_machine, "cores_allowed", lambda: 6)
    monkeypatch.setattr(on_this_machine, "_attempt_in_worker", wait_for_the_others)
    jobs = [Job(config(threads=threads), seed, tmp_path) for seed in range(12)]
    assert len(list(on_this_machine.run_jobs(jobs))) == 12
    assert len(supervisors) == at_once


@pytest.mark.parametrize("command", [["train"], ["sweep", "--seeds", "1"]])
def test_a_precision_reaches_the_final_scorecard(tmp_path, monkeypatch, capsys, command):
    monkeypatch.setattr(on_this_machine, "run_jobs", lambda jobs, _: ((job, attempt(job)) for job in jobs))
    small = ["--learner", "tabular", "--set", "budget=50_000", "--set", "points=1", "--no-baselines"]
    with pytest.raises(SystemExit) as ended:
        main([*command, "chopsticks", *small, "--precision", "0.01", "--json", "--out", str(tmp_path)])
    assert not ended.value.code
    assert json.loads(capsys.readouterr().out)["precision"] == 0.01
