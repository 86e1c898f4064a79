"""Choosing and claiming a run's folder, so that no run ever overwrites another."""

import contextlib
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import filelock

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.core.files import partial_path
from handzoo.train.config import Config

LOCK = ".lock"


def run_folder(config: Config, seed: int, out: run_format.Folder, *, resume: bool = False) -> Path:
    """A new folder in `out`, made here. With `resume`: the newest that holds this run, or an unmade one."""
    stem = re.sub(r"[^\w+-]", "_", f"{config.name}-{config.learner}", flags=re.ASCII)[:150] + f"-seed{seed}"
    earlier = _numbered(Path(out), stem)
    if resume:
        return _newest_match(earlier, config) if earlier else Path(out, stem)
    Path(out).mkdir(parents=True, exist_ok=True)
    for number in itertools.count(max(earlier, default=0) + 1):
        folder = Path(out, f"{stem}-{number}" if number > 1 else stem)
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def lock(folder: Path, record: run_format.Record, resume: bool) -> filelock.BaseFileLock:
    """Take `folder` for this run, until the lock is released or the process dies."""
    _require_free(folder, record, resume)
    folder.mkdir(parents=True, exist_ok=True)
    held = filelock.FileLock(folder / LOCK, thread_local=False)
    try:
        held.acquire(blocking=False)
    except filelock.Timeout:
        raise HandzooError(f"The run in {folder} is being trained right now.") from None
    try:
        _require_free(folder, record, resume)  # Another process may have used it since the first look.
    except BaseException:
        held.release()
        raise
    return held


def require_same(folder: Path, held: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    if difference := _difference(held, wanted):
        raise HandzooError(
            f"The run in {folder} has {difference}, so it cannot be resumed with these settings. "
            "Start a new run instead."
        )


def _require_free(folder: Path, record: run_format.Record, resume: bool) -> None:
    if _is_blank(folder):
        return
    if not resume:
        raise HandzooError(
            f"{folder} is not empty, and a run overwrites nothing. Resume it, or choose another."
        )
    incidental = {"versions", "format", "algorithm", "decisions"}
    require_same(
        folder, *(one.model_dump(exclude=incidental) for one in (run_format.read_record(folder), record))
    )
    if run_format.is_finished(folder):
        raise HandzooError(f"The run in {folder} has finished.")


def _numbered(out: Path, stem: str) -> dict[int, Path]:
    matches = {
        path: re.fullmatch(rf"{re.escape(stem)}(?:-(\d+))?", path.name) for path in out.glob(f"{stem}*")
    }
    return {int(match[1] or 1): path for path, match in matches.items() if match}


def _newest_match(folders: Mapping[int, Path], config: Config) -> Path:
    newest_first = [folders[number] for number in sorted(folders, reverse=True)]
    for folder in newest_first:
        if _is_blank(folder) or not _difference(run_format.read_record(folder).config, config.record()):
            return folder
    require_same(newest_first[0], run_format.read_record(newest_first[0]).config, config.record())
    return newest_first[0]


def _is_blank(folder: Path) -> bool:
    """Nothing is there, or only what a run leaves when it is killed in its first moments."""
    leftovers = (folder / LOCK, partial_path(folder / run_format.RECORD))
    return not folder.exists() or all(path in leftovers for path in folder.iterdir())


def _difference(held: Mapping[str, Any], wanted: Mapping[str, Any], prefix: str = "") -> str | None:
    for key in {**held, **wanted}:
        old, new = held.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            if inner := _difference(old, new, f"{prefix}{key}."):
                return inner
        elif old != new and (key in held or key != "reference"):  # Format 1 did not record that.
            return f"{prefix}{key} = {old!r}, not {new!r}"
    return None
