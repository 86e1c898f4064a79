"""The reward rule of both games."""

from collections.abc import Collection


def scores(players: int, first: Collection[int]) -> list[float]:
    """Each seat's score when the seats in `first` share first place."""
    return [
        (players / len(first) - 1) / (players - 1) if seat in first else -1 / (players - 1)
        for seat in range(players)
    ]
