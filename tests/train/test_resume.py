"""However a run is stopped, it goes on to the same weights, curve and score."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest

from handzoo import HandzooError
from handzoo.agents.stored import run_format
from handzoo.core.files import PARTIAL
from handzoo.train.runs.run import Run
from handzoo.train.training import run_folder, train
from tests.train.small import LEARNERS, outcome, small_config, small_lines, with_rivals

DISK_FULL = OSError(errno.ENOSPC, "No space left on device")
# Whole runs are slow. That each network resumes from its checkpoint is a quick test in test_learners.py.
TABULAR_QUICKLY = [
    pytest.param(name, marks=() if name == "tabular" else pytest.mark.slow) for name in LEARNERS
]


def stop_at_call(monkeypatch, owner, name, number, error):
    real, calls = getattr(owner, name), []

    def failing(*arguments, **options):
        calls.append(None)
        if len(calls) == number:
            raise error
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, failing)
    return calls


@pytest.mark.parametrize("learner", TABULAR_QUICKLY)
def test_the_seed_alone_decides_the_weights(tmp_path, learner):
    first, again, other = (
        outcome(train(small_config(learner), seed, tmp_path / str(index)).folder)
        for index, seed in enumerate([3, 3, 4])
    )
    assert first == again
    assert first[0] != other[0]


@pytest.mark.parametrize("learner", TABULAR_QUICKLY)
@pytest.mark.parametrize(
    "owner, name, number, error", [(Run, "log", 17, KeyboardInterrupt()), (os, "fsync", 9, DISK_FULL)]
)
def test_ctrl_c_or_a_full_disk_loses_nothing(tmp_path, monkeypatch, learner, owner, name, number, error):
    config, folder = small_config(learner, with_rivals(learner, "pool")), tmp_path / "stopped"
    logs = stop_at_call(monkeypatch, Run, "log", 0, None)
    unbroken, whole = outcome(train(config, 0, tmp_path / "unbroken").folder), len(logs)
    stop_at_call(monkeypatch, owner, name, number, error)
    with pytest.raises(type(error)):
        train(config, 0, folder)
    assert (folder / run_format.CHECKPOINT).exists()
    logs.clear()
    assert outcome(train(config, 0, folder, resume=True).folder) == unbroken
    assert len(logs) < whole
    assert not (folder / run_format.CHECKPOINT).exists()


@pytest.mark.slow
def test_every_write_may_be_the_one_that_fails(tmp_path, monkeypatch):
    config = small_config("tabular", "points=2", "budget=600")
    with monkeypatch.context() as patch:
        writes = stop_at_call(patch, os, "fsync", 0, None)
        unbroken = outcome(train(config, 0, tmp_path / "unbroken").folder)
    assert len(writes) > 6
    for number in range(1, len(writes) + 1):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            stop_at_call(patch, os, "fsync", number, DISK_FULL)
            train(config, 0, tmp_path / str(number))
        assert outcome(train(config, 0, tmp_path / str(number), resume=True).folder) == unbroken


def test_what_a_kill_leaves_half_written_is_ignored(tmp_path, monkeypatch):
    config, folder = small_config("tabular"), tmp_path / "stopped"
    unbroken = outcome(train(config, 0, tmp_path / "unbroken").folder)
    folder.mkdir()
    (folder / PARTIAL.replace("*", "record")).write_text('{"form')
    stop_at_call(monkeypatch, Run, "checkpoint", 3, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        train(config, 0, folder, resume=True)
    (folder / PARTIAL.replace("*", "checkpoint")).write_bytes(b"torn")
    with (folder / run_format.CURVE).open("a") as curve:
        curve.write("2999,0.1,exploi")
    assert run_format.read_run(folder).curve[-1].decisions < 2999
    assert outcome(train(config, 0, folder, resume=True).folder) == unbroken
    assert not list(folder.glob(PARTIAL))


def test_a_damaged_checkpoint_is_reported(tmp_path, monkeypatch):
    config = small_config("tabular")
    stop_at_call(monkeypatch, Run, "checkpoint", 2, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        train(config, 0, tmp_path)
    (tmp_path / run_format.CHECKPOINT).write_bytes(
        (tmp_path / run_format.CHECKPOINT).read_bytes()[:-1] + b"\xff"
    )
    with pytest.raises(HandzooError, match=r"damaged.*Delete that file"):
        train(config, 0, tmp_path, resume=True)
    (tmp_path / run_format.CHECKPOINT).unlink()
    assert train(config, 0, tmp_path, resume=True).scorecard


def test_a_run_never_overwrites_another(tmp_path):
    config, changed = small_config("tabular"), small_config("tabular", "tabular.discount=0.5")
    first = train(config, 0, run_folder(config, 0, tmp_path)).folder
    before = outcome(first)
    second = train(changed, 0, run_folder(changed, 0, tmp_path)).folder
    assert (first.name, second.name) == ("chopsticks-tabular-seed0", "chopsticks-tabular-seed0-2")
    assert [run_folder(one, 0, tmp_path, resume=True) for one in (config, changed)] == [first, second]
    with pytest.raises(HandzooError, match="not empty"):
        train(config, 0, first)
    with pytest.raises(HandzooError, match=r"tabular\.discount = 0\.96, not 0\.5"):
        train(changed, 0, first, resume=True)
    with pytest.raises(HandzooError, match="seed = 0, not 1"):
        train(config, 1, first, resume=True)
    with pytest.raises(HandzooError, match="budget = 3000, not 4000"):
        run_folder(small_config("tabular", "budget=4000"), 0, tmp_path, resume=True)
    assert outcome(first) == before


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    assert run_folder(small_config("tabular", "name=../../up"), 0, tmp_path).parent == tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner, stop", [*((learner, signal.SIGKILL) for learner in LEARNERS), ("tabular", signal.SIGINT)]
)
def test_a_real_signal_loses_nothing(tmp_path, learner, stop):
    more = ["budget=30000", "points=40"]
    config = small_config(learner, *more)
    unbroken = outcome(train(config, 0, tmp_path / "unbroken").folder)
    command = [
        sys.executable,
        "-m",
        "handzoo",
        "train",
        "chopsticks",
        "--learner",
        learner,
        "--out",
        tmp_path,
    ]
    command += [f"--set={line}" for line in small_lines(learner, *more)]
    folder = run_folder(config, 0, tmp_path, resume=True)

    def hear_interrupts():  # A shell's background jobs inherit a deaf ear.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_interrupts) as process:
        while not (folder / run_format.CHECKPOINT).exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    assert not run_format.is_finished(folder)
    subprocess.run([*command, "--resume"], check=True, capture_output=True)
    assert outcome(folder) == unbroken
