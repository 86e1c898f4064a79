"""An env's options are fixed when it is made, so assigning one raises rather than doing nothing."""

import functools
from typing import Any, Self, cast

from handzoo.core.errors import HandzooError
from handzoo.envs.base.catalog import CATALOG, game_classes

# The options that an env keeps as attributes, and those that it does not.
_KEPT = ("game", "num_envs", "autoreset_mode")
_NOT_KEPT = ("illegal", "random_start", "seat", "opponent", "max_episode_steps", "finish_turn")


class FixedOptions:
    """A base class of envs, which refuses an assignment to an option or to any game's flag.

    It also gives an env with a `game_state` the attributes that its game lists in `shown`.
    """

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        _guard(cast(type, cls), tuple(CATALOG))
        return super().__new__(cls)


class _SetOnce:
    """An attribute that the env's constructor sets."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, env: Any, kind: type) -> Any:
        if env is not None and self.name not in vars(env):
            raise AttributeError(f"{kind.__name__!r} object has no attribute {self.name!r}")
        return self if env is None else vars(env)[self.name]

    def __set__(self, env: Any, value: object) -> None:
        if vars(env).setdefault(self.name, value) is not value:
            self.refuse()

    def refuse(self) -> None:
        raise HandzooError(f"{self.name} cannot be set on an env that exists. Make a new env instead.")


class _ReadOnly(_SetOnce):
    """A name that nothing may set. It can be read only if the game shows it."""

    def __get__(self, env: Any, kind: type) -> Any:
        if env is not None and self.name in env.game.shown:
            return getattr(env.game, self.name)(env.game_state[0])
        return super().__get__(env, kind)

    def __set__(self, env: Any, value: object) -> None:
        self.refuse()


@functools.cache
def _guard(kind: type, game_ids: tuple[str, ...]) -> None:
    """With descriptors, because `__getattr__` and `__setattr__` would slow every step."""
    of_games = [name for game in game_classes() for name in (*game.declared_flags(), *game.shown)]
    for name in (*_KEPT, *_NOT_KEPT, *of_games):
        if not hasattr(kind, name):
            setattr(kind, name, _SetOnce(name) if name in _KEPT else _ReadOnly(name))
