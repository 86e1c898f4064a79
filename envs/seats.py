"""What both games say about the table: who sits where, and what first place pays."""

from handzoo.envs.compiled import inlined


def seat_name(seat: int) -> str:
    return f"player_{seat}"


@inlined
def seat_after(seat: int, distance: int, players: int) -> int:
    """The seat `distance` places to the left, for a distance from 0 to `players`."""
    seat += distance
    return seat - players if seat >= players else seat


@inlined
def place_score(is_first: bool, sharing_first: int, players: int) -> float:
    """A seat's zero-sum score when `sharing_first` of the `players` seats share first place."""
    return ((players / sharing_first if is_first else 0.0) - 1.0) / (players - 1)
