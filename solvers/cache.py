"""Results kept on disk, under a name that changes with the game, the format and the source."""

import hashlib
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from handzoo.envs.compiled import cache_folder, source_hash
from handzoo.envs.game import Game


class Entry(NamedTuple):
    tensors: dict[str, NDArray[Any]]
    facts: dict[str, Any]  # Whatever JSON can hold.


def cached(
    kind: str,
    game: Game,
    compute: Callable[[], Entry],
    *,
    format: int,
    sources: Sequence[str],
    key: Mapping[str, Any] | None = None,
) -> Entry:
    """The stored entry, or else `compute()`, which is then stored.

    `sources` names the modules that the result depends on, and `key` anything else that it does.
    A second process that wants the same entry waits for the first.
    """
    identity = json.dumps(
        [game.id, game.flags, format, source_hash(type(game).__module__, *sources), key], sort_keys=True
    )
    digest = hashlib.sha256(identity.encode()).hexdigest()[:24]
    path = cache_folder() / "solutions" / f"{game.id}-{kind}-{digest}.safetensors"
    if (entry := _read(path, identity)) is not None:
        return entry
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if (entry := _read(path, identity)) is not None:
            return entry
        if path.exists():
            warnings.warn(f"{path} is damaged, so it is being worked out again.", stacklevel=2)
        tensors, facts = compute()
        # Through JSON, so that a fresh entry equals a stored one.
        entry = Entry(
            {name: np.require(array, requirements="C") for name, array in tensors.items()},
            json.loads(json.dumps(facts)),
        )
        _write(path, identity, entry)
        return entry


def _checksum(identity: str, entry: Entry) -> str:
    digest = hashlib.sha256(json.dumps([identity, entry.facts]).encode())
    for name, array in sorted(entry.tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).data)
    return digest.hexdigest()


def _read(path: Path, identity: str) -> Entry | None:
    try:
        with safe_open(path, "numpy") as file:
            header, names = file.metadata(), file.keys()
            entry = Entry({name: file.get_tensor(name) for name in names}, json.loads(header["facts"]))
        return entry if header["checksum"] == _checksum(identity, entry) else None
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return None


def _write(path: Path, identity: str, entry: Entry) -> None:
    # The lock makes this name ours, and whatever a killed writer left under it is overwritten.
    partial = path.with_suffix(".partial")
    header = {"identity": identity, "facts": json.dumps(entry.facts), "checksum": _checksum(identity, entry)}
    try:
        save_file(entry.tensors, partial, header)
        partial.replace(path)
    except (OSError, SafetensorError) as error:
        partial.unlink(missing_ok=True)
        warnings.warn(f"The result could not be kept in {path.parent}: {error}", stacklevel=3)
