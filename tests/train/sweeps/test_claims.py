"""A run's folder on a disk that has no `flock`, shared by two nodes."""

import contextlib
import errno
import fcntl
import os
import signal
import subprocess
import sys

import pytest

from handzoo.core.errors import HandzooError
from handzoo.train.runs import claims
from handzoo.train.runs.run import Run

LEASE_SECONDS = 2.0

# Checkpoints, and then logs once more when it is given a line.
ON_ANOTHER_NODE = f"""
import errno, fcntl, socket, sys

def flock(*given):
    raise OSError(errno.ENOSYS, "Function not implemented")

fcntl.flock = flock
socket.gethostname = lambda: "another-node"

from handzoo.train.runs import claims
from handzoo.train.runs.run import Run

claims.LEASE_SECONDS = {LEASE_SECONDS}
with Run(sys.argv[1], "chopsticks") as run:
    run.checkpoint(10, {{"weights": [1.0]}})
    print("training", flush=True)
    input()
    run.checkpoint(99, {{"weights": [9.0]}})
"""


def without_flock(monkeypatch, number=errno.ENOSYS):
    def flock(*given):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(claims, "LEASE_SECONDS", LEASE_SECONDS)


@contextlib.contextmanager
def training_elsewhere(folder):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", ON_ANOTHER_NODE, folder], text=True, **pipes) as job:
        try:
            assert job.stdout.readline() == "training\n"
            yield job
        finally:
            job.kill()


@pytest.mark.parametrize("number", claims.NO_FLOCK)
def test_a_run_is_written_and_resumed_without_flock(tmp_path, monkeypatch, number):
    without_flock(monkeypatch, number)
    with Run(tmp_path, "chopsticks") as run:
        run.checkpoint(10, {"weights": [1.0]})
    with Run(tmp_path, "chopsticks", resume=True) as run:
        assert run.restore().decisions == 10


@pytest.mark.slow
def test_a_live_job_keeps_its_folder_and_a_requeued_one_gets_it_back(tmp_path, monkeypatch):
    without_flock(monkeypatch)
    with training_elsewhere(tmp_path), pytest.raises(HandzooError, match="being trained right now"):
        Run(tmp_path, "chopsticks", resume=True)
    assert "another-node" in (tmp_path / claims.LEASE).read_text()
    with Run(tmp_path, "chopsticks", resume=True) as run:
        assert run.restore().decisions == 10


@pytest.mark.slow
def test_a_job_that_wakes_after_losing_its_folder_writes_nothing(tmp_path, monkeypatch):
    without_flock(monkeypatch)
    with training_elsewhere(tmp_path) as job:
        job.send_signal(signal.SIGSTOP)
        with Run(tmp_path, "chopsticks", resume=True) as run:
            job.send_signal(signal.SIGCONT)
            _, said = job.communicate("go on\n")
            assert "HandzooError" in said
            assert run.restore().decisions == 10
            run.checkpoint(20, {"weights": [2.0]})
