"""Chopsticks and Hit Me as reinforcement-learning environments that come with their solutions."""

import importlib
from typing import TYPE_CHECKING, Any

from handzoo.registration import register as _register

if TYPE_CHECKING:
    from handzoo import agents
    from handzoo.configs.suite import suite
    from handzoo.envs.errors import HandzooError
    from handzoo.envs.game import Game
    from handzoo.envs.policy import Policy
    from handzoo.envs.registry import make_game as game
    from handzoo.evaluation import evaluate
    from handzoo.faces import vec_env
    from handzoo.solvers import solve
    from handzoo.train.run import Run

__all__ = ["Game", "HandzooError", "Policy", "Run", "agents", "evaluate", "game", "solve", "suite", "vec_env"]

_register()

# Imported on first use, so that a program that only steps an env pays for nothing else.
_HOMES = {
    "Game": ("envs.game", "Game"),
    "HandzooError": ("envs.errors", "HandzooError"),
    "Policy": ("envs.policy", "Policy"),
    "Run": ("train.run", "Run"),
    "evaluate": ("evaluation", "evaluate"),
    "game": ("envs.registry", "make_game"),
    "solve": ("solvers", "solve"),
    "suite": ("configs.suite", "suite"),
    "vec_env": ("faces", "vec_env"),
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
