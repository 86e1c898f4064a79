"""Chopsticks, version 0."""

from typing import Any

from handzoo.envs.batch import BatchEnv
from handzoo.envs.chopsticks.aec import ChopsticksEnv
from handzoo.envs.chopsticks.batch import fastest_batch
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.game import Game
from handzoo.envs.parallel import ParallelTurnEnv

__all__ = ["batch_env", "env", "parallel_env", "raw_env"]


def env(
    game: Game | None = None, *, render_mode: str | None = None, illegal: str = "forfeit", **flags: Any
) -> ChopsticksEnv:
    """A PettingZoo AEC env in which an illegal move forfeits."""
    return ChopsticksEnv(Chopsticks.resolve(game, flags), render_mode=render_mode, illegal=illegal)


def raw_env(
    game: Game | None = None, *, render_mode: str | None = None, illegal: str = "raise", **flags: Any
) -> ChopsticksEnv:
    """A PettingZoo AEC env in which an illegal move raises."""
    return env(game, render_mode=render_mode, illegal=illegal, **flags)


def parallel_env(
    game: Game | None = None, *, render_mode: str | None = None, illegal: str = "forfeit", **flags: Any
) -> ParallelTurnEnv:
    """A PettingZoo parallel env, in which only the action of the seat to move counts."""
    return ParallelTurnEnv(env(game, render_mode=render_mode, illegal=illegal, **flags))


def batch_env(
    num_envs: int,
    *,
    game: Game | None = None,
    seed: int | None = None,
    illegal: str = "raise",
    random_start: bool = False,
    **flags: Any,
) -> BatchEnv:
    """`num_envs` games stepped together in compiled code."""
    resolved = Chopsticks.resolve(game, flags)
    return fastest_batch(resolved, num_envs, seed=seed, illegal=illegal, random_start=random_start)
