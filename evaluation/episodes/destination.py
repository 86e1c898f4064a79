"""Writing a file that a user has named, whole or not at all, and never over another unless asked to."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from handzoo.core.errors import HandzooError
from handzoo.core.files import writing_atomically


def require_free(path: Path, overwrite: bool) -> None:
    """Refuse a path at which something would be lost, or nothing can be written."""
    if path.exists() and not path.is_file():
        raise HandzooError(f"{path} is a folder or a device. Name a file.")
    if path.exists() and not overwrite:
        raise HandzooError(
            f"{path} exists already. Name another file, or give overwrite=True or --overwrite."
        )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise HandzooError(f"{path} cannot be written, because {folder} is not a writable folder.")


@contextlib.contextmanager
def writing(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """A file that appears at `path` when the block ends without an error."""
    require_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing_atomically(path) as file:
        yield file
        require_free(path, overwrite)  # Writing can take minutes.
