"""Sweeps on a real Ray, on loopback, with things going wrong on the way."""

import contextlib
import ipaddress
import secrets
import subprocess
import tempfile

import pytest

from handzoo.agents.stored import run_format
from handzoo.train.sweep_ray import local_ray, loopback_only
from tests.train.sweeps.driving import PATIENCE, logged, results, sweeping, wait_for_checkpoints

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))


def test_a_local_ray_listens_on_loopback_alone_and_has_no_dashboard():
    import ray  # noqa: I001 (Ray brings psutil, and puts it on the path.)
    import psutil

    before = set(psutil.Process().net_connections())
    with local_ray(1):
        assert ray.get(ray.remote(lambda: 7).remote()) == 7
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = {socket for process in family for socket in process.net_connections()} - before
        assert sum(socket.status == "LISTEN" for socket in sockets) >= 3
        for socket in sockets:
            assert ipaddress.ip_address(socket.laddr.ip.removeprefix("::ffff:")).is_loopback
        assert not any(part.endswith("dashboard.py") for process in family for part in process.cmdline())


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

        on_a_gpu = ("own.toml", "--seeds", "1", "--set", "device=cuda:1", "--address", cluster.address)
        with sweeping(project, *on_a_gpu, stderr=subprocess.PIPE) as driver:
            assert "has no GPU" in driver.communicate(timeout=PATIENCE)[1]
        cluster.add_node(num_gpus=1)  # Ray takes this on trust, and the learner never touches it.
        with sweeping(project, *on_a_gpu, "--no-baselines") as driver:
            there = results(driver)["own", 0]
    assert (logged(project, there, "is_any_gpu"), there["baselines"]) == ([1], {})
    assert run_format.read_run(project / there["run"]).config["device"] == "cuda:1"
    assert [ended["own", seed]["status"] for seed in range(3)] == ["finished", "finished", "failed"]
    stayed, moved = sorted((logged(project, ended["own", seed], "node") for seed in range(2)), key=len)
    assert moved == [int(doomed.node_id[:8], 16), *stayed]
    assert logged(project, ended["own", 0], "was_sent") == [1]
    assert not list(project.glob(f"runs/*/{run_format.CHECKPOINT}"))
