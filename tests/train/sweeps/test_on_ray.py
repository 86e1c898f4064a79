"""Sweeps on a real Ray, on loopback, with things going wrong on the way."""

import contextlib
import ipaddress
import json
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from handzoo import configs
from handzoo.agents import run_format
from handzoo.train import training
from handzoo.train.sweep_ray import loopback_only

pytestmark = pytest.mark.slow

PATIENCE = 240

# The seed decides its fate. The gate is the test's way to hold a run until something has been killed.
LEARNER = """
import os
import time

import ray

from own_helper import play_anything

def learn(game, settings, seed, run):
    if seed == 2:
        raise ZeroDivisionError("seed 2 always fails")
    if seed == 3:
        os._exit(1)
    node = int(ray.get_runtime_context().get_node_id()[:8], 16)
    if checkpoint := run.restore():
        run.log(20, resumed_from=checkpoint.decisions, node=node)
    else:
        run.log(10, node=node, was_sent=os.path.dirname(__file__) != os.path.dirname(settings["gate"]))
        run.checkpoint(10, {"weights": [1.0]})
        while not os.path.exists(settings["gate"]):
            time.sleep(0.1)
    return play_anything
"""
HELPER = "def play_anything(observations, masks):\n    return masks / masks.sum(axis=1, keepdims=True)\n"


@pytest.fixture
def project(tmp_path, monkeypatch) -> Path:
    """A user's folder, with a learner of their own in two files."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    (tmp_path / "own_learner.py").write_text(LEARNER)
    (tmp_path / "own_helper.py").write_text(HELPER)
    own = f"learner = 'own_learner:learn'\nbudget = 100\n[settings]\ngate = '{tmp_path / 'gate'}'"
    (tmp_path / "own.toml").write_text(f"game = 'chopsticks'\n{own}")
    (tmp_path / "table.toml").write_text("game = 'chopsticks'\nlearner = 'tabular'\nbudget = 80_000")
    return tmp_path


@contextlib.contextmanager
def sweeping(project: Path, *arguments: str):
    command = [Path(sys.executable).with_name("handzoo"), "sweep", "--json", *arguments]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as driver:
        try:
            yield driver
        finally:
            driver.kill()


def results(driver) -> dict[tuple[str, int], dict]:
    lines = map(json.loads, driver.communicate(timeout=PATIENCE)[0].splitlines())
    return {(line["name"], line["seed"]): line for line in lines}


def wait_for_checkpoints(driver, project: Path, count: int) -> None:
    deadline = time.monotonic() + PATIENCE
    while len(list(project.glob(f"runs/own-*/{run_format.CHECKPOINT}"))) < count:
        assert driver.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.2)


def logged(project: Path, result: dict, metric: str) -> list[float]:
    return [point.value for point in run_format.read_curve(project / result["run"]) if point.metric == metric]


def test_a_local_sweep_listens_on_loopback_and_survives_its_driver_and_its_failures(project):
    import ray  # noqa: F401, I001 (Ray brings psutil, and puts it on the path.)
    import psutil

    with sweeping(project, "own.toml", "--seeds", "1", "--jobs", "1") as driver:
        wait_for_checkpoints(driver, project, 1)
        family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
        sockets = [socket for process in family for socket in process.net_connections()]
        assert sum(socket.status == "LISTEN" for socket in sockets) >= 3
        for socket in sockets:
            assert ipaddress.ip_address(socket.laddr.ip.removeprefix("::ffff:")).is_loopback
        assert not any(part.endswith("dashboard.py") for process in family for part in process.cmdline())
    (project / "gate").touch()

    with sweeping(project, "own.toml", "table.toml", "--seeds", "4", "--jobs", "1") as driver:
        ended = results(driver)
        assert driver.returncode == 1
    assert len(ended) == 8
    assert {run for run, result in ended.items() if result["status"] != "finished"} == {
        ("own", 2),
        ("own", 3),
    }
    assert "ZeroDivisionError: seed 2 always fails" in ended["own", 2]["error"]
    assert "lost 3 times" in ended["own", 3]["error"]
    assert logged(project, ended["own", 0], "resumed_from") == [10]
    assert ended["own", 0]["exploitability"]["lower"] > 0.5

    alone = training.train(configs.load(project / "table.toml"), 1, project / "alone")
    swept = project / ended["table", 1]["run"]
    assert (swept / run_format.WEIGHTS).read_bytes() == (alone.folder / run_format.WEIGHTS).read_bytes()

    with sweeping(project, "own.toml", "table.toml", "--seeds", "2") as driver:
        again = results(driver)
        assert driver.returncode == 0
    assert again == {run: result | {"status": "skipped"} for run, result in ended.items() if run[1] < 2}


def test_a_run_moves_to_the_other_node_when_its_own_is_killed(project):
    from ray.cluster_utils import Cluster

    with loopback_only(), tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        cluster = Cluster(
            initialize_head=True, head_node_args={"include_dashboard": False, "temp_dir": scratch}
        )
        stack.callback(cluster.shutdown)
        doomed = cluster.add_node()
        with sweeping(project, "own.toml", "--seeds", "3", "--address", cluster.address) as driver:
            wait_for_checkpoints(driver, project, 2)
            cluster.remove_node(doomed, allow_graceful=False)
            (project / "gate").touch()
            ended = results(driver)
    assert [ended["own", seed]["status"] for seed in range(3)] == ["finished", "finished", "failed"]
    stayed, moved = sorted((logged(project, ended["own", seed], "node") for seed in range(2)), key=len)
    assert moved == [int(doomed.node_id[:8], 16), *stayed]
    assert logged(project, ended["own", 0], "was_sent") == [1]
    assert not list(project.glob(f"runs/*/{run_format.CHECKPOINT}"))
