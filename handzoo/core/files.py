"""Files that are whole or absent, and arrays stored with a checksum."""

import contextlib
import hashlib
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

# What reading a missing or damaged file of tensors can raise.
DAMAGE = (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError)

PARTIAL = ".handzoo-*.partial"  # The name of a file until it is whole. A killed process leaves one behind.


def write_atomically(path: Path, data: bytes) -> None:
    """Whenever this stops, `path` holds either all of its old contents or all of `data`."""
    with writing_atomically(path) as file:
        file.write(data)


@contextlib.contextmanager
def writing_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file to write in pieces. It takes the place of `path` only if the block ends without an error."""
    # Two writers of one path must not write into one file.
    partial = path.with_name(PARTIAL.replace("*", secrets.token_hex(8)))
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_tensors(path: Path, tensors: Mapping[str, NDArray[Any]], notes: Mapping[str, Any]) -> None:
    """Store arrays with some JSON, and a digest of both."""
    arrays = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    # A single entry, since safetensors writes several in no fixed order.
    header = json.dumps({"notes": notes, "sha256": _digest(arrays, notes)})
    write_atomically(path, safetensors.numpy.save(arrays, {"handzoo": header}))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The arrays and the notes. Raises one of `DAMAGE` for anything but what `write_tensors` wrote."""
    with safetensors.safe_open(path, "numpy") as file:
        tensors = {name: np.require(file.get_tensor(name), requirements="W") for name in file.offset_keys()}
        header = json.loads(file.metadata()["handzoo"])
    if header["sha256"] != _digest(tensors, header["notes"]):
        raise ValueError("its contents do not match its checksum")
    return tensors, header["notes"]


def _digest(tensors: Tensors, notes: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(notes).encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).data)
    return digest.hexdigest()
