"""Compiled code and results kept on disk, under names that change with the source that made them.

No state of the folder matters: what is missing or damaged is worked out again, and what cannot be written
there goes to a temporary folder.
"""

import contextlib
import hashlib
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np
import platformdirs

from handzoo.core.files import DAMAGE, Tensors, read_tensors, write_tensors
from handzoo.core.sources import first_package_hash, package_hash


class Cached(NamedTuple):
    """An entry of the cache."""

    tensors: Tensors
    facts: dict[str, Any]  # Whatever JSON can hold.


def cache_folder() -> Path:
    """`HANDZOO_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("HANDZOO_CACHE") or platformdirs.user_cache_path("handzoo"))


def cached(kind: str, key: Any, sources: Sequence[str], compute: Callable[[], Cached]) -> Cached:
    """Read a result from the cache, or compute and store it.

    A second process that wants the same result waits for the first.

    Args:
        kind: The start of the file's name.
        key: The inputs, which are told apart by their `repr`.
        sources: The modules that compute it. The entry follows every file that they may use.
        compute: Called if there is no entry.

    Returns:
        The result as it is read back, so that a fresh one equals a stored one.
    """
    if found := load(file_name("solutions", kind, (key, first_package_hash(*sources)))):
        return found
    # A result is written under the files as they are now, since some may only now be imported.
    name = file_name("solutions", kind, (key, package_hash(*sources)))
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, NotImplementedError):  # The lock only saves work.
            # A soft lock's marker file would outlive a killed job, and then be waited on for ever.
            lock = filelock.FileLock(cache_folder() / name.with_suffix(".lock"), fallback_to_soft=False)
            held.enter_context(lock)
        if found := load(name):
            return found
        if os.path.exists(cache_folder() / name):
            warnings.warn(f"{cache_folder() / name} is damaged, so it is worked out again.", stacklevel=2)
        tensors, facts = compute()
        arrays = {label: np.asarray(array, order="C") for label, array in tensors.items()}
        result = Cached(arrays, json.loads(json.dumps(facts)))
        store(name, result)
        return result


def file_name(folder: str, kind: str, key: Any) -> Path:
    """An entry's path inside the cache."""
    digest = hashlib.sha256(repr(key).encode()).hexdigest()
    return Path(folder, f"{kind}-{digest[:24]}.safetensors")


def load(name: Path) -> Cached | None:
    """The entry, or None if it is missing or damaged."""
    for folder in (cache_folder(), *(Path(each.name) for each in _temporary)):
        with contextlib.suppress(*DAMAGE):
            tensors, notes = read_tensors(folder / name)
            if notes["name"] == name.name:
                return Cached(tensors, notes["facts"])
    return None


def store(name: Path, result: Cached) -> None:
    """Write the entry to the first folder that takes it. If none does, only time is lost."""
    notes = {"name": name.name, "facts": result.facts}
    with contextlib.suppress(OSError):
        for folder in _writable_folders():
            with contextlib.suppress(OSError):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_tensors(folder / name, result.tensors, notes)
                return


_temporary: list[tempfile.TemporaryDirectory[str]] = []  # Made at need, and deleted at exit.


def _writable_folders() -> Iterator[Path]:
    yield cache_folder()
    if not _temporary:
        _temporary.append(tempfile.TemporaryDirectory(prefix="handzoo-"))
    yield Path(_temporary[0].name)
