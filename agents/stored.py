"""A run's folder on disk. Nothing in it is pickled, and reading it needs no torch."""

import contextlib
import csv
import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from handzoo.envs.errors import HandzooError
from handzoo.envs.game import Game
from handzoo.envs.registry import make_game

FORMAT = 1

RECORD = "run.json"
CURVE = "curve.csv"
WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.safetensors"
SCORECARD = "scorecard.json"  # Written last, so a run that has one is finished.

Tensors = dict[str, NDArray[Any]]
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
    with reading(folder / RECORD):
        game = make_game(record.game.id, **record.game.flags)
    return StoredRun(
        folder=folder,
        game=game,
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
        return Record.model_validate(fields)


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


def write_tensors(path: Path, tensors: Mapping[str, NDArray[Any]], notes: Mapping[str, Any]) -> None:
    """Store arrays with some JSON, and a digest of both."""
    arrays = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    # A single entry, since safetensors writes several in no fixed order.
    header = json.dumps({"notes": notes, "sha256": _digest(arrays, notes)})
    write_atomically(path, safetensors.numpy.save(arrays, {"handzoo": header}))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    with reading(path), safetensors.safe_open(path, "numpy") as file:
        tensors = {name: np.array(file.get_tensor(name)) for name in file.offset_keys()}
        header = json.loads(file.metadata()["handzoo"])
        if header["sha256"] != _digest(tensors, header["notes"]):
            raise ValueError("its contents do not match its checksum")
        return tensors, header["notes"]


def write_atomically(path: Path, data: bytes) -> None:
    """Whenever this stops, `path` holds either all of its old contents or all of `data`."""
    partial = partial_path(path)
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report any failure to make sense of `path` as damage to its run."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, csv.Error, safetensors.SafetensorError) as error:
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


def _digest(tensors: Tensors, notes: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(notes).encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
