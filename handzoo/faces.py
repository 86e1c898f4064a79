"""The one-seat envs, with opponents given as `handzoo.agents.load` takes them or as policies."""

import importlib
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from handzoo.agents.loading import Agent, resolve
from handzoo.envs.game import Game
from handzoo.envs.gym import OneSeatEnv
from handzoo.envs.gym_vector import OneSeatVectorEnv
from handzoo.envs.one_seat import OneSeatBatch, Seat
from handzoo.envs.registry import GAMES, make_game

if TYPE_CHECKING:
    from handzoo.envs.sb3 import OneSeatVecEnv

__all__ = ["vec_env"]


def vec_env(
    game: str | Game,
    num_envs: int,
    *,
    opponent: Agent = "random",
    seat: Seat = "random",
    seed: int | None = None,
    illegal: str = "raise",
    random_start: bool = False,
    render_mode: str | None = None,
    **flags: Any,
) -> "OneSeatVecEnv":
    """A Stable-Baselines3 `VecEnv` of `num_envs` games, with the learner in one seat of each."""
    from handzoo.envs.sb3 import OneSeatVecEnv

    resolved = make_game(game, **flags)
    return OneSeatVecEnv(
        resolved,
        num_envs,
        resolve(opponent, resolved),
        seat=seat,
        seed=seed,
        illegal=illegal,
        random_start=random_start,
        render_mode=render_mode,
    )


def gymnasium_env(
    *,
    game_id: str,
    game: Game | None = None,
    opponent: Agent = "random",
    seat: Seat = "random",
    illegal: str = "forfeit",
    random_start: bool = False,
    render_mode: str | None = None,
    **flags: Any,
) -> OneSeatEnv:
    """What `gymnasium.make` calls."""
    turns = importlib.import_module(f"handzoo.envs.{game_id}").env(game, illegal=illegal, **flags)
    policy = resolve(opponent, turns.game)
    return OneSeatEnv(turns, policy, seat=seat, random_start=random_start, render_mode=render_mode)


# Gymnasium reads this before it makes an env, to offer modes such as rgb_array_list.
gymnasium_env.metadata = OneSeatEnv.metadata  # type: ignore[attr-defined]


def gymnasium_vector_env(
    num_envs: int,
    *,
    game_id: str,
    game: Game | None = None,
    opponent: Agent = "random",
    seat: Seat = "random",
    illegal: str = "forfeit",
    random_start: bool = False,
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    **flags: Any,
) -> OneSeatVectorEnv:
    """What `gymnasium.make_vec` calls."""
    resolved = GAMES[game_id].resolve(game, flags)
    policy = resolve(opponent, resolved)
    batch = OneSeatBatch(resolved, num_envs, policy, seat=seat, illegal=illegal, random_start=random_start)
    return OneSeatVectorEnv(batch, autoreset_mode=autoreset_mode, render_mode=render_mode)
