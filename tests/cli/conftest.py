import io
import sys
from typing import NamedTuple

import pytest

from handzoo.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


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
