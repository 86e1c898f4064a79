"""Replay buffers: the latest rows of past play, or a fair sample of all of them."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from handzoo.core.files import Tensors

Rows = dict[str, NDArray[Any]]


class Memory:
    """Keeps the latest `capacity` rows. Observations are kept as float16, which halves checkpoints too."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._added = 0
        self._columns: dict[str, torch.Tensor] = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        """Store these rows, as if they had come one at a time."""
        count = len(next(iter(rows.values())))
        wanted = self._slots(self._added + np.arange(count), rng)
        # Of the rows that want one slot, the last has it.
        slots, from_the_end = np.unique(wanted[::-1], return_index=True)
        fits = slots < self._capacity
        targets = torch.from_numpy(slots[fits])
        kept = torch.from_numpy(count - 1 - from_the_end[fits])
        for name, array in rows.items():
            column = self._column(name, array)
            column.index_copy_(0, targets, torch.from_numpy(array).index_select(0, kept).to(column.dtype))
        self._added += count

    def sample(self, count: int, rng: np.random.Generator, device: str) -> dict[str, torch.Tensor]:
        """A minibatch, drawn uniformly with replacement."""
        rows = torch.from_numpy(rng.integers(len(self), size=count))
        return {name: column.index_select(0, rows).to(device) for name, column in self._columns.items()}

    def snapshot(self) -> Tensors:
        """The rows that are filled, and how many were ever added."""
        filled = {name: column[: len(self)].numpy() for name, column in self._columns.items()}
        return filled | {"met": np.array(self._added)}

    def restore(self, tensors: Tensors) -> None:
        """Go on from a `snapshot`."""
        self._added = int(tensors["met"])
        for name in sorted(tensors.keys() - {"met"}):
            self._column(name, tensors[name])[: len(self)] = torch.tensor(tensors[name])

    def _slots(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        """Where the rows with these serial numbers go. A slot past the capacity drops its row."""
        return numbers % self._capacity

    def _column(self, name: str, like: NDArray[Any]) -> torch.Tensor:
        if name not in self._columns:
            dtype = np.float16 if name.endswith("observations") else like.dtype
            self._columns[name] = torch.from_numpy(np.empty((self._capacity, *like.shape[1:]), dtype))
        return self._columns[name]


class Reservoir(Memory):
    """Every row ever added is equally likely to be kept: reservoir sampling (Vitter, 1985)."""

    def _slots(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        return np.where(numbers < self._capacity, numbers, rng.integers(numbers + 1))
