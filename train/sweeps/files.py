"""A run's folder as bytes, which is how it travels between a worker and the driver."""

import contextlib
from pathlib import Path

from handzoo.agents.stored import run_format
from handzoo.core.files import write_atomically
from handzoo.train.runs import folders
from handzoo.train.runs.claims import Claim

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
    if run_format.RECORD not in files:
        return
    claim = Claim(folder)
    try:
        if (folder / run_format.RECORD).exists():
            held = folders.identity_in(run_format.read_record(folder))
            arriving = folders.identity_in(run_format.Record.model_validate_json(files[run_format.RECORD]))
            folders.require_same(folder, held, arriving)
        if not run_format.is_finished(folder):
            _write(files, folder)
    finally:
        claim.release()


def _write(files: Files, folder: Path) -> None:
    for name in sorted(files, key=_writing_order):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])
    # A run that finished with an agent that could not be stored keeps its checkpoint.
    if run_format.SCORECARD in files and run_format.CHECKPOINT not in files:
        (folder / run_format.CHECKPOINT).unlink(missing_ok=True)


def _writing_order(name: str) -> int:
    """The record comes first, and the files that vouch for all the others come last."""
    return {run_format.RECORD: 0, run_format.CHECKPOINT: 2, run_format.SCORECARD: 3}.get(name, 1)
