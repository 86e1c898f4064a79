"""Sweeps in a pool of processes, with things going wrong on the way."""

import os
import signal
import subprocess

import pytest

from handzoo import configs
from handzoo.agents.stored import run_format
from handzoo.train import training
from tests.train.sweeps.driving import PATIENCE, logged, results, sweeping, wait_for_checkpoints

pytestmark = pytest.mark.slow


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
    assert "lost 3 times" in ended["own", 3]["error"]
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
