"""What every game says about the table: who sits where, and what first place pays."""

import numpy as np

from handzoo.core.jit import inlined


def seat_name(seat: int) -> str:
    """A seat's name as a PettingZoo agent."""
    return f"player_{seat}"


def seen_name(distance: int, players: int) -> str:
    """What an observer calls the seat this far to its left."""
    return "You" if distance == 0 else "Opponent" if players == 2 else f"Opponent {distance}"


@inlined
def small_index(number: int) -> int:
    """A number from 0 to 255, marked as such so that indexing with it needs no test for a negative."""
    return int(np.int64(np.uint8(number)))


@inlined
def seat_after(seat: int, distance: int, players: int) -> int:
    """The seat `distance` places to the left, for a distance from 0 to `players`."""
    seat += distance
    return small_index(seat - players if seat >= players else seat)


@inlined
def place_score(is_first: bool, sharing_first: int, players: int) -> float:
    """A seat's zero-sum score when `sharing_first` of the `players` seats share first place."""
    return ((players / sharing_first if is_first else 0.0) - 1.0) / (players - 1)
