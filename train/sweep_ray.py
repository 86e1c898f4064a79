"""Starting Ray on this machine alone, or joining a cluster with the user's own code in hand."""

import contextlib
import logging
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from unittest import mock

from handzoo.agents.importing import import_callable, names_code
from handzoo.core.errors import HandzooError, require
from handzoo.train.config import Config

SECONDS_TO_CONNECT = 10
QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes started in this block listen on loopback, and contact nothing beyond it.

    Left alone, Ray listens on every interface. Its dashboard process also asks the clouds' metadata
    servers where it is, even with the dashboard and usage reports off, and no setting prevents that.
    """
    require("ray", "ray")
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # The setting, read on import.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


@contextlib.contextmanager
def local_ray(jobs: int | None) -> Iterator[None]:
    ray = require("ray", "ray")
    with loopback_only(), ray.init(address="local", num_cpus=jobs, include_dashboard=False, **QUIET):
        yield


@contextlib.contextmanager
def cluster(address: str, configs: Iterable[Config]) -> Iterator[None]:
    ray = require("ray", "ray")
    if address != "auto":
        _require_listener(address)
    with tempfile.TemporaryDirectory() as staged:
        for path in _own_files(configs):
            copy = shutil.copytree if path.is_dir() else shutil.copy
            Path(staged, path).parent.mkdir(parents=True, exist_ok=True)
            copy(path, Path(staged, path))
        try:
            connection = ray.init(address=address, runtime_env={"working_dir": staged}, **QUIET)
        except (ValueError, ConnectionError, ray.exceptions.RayError) as error:
            raise HandzooError(f"Cannot join a Ray cluster at {address}: {error}") from None
        with connection:
            yield


def _require_listener(address: str) -> None:
    """Ray itself would go on trying a mistyped address for many minutes."""
    host, _, port = address.rpartition(":")
    if "/" in host or not (host and port.isdecimal()):
        hint = " Ray Client cannot stream checkpoints, so run the sweep on a node." * ("://" in host)
        raise HandzooError(f"The address must be HOST:PORT or auto, not {address!r}.{hint}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), SECONDS_TO_CONNECT).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise HandzooError(f"Cannot join a Ray cluster at {address}: {error}.") from None


def _own_files(configs: Iterable[Config]) -> set[Path]:
    """What the configs need from the working folder: stored agents, and the user's modules."""
    here, paths = Path.cwd(), set()
    for name in {
        name for config in configs for name in (config.learner, config.opponent, config.reference) if name
    }:
        if names_code(name):
            import_callable(name)
        elif _is_stored(Path(name)) and not (Path(name).is_absolute() or ".." in Path(name).parts):
            paths.add(Path(name))
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if top != "handzoo":
            paths |= {path for path in (Path(top), Path(f"{top}.py")) if file.is_relative_to(here / path)}
    return paths


def _is_stored(agent: Path) -> bool:
    return (agent / "run.json").is_file() or (agent.suffix in (".onnx", ".safetensors") and agent.is_file())
