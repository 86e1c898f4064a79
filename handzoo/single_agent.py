"""The single-agent envs, with opponents given as `handzoo.agents.load` takes them or as policies."""

from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from handzoo.envs.adapters.gym import SingleAgentEnv
from handzoo.envs.adapters.gym_vector import SingleAgentVectorEnv
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game
from handzoo.envs.engine.single_agent import Seat, SingleAgentBatch

if TYPE_CHECKING:
    from handzoo.envs.sb3 import OneSeatVecEnv

__all__ = ["vec_env"]


def vec_env(
    game: str | Game,
    num_envs: int,
    *,
    opponent: Any = "random",
    seat: Seat = "random",
    seed: int | None = None,
    illegal: str = "raise",
    random_start: bool = False,
    render_mode: str | None = None,
    finish_turn: bool = False,
    **flags: Any,
) -> "OneSeatVecEnv":
    """A Stable-Baselines3 `VecEnv` of `num_envs` games, with the learner in one seat of each."""
    from handzoo.envs.sb3 import OneSeatVecEnv

    resolved = make_game(game, **flags)
    options: dict[str, Any] = {"illegal": illegal, "random_start": random_start, "render_mode": render_mode}
    return OneSeatVecEnv(
        resolved, num_envs, opponent, seat=seat, seed=seed, finish_turn=finish_turn, **options
    )


def gymnasium_env(
    *,
    game_id: str,
    game: Game | None = None,
    opponent: Any = "random",
    seat: Seat = "random",
    illegal: str = "forfeit",
    random_start: bool = False,
    render_mode: str | None = None,
    **flags: Any,
) -> SingleAgentEnv:
    """What `gymnasium.make` calls."""
    game, options = Makers(game_id).game(game, flags), {"illegal": illegal, "random_start": random_start}
    return SingleAgentEnv(game, opponent, seat=seat, render_mode=render_mode, **options)


# Gymnasium reads this before it makes an env, to offer modes such as rgb_array_list.
gymnasium_env.metadata = SingleAgentEnv.metadata  # type: ignore[attr-defined]


def gymnasium_vector_env(
    num_envs: int,
    *,
    game_id: str,
    opponent: Any = "random",
    seat: Seat = "random",
    illegal: str = "forfeit",
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str | None = None,
    max_episode_steps: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> SingleAgentVectorEnv:
    """What `gymnasium.make_vec` calls."""
    batch = Makers(game_id).batch_env(num_envs, illegal=illegal, **options)
    episodes = SingleAgentBatch(batch, opponent, seat, seed)
    return SingleAgentVectorEnv(
        episodes, autoreset_mode=autoreset_mode, max_episode_steps=max_episode_steps, render_mode=render_mode
    )
