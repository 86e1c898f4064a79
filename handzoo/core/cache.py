"""Compiled code and results kept on disk, under names that change with the source that made them.

No state of the folder matters: what is missing or damaged is worked out again, and what cannot be written
there goes to a temporary folder.
"""

import ast
import contextlib
import functools
import hashlib
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np
import platformdirs

from handzoo.core.files import DAMAGE, Tensors, read_tensors, write_tensors


class Cached(NamedTuple):
    tensors: Tensors
    facts: dict[str, Any]  # Whatever JSON can hold.


def cache_folder() -> Path:
    return Path(os.environ.get("HANDZOO_CACHE") or platformdirs.user_cache_path("handzoo"))


def cached(kind: str, key: Any, sources: Sequence[str], compute: Callable[[], Cached]) -> Cached:
    """The stored result, or else `compute()`. It depends on the `repr` of `key` and on these modules.

    A second process that wants the same result waits for the first.
    """
    name = file_name("solutions", kind, (key, source_hash(*sources)))
    if found := load(name):
        return found
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, NotImplementedError):  # The lock only saves work.
            held.enter_context(filelock.FileLock(cache_folder() / name.with_suffix(".lock")))
        if found := load(name):
            return found
        if os.path.exists(cache_folder() / name):
            warnings.warn(f"{cache_folder() / name} is damaged, so it is worked out again.", stacklevel=2)
        tensors, facts = compute()
        # As they would be read back, so that a fresh result equals a stored one.
        arrays = {label: np.asarray(array, order="C") for label, array in tensors.items()}
        store(name, found := Cached(arrays, json.loads(json.dumps(facts))))
        return found


def file_name(folder: str, kind: str, key: Any) -> Path:
    return Path(folder, f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.safetensors")


def load(name: Path) -> Cached | None:
    for folder in (cache_folder(), *(Path(each.name) for each in _temporary)):
        with contextlib.suppress(*DAMAGE):
            tensors, notes = read_tensors(folder / name)
            if notes["name"] == name.name:
                return Cached(tensors, notes["facts"])
    return None


def store(name: Path, result: Cached) -> None:
    with contextlib.suppress(OSError):
        for folder in _writable_folders():
            with contextlib.suppress(OSError):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                return write_tensors(
                    folder / name, result.tensors, {"name": name.name, "facts": result.facts}
                )


_temporary: list[tempfile.TemporaryDirectory[str]] = []  # Made at need, and deleted at exit.


def _writable_folders() -> Iterator[Path]:
    yield cache_folder()
    if not _temporary:
        _temporary.append(tempfile.TemporaryDirectory(prefix="handzoo-"))
    yield Path(_temporary[0].name)


@functools.cache
def source_hash(*modules: str) -> str:
    """A digest of these modules, and of all that they import from handzoo and from their own packages."""
    packages = {"handzoo", *(module.partition(".")[0] for module in modules)}
    sources: dict[str, bytes] = {}
    pending = list(modules)
    while pending:
        if (module := pending.pop()) not in sources and module.partition(".")[0] in packages:
            sources[module], imports = _read(module)
            pending += imports
    return hashlib.sha256(b"\0".join(sources[module] for module in sorted(sources))).hexdigest()


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the modules that it imports at its top."""
    if (path := _source_file(module)) is None:
        # Skipping it would leave stale results after its next edit.
        raise ModuleNotFoundError(f"The cache depends on {module}, which has no source file.", name=module)
    source, imports = path.read_bytes(), []
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            imports += [name if _source_file(name) else str(node.module) for name in names]
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
    return source, imports


def _source_file(module: str) -> Path | None:
    top, *parts = module.split(".")
    if not parts:
        return Path(file) if (file := getattr(sys.modules.get(top), "__file__", None)) else None
    stems = (Path(root, *parts) for root in getattr(sys.modules.get(top), "__path__", ()))
    paths = (path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py"))
    return next(filter(Path.is_file, paths), None)
