"""Sweeps in a pool of processes, with things going wrong on the way."""

import os
import signal
import subprocess
import time

import pytest

from handzoo import configs
from handzoo.agents.stored import run_format
from handzoo.train import training
from tests.train.sweeps.driving import PATIENCE, logged, results, sweeping, wait_for_checkpoints

pytestmark = pytest.mark.slow

# Python runs this as it starts, long before a worker could set a signal handler.
SLOW_TO_START = """
import pathlib, sys, time
if "--multiprocessing-fork" in sys.orig_argv:
    pathlib.Path("starting").touch()
    time.sleep(1000)
"""


@pytest.fixture(autouse=True)
def without_ray(project, monkeypatch):
    (project / "hidden").mkdir()
    (project / "hidden" / "ray.py").write_text("raise ModuleNotFoundError(name='ray')")
    monkeypatch.setenv("PYTHONPATH", str(project / "hidden"), prepend=os.pathsep)


def test_a_sweep_gives_the_weights_that_train_does_and_then_skips_the_run(project):
    arguments = ("table.toml", "--seeds", "1", "--first-seed", "1", "--no-baselines")
    with sweeping(project, *arguments) as driver:
        ended = results(driver)["table", 1]
    assert (driver.returncode, ended["status"], ended["baselines"]) == (0, "finished", {})
    alone = training.train(configs.load(project / "table.toml"), 1, project / "alone").folder
    assert (
        len({(folder / run_format.WEIGHTS).read_bytes() for folder in (alone, project / ended["run"])}) == 1
    )
    with sweeping(project, *arguments) as driver:
        assert results(driver) == {("table", 1): ended | {"status": "skipped"}}


def test_a_run_that_raises_or_dies_does_not_stop_the_others(project):
    (project / "gate").touch()
    with sweeping(project, "own.toml", "--seeds", "4", "--first-seed", "1", "--jobs", "2") as driver:
        ended = results(driver)
    assert driver.returncode == 1
    assert [ended["own", seed]["status"] for seed in (1, 2, 3, 4)] == [
        "finished",
        "failed",
        "failed",
        "finished",
    ]
    assert "ZeroDivisionError: seed 2 always fails" in ended["own", 2]["error"]
    assert "lost 3 times. The last one exited with status 1" in ended["own", 3]["error"]
    assert logged(project, ended["own", 4], "resumed_from") == [5]


@pytest.mark.parametrize("how", ["kill", "Ctrl-C"])
def test_a_stopped_driver_takes_its_workers_along_and_the_same_command_goes_on(project, how):
    arguments = ("own.toml", "--seeds", "2", "--jobs", "1")
    with sweeping(project, *arguments, stderr=subprocess.PIPE) as driver:
        wait_for_checkpoints(driver, project, 1)
        if how == "kill":
            driver.kill()
        else:
            os.killpg(driver.pid, signal.SIGINT)  # As a terminal does.
        _, said = driver.communicate(timeout=PATIENCE)  # The workers hold this pipe open while they live.
    assert "Traceback" not in said
    if how == "Ctrl-C":
        assert (driver.returncode, "The same command goes on" in said) == (130, True)
    assert len(run_format.find_runs(project)) == 1
    (project / "gate").touch()
    with sweeping(project, *arguments) as driver:
        ended = results(driver)
    assert driver.returncode == 0
    assert [logged(project, ended["own", seed], "resumed_from") for seed in (0, 1)] == [[10], []]


def test_no_way_of_leaving_ends_or_hangs_the_sweep(project):
    (project / "gate").touch()
    with sweeping(project, "own.toml", "--seeds", "3", "--first-seed", "10", "--no-baselines") as driver:
        ended = results(driver)
    assert driver.returncode == 1
    assert [ended["own", seed]["status"] for seed in (10, 11, 12)] == ["failed", "failed", "finished"]
    assert "sys.exit() was called in" in ended["own", 10]["error"]
    assert "KeyboardInterrupt" in ended["own", 11]["error"]
    assert logged(project, ended["own", 12], "resumed_from") == [5]


def test_a_full_disk_stops_the_sweep_with_one_message_and_the_same_command_goes_on(project):
    arguments = ("own.toml", "--first-seed", "20", "--jobs", "1", "--no-baselines")
    with sweeping(project, *arguments, "--seeds", "3", stderr=subprocess.PIPE) as driver:
        printed, said = driver.communicate(timeout=PATIENCE)
    assert (driver.returncode, printed) == (2, "")
    assert "Traceback" not in said
    assert "The sweep stopped: No space left on device" in said
    assert len(list((project / "runs").iterdir())) == 1
    (project / "gate").touch()
    with sweeping(project, *arguments, "--seeds", "1") as driver:
        assert logged(project, results(driver)["own", 20], "resumed_from") == [5]


def test_ctrl_c_while_a_worker_starts_is_one_message(project):
    (project / "hidden" / "sitecustomize.py").write_text(SLOW_TO_START)
    with sweeping(project, "own.toml", "--seeds", "3", "--jobs", "1", stderr=subprocess.PIPE) as driver:
        while not (project / "starting").exists():
            assert driver.poll() is None
            time.sleep(0.05)
        os.killpg(driver.pid, signal.SIGINT)
        _, said = driver.communicate(timeout=PATIENCE)
    assert driver.returncode == 130
    assert said.strip() == "Stopped. The same command goes on from the last checkpoints."
    assert not run_format.find_runs(project)
