"""Compilation with numba, cached under a hash of the source.

Numba notices an edit only to the file that defines a function. A solver inlines the rules from
another file, so its cache folder is named after every file that it imports, however indirectly.
"""

import ast
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent


def cache_folder() -> Path:
    """Where compiled code and solutions are kept. Deleting it costs only time."""
    return Path(os.environ.get("HANDZOO_CACHE") or platformdirs.user_cache_path("handzoo"))


def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != "handzoo" or not parts:
        return None
    path = _ROOT.joinpath(*parts).with_suffix(".py")
    return path if path.is_file() else None


@functools.cache
def _read(path: Path) -> tuple[bytes, list[str]]:
    """A file's source, and the names of the modules that it may import."""
    source = path.read_bytes()
    imports = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom):
            imports += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
    return source, imports


@functools.cache
def source_hash(*modules: str) -> str:
    """A digest of these handzoo modules and of all the handzoo modules that they import."""
    sources: dict[str, bytes] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in sources and (path := _source_file(module)):
            sources[module], imports = _read(path)
            pending += imports
    return hashlib.sha256(b"\0".join(sources[module] for module in sorted(sources))).hexdigest()[:16]


def compiler(*also_uses: str, **options: Any) -> Callable[[Function], Function]:
    """A decorator like `numba.njit(**options)`; `also_uses` names modules reached without an import."""

    def decorate(function: Function) -> Function:
        folder = cache_folder() / "compiled" / source_hash(function.__module__, *also_uses)
        # Made here because numba would silently fall back to a folder that no hash protects.
        folder.mkdir(parents=True, exist_ok=True)
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return cast(
                Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
            )
        finally:
            numba.config.CACHE_DIR = previous

    return decorate


compiled = compiler()

# For small functions that allocate nothing: reference counts and calls would cost more than their work.
inlined = compiler(_nrt=False, forceinline=True)
