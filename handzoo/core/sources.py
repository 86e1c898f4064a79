"""Digests of the files behind a cache entry, so that no entry outlives the code that made it.

Compiled code can reach only what its module imports, so `imports_hash` follows imports. A solution or a score
can also come from a part that the catalog names in a string, or from a data file, so `package_hash` follows
nothing: it takes every file that such code may use.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import os
import pkgutil
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

# A layer uses only those before it. `make check` holds the imports to the same list.
LAYERS = ("core", "envs", "solvers", "agents", "evaluation", "train", "configs", "cli")

_STARTED_AT = time.time_ns()
_THIS_PROCESS = uuid.uuid4()


def imports_hash(*modules: str) -> str:
    """A digest of these modules and of all that they import, in handzoo or in their own packages.

    An import counts wherever it stands: at the top, in a function or under a condition.
    """
    packages = {"handzoo", *map(_top, modules)}
    files: dict[str, Path] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in files and _top(module) in packages:
            files[module] = _required_file(module)
            pending += _imports(module, _modified_at(files[module]))
    return _digest(files)


def package_hash(*modules: str) -> str:
    """A digest of every file, code or data, that these modules may use.

    That is all of their own packages and all of handzoo, without the layers above the highest one named.
    So an edit to a learner or a config does not make a game be solved again.
    """
    files = {module: _required_file(module) for module in modules}
    named = {".".join(module.split(".")[:2]) for module in modules}
    layers = [f"handzoo.{layer}" for layer in LAYERS]
    highest = max((layers.index(name) for name in named if name in layers), default=len(layers))
    for package in {"handzoo", *map(_top, modules)}:
        files |= _files_of(package, left_out=layers[highest + 1 :])
    return _digest(files)


def imports_in(source: bytes, package: str) -> Iterator[tuple[str, str | None]]:
    """Each module that the source of a module in `package` imports, with any name taken from it."""
    for node in _statements(ast.parse(source).body):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):  # A relative import that leads out of every package.
                parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from ((parent, alias.name) for alias in node.names)


@functools.cache
def first_package_hash(*modules: str) -> str:
    """`package_hash`, as this process first found it. Walking the files takes longer than some scorecards."""
    return package_hash(*modules)


def _digest(files: dict[str, Path]) -> str:
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        modified_at = _modified_at(path)
        digest.update(f"{name} {_contents_hash(path, modified_at)}".encode())
        if _STARTED_AT < modified_at <= time.time_ns():
            # This process may be running the file as it was before the edit, so it shares nothing.
            digest.update(_THIS_PROCESS.bytes)
    return digest.hexdigest()


def _modified_at(path: Path) -> int:
    return path.stat().st_mtime_ns


@functools.cache
def _contents_hash(path: Path, modified_at: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_of(package: str, left_out: list[str]) -> dict[str, Path]:
    """The files in a package's own folder, and all that lies under its subpackages."""
    folders = _folders_of(package)
    if not folders:  # A module on its own.
        return {}
    files = {f"{package}/{path.name}": path for path in Path(folders[0]).iterdir() if _is_source(path)}
    for subpackage in pkgutil.iter_modules(folders, f"{package}."):
        if subpackage.ispkg and subpackage.name not in left_out:
            folder = _required_file(subpackage.name).parent
            for path in _files_under(folder):
                files[f"{subpackage.name}/{path.relative_to(folder).as_posix()}"] = path
    return files


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        yield from filter(_is_source, (Path(parent, name) for name in names))


def _is_source(path: Path) -> bool:
    """Hidden files are an editor's or a file manager's, and come and go."""
    return path.is_file() and not path.name.startswith(".")


@functools.cache
def _imports(module: str, modified_at: int) -> list[str]:
    path = _required_file(module)
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    return [
        f"{parent}.{member}" if member and _source_file(f"{parent}.{member}") else parent
        for parent, member in imports_in(path.read_bytes(), package)
    ]


def _statements(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but it skips expressions, which hold no import and are most of the tree."""
    for node in nodes:
        if not isinstance(node, ast.expr):
            yield node
            yield from _statements(ast.iter_child_nodes(node))


def _top(module: str) -> str:
    return module.partition(".")[0]


def _folders_of(package: str) -> list[str]:
    return list(getattr(sys.modules.get(package), "__path__", ()))


def _required_file(module: str) -> Path:
    path = _source_file(module)
    if path is None:
        # Skipping it would leave stale results after its next edit.
        raise ModuleNotFoundError(f"The cache depends on {module}, which has no source file.", name=module)
    return path


def _source_file(module: str) -> Path | None:
    """Found without importing anything."""
    top, *parts = module.split(".")
    if not parts:
        file = getattr(sys.modules.get(top), "__file__", None)
        return Path(file) if file else None
    for folder in _folders_of(top):
        stem = os.path.join(folder, *parts)
        for file in (f"{stem}.py", os.path.join(stem, "__init__.py")):
            if os.path.isfile(file):
                return Path(file)
    return None
