"""Each layer keeps a game's code in a module named after the game, so a new game edits no list here."""

import importlib
import importlib.util
from types import ModuleType

from handzoo.envs.game import Game


def module_for(package: str, game: Game) -> ModuleType | None:
    """The game's module in this package, if it has one."""
    name = f"{package}.{game.name}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None
