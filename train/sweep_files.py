"""A run's folder as bytes, which is how it travels between a worker and the driver."""

import contextlib
import json
from pathlib import Path

import filelock

from handzoo.agents import stored
from handzoo.envs.errors import HandzooError
from handzoo.train import folders

Files = dict[str, bytes]  # By path within the folder.


def pack(folder: Path) -> Files:
    """A copy that can be resumed, even if it is taken while the run goes on."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file()]
    files = {}
    # A checkpoint counts rows of the curve, which only grows, so the curve is read after it.
    for name in sorted(names, key=_writing_order, reverse=True):
        with contextlib.suppress(FileNotFoundError):  # A run deletes its checkpoint as it finishes.
            files[name] = (folder / name).read_bytes()
    return files


def unpack(files: Files, folder: Path) -> None:
    """Bring `folder` up to date. Wherever this stops, what is there can be resumed."""
    if stored.RECORD not in files:
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / folders.LOCK, blocking=False):
            if (folder / stored.RECORD).exists():
                arriving = json.loads(files[stored.RECORD])["config"]
                folders.require_same(folder, stored.read_record(folder).config, arriving)
            if not stored.is_finished(folder):
                _write(files, folder)
    except filelock.Timeout:
        raise HandzooError(f"The run in {folder} is being trained by another process.") from None


def _write(files: Files, folder: Path) -> None:
    for name in sorted(files, key=_writing_order):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        stored.write_atomically(folder / name, files[name])
    if stored.SCORECARD in files:
        (folder / stored.CHECKPOINT).unlink(missing_ok=True)


def _writing_order(name: str) -> int:
    return {stored.RECORD: 0, stored.CHECKPOINT: 2, stored.SCORECARD: 3}.get(name, 1)
