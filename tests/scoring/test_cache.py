import subprocess
import sys

import numpy as np
import pytest

import handzoo
from handzoo.solvers import cache

GAME = handzoo.game("chopsticks")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDZOO_CACHE", str(tmp_path))
    return tmp_path / "solutions"


def fetch(calls, game=GAME, **changes):
    def compute():
        calls.append(game)
        return cache.Entry(
            {"table": np.arange(600).reshape(20, 30).T, "none": np.zeros((0, 2))}, {"v": (1, 2)}
        )

    entry = cache.cached("test", game, compute, **{"format": 1, "sources": []} | changes)
    assert entry.tensors["table"][1, 2] == 61
    assert entry.facts == {"v": [1, 2]}


def test_the_key_holds_the_flags_the_format_and_the_source():
    calls = []
    for _ in range(2):
        fetch(calls)
        fetch(calls, handzoo.game("chopsticks", zombies=True))
        fetch(calls, format=2)
        fetch(calls, sources=["handzoo.solvers.network"])
        fetch(calls, key={"target": 0.1})
        assert len(calls) == 5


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
    def fail(tensors, path, header):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(cache, "save_file", fail)
    with pytest.warns(UserWarning, match="No space left"):
        fetch([])
    assert {path.suffix for path in folder.iterdir()} <= {".lock"}


RACE = """
import pathlib, sys, time
import handzoo
from handzoo.solvers.cache import Entry, cached

here, name = pathlib.Path(sys.argv[1]), sys.argv[2]

def compute():
    while len(list(here.glob("*.ready"))) < 2:
        time.sleep(0.05)
    time.sleep(0.3)
    return Entry({}, {"by": name})

game = handzoo.game("chopsticks")
(here / f"{name}.ready").touch()
print(cached("race", game, compute, format=1, sources=[]).facts["by"])
"""


def test_two_processes_solve_once_between_them(tmp_path):
    racers = [
        subprocess.Popen([sys.executable, "-c", RACE, tmp_path, name], stdout=subprocess.PIPE, text=True)
        for name in "ab"
    ]
    assert {racer.communicate(timeout=120)[0] for racer in racers} in ({"a\n"}, {"b\n"})
