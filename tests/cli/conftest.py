import io
import sys
from typing import NamedTuple

import pytest

import handzoo
from handzoo.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def zombies_run(tmp_path):
    """The folder of a finished run of `lookahead`, in a game whose flags are not the defaults."""
    game = handzoo.game("chopsticks", zombies=True, max_moves=30)
    with handzoo.Run(tmp_path / "run", game, name="mine", learner="mine", seed=0, baselines=False) as stored:
        stored.finish(handzoo.agents.load("lookahead", game))
    return str(tmp_path / "run")


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command in this process, with `typed` as its input."""

    def run(*arguments, typed=b""):
        keys = io.BytesIO(typed) if isinstance(typed, bytes) else typed
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(keys, "utf-8"))
        with pytest.raises(SystemExit) as leaving:
            main(list(arguments))
        return Outcome(leaving.value.code, *capsys.readouterr())

    return run
