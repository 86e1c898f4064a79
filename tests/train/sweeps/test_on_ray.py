"""Sweeps on a real Ray, on loopback, with things going wrong on the way."""

import contextlib
import ipaddress
import secrets
import subprocess
import tempfile

import pytest

from handzoo.agents.stored import run_format
from tests.train.sweeps.driving import PATIENCE, logged, results, sweeping, wait_for_checkpoints

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(monkeypatch):
    """A head node that listens on loopback, and contacts nothing beyond it.

    Left alone, Ray listens on every interface. Its dashboard process also asks the clouds' metadata servers
    where it is, even with the dashboard and usage reports off, so that process is never started.
    """
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On Linux too, this means loopback.
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)  # It is read on import.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda node, **settings: None)
    from ray.cluster_utils import Cluster

    with tempfile.TemporaryDirectory() as scratch:  # pytest's paths are too long for Ray's sockets.
        monkeypatch.setenv("RAY_TMPDIR", scratch)  # Ray notes there which cluster "auto" means.
        started = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
        yield started
        started.shutdown()


def assert_all_on_loopback():
    import psutil  # Ray brings it, and puts it on the path.

    family = psutil.Process().children(recursive=True)
    sockets = []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            sockets += process.net_connections()
            assert not any(part.endswith("dashboard.py") for part in process.cmdline())
    assert sum(socket.status == "LISTEN" for socket in sockets) >= 3
    for socket in sockets:
        assert ipaddress.ip_address(socket.laddr.ip.removeprefix("::ffff:")).is_loopback


def test_a_run_moves_to_the_other_node_when_its_own_is_killed(project, cluster):
    doomed = cluster.add_node()
    with sweeping(project, "own.toml", "--seeds", "3", "--address", cluster.address) as driver:
        wait_for_checkpoints(driver, project, 2)
        assert_all_on_loopback()
        cluster.remove_node(doomed, allow_graceful=False)
        (project / "gate").touch()
        ended = results(driver)

    # No node has four cores, which must not leave the run waiting for one.
    arguments = ("own.toml", "--seeds", "1", "--set", "threads=4", "--address", cluster.address)
    with sweeping(project, *arguments, "--set", "device=cuda:1", stderr=subprocess.PIPE) as driver:
        assert "has no GPU" in driver.communicate(timeout=PATIENCE)[1]
    cluster.add_node(num_gpus=1)  # Ray takes this on trust, and the learner never touches it.
    with sweeping(project, *arguments, "--set", "device=cuda:1", "--no-baselines") as driver:
        there = results(driver)["own", 0]
    assert (logged(project, there, "is_any_gpu"), there["baselines"]) == ([1], {})
    assert run_format.read_run(project / there["run"]).config["device"] == "cuda:1"
    assert [ended["own", seed]["status"] for seed in range(3)] == ["finished", "finished", "failed"]
    stayed, moved = sorted((logged(project, ended["own", seed], "node") for seed in range(2)), key=len)
    assert moved == [int(doomed.node_id[:8], 16), *stayed]
    assert logged(project, ended["own", 0], "was_sent") == [1]
    unstorable, stored = (project / ended["own", seed]["run"] for seed in range(2))
    assert (unstorable / run_format.CHECKPOINT).exists()
    assert (stored / run_format.WEIGHTS).exists()
    assert not (stored / run_format.CHECKPOINT).exists()
