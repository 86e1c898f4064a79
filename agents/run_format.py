"""A run's folder on disk. Nothing in it is pickled, and reading it needs no torch."""

import contextlib
import csv
import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from handzoo.core import files
from handzoo.core.errors import HandzooError
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game

FORMAT = 1

RECORD = "run.json"
CURVE = "curve.csv"
WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.safetensors"
SCORECARD = "scorecard.json"  # Written last, so a run that has one is finished.

Folder = str | os.PathLike[str]


class Point(NamedTuple):
    """One row of a learning curve."""

    decisions: int
    seconds: float
    metric: str
    value: float
    method: str


class GameRecord(pydantic.BaseModel):
    id: str
    flags: dict[str, Any]


class Record(pydantic.BaseModel, strict=True):
    """What run.json holds."""

    format: int
    name: str
    learner: str
    seed: int
    game: GameRecord
    greedy: bool
    budget: int | None
    config: dict[str, Any]
    versions: dict[str, str]


@dataclasses.dataclass(frozen=True)
class StoredRun:
    folder: Path
    name: str
    learner: str
    seed: int
    game: Game
    greedy: bool
    budget: int | None
    config: dict[str, Any]
    versions: dict[str, str]
    curve: tuple[Point, ...]
    scorecard: dict[str, Any] | None  # None until the run has finished.


def read_run(folder: Folder) -> StoredRun:
    folder = Path(folder)
    record = read_record(folder)
    return StoredRun(
        folder=folder,
        game=make_game(record.game.id, **record.game.flags),
        curve=read_curve(folder),
        scorecard=_read_object(folder / SCORECARD) if is_finished(folder) else None,
        **record.model_dump(exclude={"format", "game"}),
    )


def find_runs(directory: Folder) -> list[Path]:
    return sorted(path.parent for path in Path(directory).rglob(RECORD))


def is_finished(folder: Folder) -> bool:
    return (Path(folder) / SCORECARD).is_file()


def read_record(folder: Path) -> Record:
    if not (folder / RECORD).is_file():
        inside = sorted(path.parent for path in folder.glob(f"*/{RECORD}"))
        hint = f" It holds runs, such as {inside[0]}." if inside else ""
        raise HandzooError(f"{folder} is not a run's folder: it has no {RECORD}.{hint}")
    fields = _read_object(folder / RECORD)
    if isinstance(version := fields.get("format"), int) and version > FORMAT:
        raise HandzooError(
            f"The run in {folder} has the newer format {version}, and this handzoo reads formats up to "
            f"{FORMAT}. Upgrade handzoo to open it."
        )
    with reading(folder / RECORD):
        record = Record.model_validate(fields)
        # A flag that is newer than the run had its default then.
        flags = make_game(record.game.id, **record.game.flags).flags
        if record.config.get("flags") == record.game.flags:
            record.config["flags"] = flags
        record.game.flags = flags
        return record


def read_curve(folder: Path) -> tuple[Point, ...]:
    if not (folder / CURVE).exists() and not is_finished(folder):
        return ()
    with reading(folder / CURVE):
        lines = (folder / CURVE).read_text("utf-8-sig").splitlines(keepends=True)
        if not lines:
            raise ValueError("it is empty")
        if not lines[-1].endswith("\n") and not is_finished(folder):
            lines.pop()  # The run stopped in the middle of this row.
        return tuple(
            Point(
                int(row["decisions"]),
                float(row["seconds"]),
                row["metric"],
                float(row["value"]),
                row["method"],
            )
            for row in csv.DictReader(lines)
        )


def read_tensors(path: Path) -> tuple[files.Tensors, dict[str, Any]]:
    with reading(path):
        return files.read_tensors(path)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report any failure to make sense of `path` as damage to its run."""
    try:
        yield
    except (*files.DAMAGE, csv.Error) as error:
        raise HandzooError(
            f"The run in {path.parent} is damaged: {path.name} cannot be read ({_cause(error)})."
        ) from None


def _cause(error: Exception) -> str:
    if isinstance(error, pydantic.ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


def _read_object(path: Path) -> dict[str, Any]:
    with reading(path):
        value = json.loads(path.read_bytes())
        if not isinstance(value, dict):
            raise ValueError("it must hold a JSON object")
        return value
