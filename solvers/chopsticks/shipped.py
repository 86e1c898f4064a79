"""The equilibria that ship with the package: one action for each position of each table.

`python -m handzoo.solvers.chopsticks.shipped` rebuilds them, and prints what it found.
"""

import functools
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.files import DAMAGE, Tensors, read_tensors, write_tensors
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.equilibrium import find, with_default_limit

ID = "chopsticks_v0/equilibrium-1"  # Other strategies need another id, and another file.
FILE = Path(__file__).with_name("equilibrium-1.safetensors")

_SPLITS = [{}, {"revive": False}, {"splits": False}, {"nubs": True}, {"nubs": True, "revive": False}]
_PUBLISHED = [{"zombies": zombies, **flags} for zombies in (False, True) for flags in _SPLITS]
TABLES = [
    *(Chopsticks.from_flags({"players": 3, **flags}) for flags in _PUBLISHED),
    *(Chopsticks.from_flags({"players": 4, **flags}) for flags in _PUBLISHED if "nubs" not in flags),
]


def proven_from(game: Chopsticks) -> int | None:
    """The `max_moves` from which the shipped strategy is an equilibrium, or None if the table has none."""
    _, limits = _read()
    return limits.get(_name(game))


def shipped_actions(game: Chopsticks) -> NDArray[np.uint8]:
    """The equilibrium's action in each position."""
    compressed, _ = _read()
    return np.frombuffer(zlib.decompress(compressed[_name(game)].tobytes()), np.uint8)


def rebuild() -> None:
    """Search every table again, and overwrite the shipped file."""
    tensors = {}
    limits = {}
    for game in TABLES:
        actions, least_moves, measures = find(game)
        print(f"{game}: from max_moves={least_moves}, {measures}", flush=True)
        if least_moves:
            tensors[_name(game)] = np.frombuffer(zlib.compress(actions.tobytes(), 9), np.uint8)
            limits[_name(game)] = least_moves
    write_tensors(FILE, tensors, limits)


def _name(game: Chopsticks) -> str:
    return str(with_default_limit(game))


@functools.cache
def _read() -> tuple[Tensors, dict[str, int]]:
    try:
        return read_tensors(FILE)
    except DAMAGE as error:
        raise HandzooError(f"{FILE} is missing or damaged ({error}). Install handzoo again.") from None


if __name__ == "__main__":
    rebuild()
