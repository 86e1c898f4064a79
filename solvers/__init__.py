"""Solutions, best responses and bounds."""

import importlib
from typing import Any, Protocol

from handzoo.envs.errors import HandzooError
from handzoo.envs.game import Game
from handzoo.envs.registry import make_game
from handzoo.solvers.by_game import module_for

__all__ = ["Solution", "solve"]


class Solution(Protocol):
    def to_dict(self) -> dict[str, Any]:
        """The figures, as `handzoo solve --json` prints them."""

    def describe(self) -> str:
        """The figures in words."""


def solve(game: str | Game, /, **flags: Any) -> Solution:
    """Solve a game, or read its solution from the cache. A game too large is refused at once."""
    game = make_game(game, **flags)
    package = module_for(__name__, game)
    if package is None:
        raise HandzooError(f"{game.name} has no solver.")
    solution: Solution = importlib.import_module(f"{package.__name__}.solve").solve(game)
    return solution
