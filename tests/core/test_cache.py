import errno
import os
import subprocess
import sys

import numpy as np
import pytest

import handzoo
from handzoo.core import cache

GAME = handzoo.game("chopsticks")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDZOO_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_temporary", [])
    return tmp_path / "solutions"


def fetch(calls, game=GAME, sources=()):
    def compute():
        calls.append(game)
        return cache.Cached(
            {"table": np.arange(600).reshape(20, 30).T, "none": np.zeros((0, 2))}, {"v": (1, 2)}
        )

    entry = cache.cached("test", game, sources, compute)
    assert entry.tensors["table"][1, 2] == 61
    assert entry.facts == {"v": [1, 2]}


def test_the_key_holds_the_flags_and_the_source():
    calls = []
    for _ in range(2):
        fetch(calls)
        fetch(calls, handzoo.game("chopsticks", zombies=True))
        fetch(calls, sources=["handzoo.core.mlp"])
        assert len(calls) == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:-1] + b"\x01",
        lambda data: data.replace(b"[1, 2]", b"[1, 3]"),
        lambda data: data.replace(b"I64", b"F64"),
        lambda data: data.replace(b"[30,20]", b"[20,30]"),
        lambda data: b"\x80\x04 not a table",
    ],
)
def test_a_damaged_file_is_noticed_and_replaced(folder, damage):
    calls = []
    fetch(calls)
    (path,) = folder.glob("*.safetensors")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match="damaged"):
        fetch(calls)
    fetch(calls)
    assert len(calls) == 2


def test_a_full_disk_costs_only_the_copy(folder, monkeypatch):
    def fail(file):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    fetch([])
    assert {path.suffix for path in folder.iterdir()} <= {".lock"}


def test_a_folder_that_cannot_be_made_gives_way_to_a_temporary_one(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HANDZOO_CACHE", str(tmp_path / "file" / "cache"))
    calls = []
    fetch(calls)
    fetch(calls)
    assert len(calls) == 1


def test_a_disk_without_locks_never_waits_on_a_killed_jobs_marker(folder, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    calls = []
    fetch(calls)
    (path,) = folder.glob("*.safetensors")
    path.unlink()
    path.with_suffix(".lock").write_text("1\nanother-node\n")
    monkeypatch.setattr("fcntl.flock", fail)
    fetch(calls)
    assert len(calls) == 2


def test_a_result_under_anothers_name_is_not_believed(folder):
    calls = []
    fetch(calls)
    (path,) = folder.glob("*.safetensors")
    fetch(calls, other := handzoo.game("hit_me"))
    (others,) = set(folder.glob("*.safetensors")) - {path}
    path.replace(others)
    with pytest.warns(UserWarning, match="damaged"):
        fetch(calls, other)
    assert len(calls) == 3


def test_a_source_that_cannot_be_found_is_an_error():
    with pytest.raises(ModuleNotFoundError, match=r"handzoo\.envs\.renamed"):
        fetch([], sources=["handzoo.envs.renamed"])


RACE = """
import pathlib, sys, time
import handzoo
from handzoo.core.cache import Cached, cached

here, name = pathlib.Path(sys.argv[1]), sys.argv[2]

def compute():
    while len(list(here.glob("*.ready"))) < 2:
        time.sleep(0.05)
    time.sleep(0.3)
    return Cached({}, {"by": name})

game = handzoo.game("chopsticks")
(here / f"{name}.ready").touch()
print(cached("race", game, [], compute).facts["by"])
"""


@pytest.mark.slow
def test_two_processes_solve_once_between_them(tmp_path):
    racers = [
        subprocess.Popen([sys.executable, "-c", RACE, tmp_path, name], stdout=subprocess.PIPE, text=True)
        for name in "ab"
    ]
    assert {racer.communicate(timeout=120)[0] for racer in racers} in ({"a\n"}, {"b\n"})
