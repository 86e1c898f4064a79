"""The source files behind a user's function: its module, and the user's own modules that it imports.

Imports are read from the source and not from `sys.modules`, so the answer does not depend on what a process
happens to have loaded.
"""

import codecs
import contextlib
import hashlib
import importlib.util
import inspect
import sys
import weakref
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from handzoo.agents.importing import import_callable
from handzoo.core.errors import HandzooError
from handzoo.core.sources import imports_in

Code = str | Callable[..., Any] | ModuleType  # Text is `module:callable`.

LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages"})


class _Import(NamedTuple):
    """A module's file when it was first seen loaded. Reloading gives the module a new `spec`."""

    spec: ModuleSpec | None
    digest: str


_first_seen: weakref.WeakKeyDictionary[ModuleType, _Import] = weakref.WeakKeyDictionary()


class OwnCode:
    """A user's code, as it is on disk now.

    Attributes:
        files: Each module's file, by the module's name. None of them is handzoo's.
        digests: By the same names. Code that is in no file, as in a notebook, has that of its own source.
    """

    def __init__(self, code: Code) -> None:
        if not (isinstance(code, str | ModuleType) or callable(code)):
            raise HandzooError(
                f"code must be a function, a class, a module or module:callable, not {code!r}."
            )
        found = import_callable(code) if isinstance(code, str) else code
        module = sys.modules[code.partition(":")[0]] if isinstance(code, str) else inspect.getmodule(code)
        self.files = _own_files(module) if module else {}
        self.digests = {name: _digest(_contents(path)) for name, path in self.files.items()}
        if module and not vars(module).get("__file__"):
            with contextlib.suppress(OSError, TypeError):  # A prompt may keep no source.
                self.digests[module.__name__] = _digest(inspect.getsource(found).encode())
        self._edited = [path for name, path in self.files.items() if _is_stale(name, self.digests[name])]

    def require_as_imported(self) -> None:
        """Refuse code that has been edited since this process loaded it, which would still run unedited."""
        if self._edited:
            raise HandzooError(
                f"{self._edited[0]} was edited after this process imported it, so a run would record code "
                "that it does not run. Start Python again, or reload that module."
            )


def _is_stale(name: str, digest: str) -> bool:
    module = sys.modules.get(name)
    if not isinstance(module, ModuleType):
        return False
    if module not in _first_seen or _first_seen[module].spec is not module.__spec__:
        _first_seen[module] = _Import(module.__spec__, digest)
    return _first_seen[module].digest != digest


def _own_files(root: ModuleType) -> dict[str, Path]:
    """The root's own package counts even if it is installed, and other modules only if they are not."""
    root_file = vars(root).get("__file__")
    if not root_file:
        return {}
    own_package = root.__name__.partition(".")[0]
    files = {}
    visited = {""}
    pending = [root.__name__]
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in visited or top == "handzoo":
            continue
        visited.add(name)
        parent = name.rpartition(".")[0]
        pending.append(parent)  # Importing a module runs its packages too.
        path = Path(root_file) if name == root.__name__ else _file_of(name)
        if path is None or not path.is_file() or _is_standard(top, path):
            continue
        if top != own_package and not LIBRARY_FOLDERS.isdisjoint(path.parts):
            continue
        files[name] = path
        pending += _imported_by(path, package=name if path.stem == "__init__" else parent)
    return files


def _imported_by(path: Path, package: str) -> list[str]:
    """The names that may be modules. A file that is not valid Python names none."""
    try:
        imports = list(imports_in(path.read_bytes(), package))
    except (SyntaxError, ValueError):
        return []
    return [f"{module}.{member}" if member else module for module, member in imports]


def _file_of(module: str) -> Path | None:
    """Found without importing anything."""
    top, *parts = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # It is loaded, but was made by hand or run as a script.
        return None
    for part in parts:
        folders = spec.submodule_search_locations if spec else None
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


def _is_standard(top: str, path: Path) -> bool:
    """A user's file may have a standard module's name."""
    return top in sys.stdlib_module_names and path.is_relative_to(sys.base_prefix)


def _contents(path: Path) -> bytes:
    """Without what differs between checkouts of one text: its line endings and any byte-order mark."""
    data = path.read_bytes()
    return b"\n".join(data.removeprefix(codecs.BOM_UTF8).splitlines()) if path.suffix == ".py" else data


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
