"""Chopsticks and Hit Me as reinforcement-learning environments that come with their solutions."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handzoo import agents
    from handzoo.envs.errors import HandzooError
    from handzoo.envs.game import Game
    from handzoo.envs.policy import Policy
    from handzoo.envs.registry import make_game as game
    from handzoo.evaluation import evaluate
    from handzoo.solvers import solve

__all__ = ["Game", "HandzooError", "Policy", "agents", "evaluate", "game", "solve"]

# Imported on first use, so that a program that only steps an env pays for nothing else.
_HOMES = {
    "Game": ("envs.game", "Game"),
    "HandzooError": ("envs.errors", "HandzooError"),
    "Policy": ("envs.policy", "Policy"),
    "evaluate": ("evaluation", "evaluate"),
    "game": ("envs.registry", "make_game"),
    "solve": ("solvers", "solve"),
}


def __getattr__(name: str) -> Any:
    if name == "agents":
        return importlib.import_module("handzoo.agents")
    if name not in _HOMES:
        raise AttributeError(f"module 'handzoo' has no attribute {name!r}")
    module, attribute = _HOMES[name]
    return getattr(importlib.import_module(f"handzoo.{module}"), attribute)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
