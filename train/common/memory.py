"""Stores of past play to learn from: the latest rows, or a fair sample of all of them."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from handzoo.core.files import Tensors

Rows = dict[str, NDArray[Any]]


class Memory:
    """Keeps the latest `capacity` rows. Observations are halved in size, and so are checkpoints."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._met = capacity, 0
        self._columns: dict[str, torch.Tensor] = {}

    def __len__(self) -> int:
        return min(self._met, self._capacity)

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        count = len(next(iter(rows.values())))
        wanted = self._places(self._met + np.arange(count), rng)
        # Of the rows that want one place the last has it, as if they had come one at a time.
        places, from_the_end = np.unique(wanted[::-1], return_index=True)
        fits = places < self._capacity
        targets, kept = torch.from_numpy(places[fits]), torch.from_numpy(count - 1 - from_the_end[fits])
        for name, array in rows.items():
            column = self._column(name, array)
            column.index_copy_(0, targets, torch.from_numpy(array).index_select(0, kept).to(column.dtype))
        self._met += count

    def sample(self, count: int, rng: np.random.Generator, device: str) -> dict[str, torch.Tensor]:
        rows = torch.from_numpy(rng.integers(len(self), size=count))
        return {name: column.index_select(0, rows).to(device) for name, column in self._columns.items()}

    def snapshot(self) -> Tensors:
        filled = {name: column[: len(self)].numpy() for name, column in self._columns.items()}
        return filled | {"met": np.array(self._met)}

    def restore(self, tensors: Tensors) -> None:
        self._met = int(tensors["met"])
        for name in sorted(tensors.keys() - {"met"}):
            self._column(name, tensors[name])[: len(self)] = torch.tensor(tensors[name])

    def _places(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        return numbers % self._capacity

    def _column(self, name: str, like: NDArray[Any]) -> torch.Tensor:
        if name not in self._columns:
            dtype = np.float16 if name.endswith("observations") else like.dtype
            self._columns[name] = torch.from_numpy(np.empty((self._capacity, *like.shape[1:]), dtype))
        return self._columns[name]


class Reservoir(Memory):
    """Every row ever added is equally likely to be kept: reservoir sampling (Vitter, 1985)."""

    def _places(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        return np.where(numbers < self._capacity, numbers, rng.integers(numbers + 1))
