"""The single-agent envs, with opponents given as `handzoo.agents.load` takes them or as policies.

An env knows nothing of names and runs. This module lies above both layers, and hands each env the loader.
"""

from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from handzoo.agents.loading import resolve
from handzoo.envs.adapters.gym import SingleAgentEnv
from handzoo.envs.adapters.gym_vector import SingleAgentVectorEnv
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game
from handzoo.envs.engine.episodes import EpisodeOptions, Seat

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
    finish_turn: bool = True,
    **flags: Any,
) -> "OneSeatVecEnv":
    """A Stable-Baselines3 `VecEnv` of many games, with the learner in one seat of each.

    Args:
        game: A game's name, or a `Game`.
        num_envs: The number of games. Their states and observations may take up to 2 GiB.
        opponent: Any agent. It plays all the other seats.
        seat: The learner's seat, or "random" for one drawn for each episode.
        seed: The random seed for the cards, the seats and the opponent.
        illegal: What an illegal move does: "raise" or "forfeit".
        random_start: Whether each episode starts from a random position, in a game that has them.
        render_mode: "rgb_array" for pictures.
        finish_turn: Whether a game that reaches its move limit is played on to the learner's turn, which is
            the position to bootstrap from. False stops it at the limit exactly, as a scorecard does.
        **flags: The game's flags.

    Returns:
        The env. Its observations are flat vectors, and MaskablePPO finds its masks.

    Example:
        >>> env = handzoo.vec_env("chopsticks", 4, opponent="lookahead", seed=0)
        >>> env.reset().shape, env.action_masks().shape
        ((4, 20), (4, 9))
    """
    from handzoo.envs.sb3 import OneSeatVecEnv  # Which imports torch.

    return OneSeatVecEnv(
        make_game(game, **flags),
        num_envs,
        opponent,
        seat=seat,
        seed=seed,
        illegal=illegal,
        random_start=random_start,
        render_mode=render_mode,
        finish_turn=finish_turn,
        load_opponent=resolve,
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
    finish_turn: bool = True,
    **flags: Any,
) -> SingleAgentEnv:
    """What `gymnasium.make` calls. The options are those of `vec_env`."""
    options = EpisodeOptions(
        seat=seat, illegal=illegal, random_start=random_start, finish_turn=finish_turn, load_opponent=resolve
    )
    return SingleAgentEnv(Makers(game_id).game(game, flags), opponent, options, render_mode)


# Gymnasium reads this before it makes an env, to offer modes such as rgb_array_list.
gymnasium_env.metadata = SingleAgentEnv.metadata  # type: ignore[attr-defined]


def gymnasium_vector_env(
    num_envs: int,
    *,
    game_id: str,
    game: Game | None = None,
    opponent: Any = "random",
    seat: Seat = "random",
    seed: int | None = None,
    illegal: str = "forfeit",
    random_start: bool = False,
    render_mode: str | None = None,
    finish_turn: bool = True,
    autoreset_mode: AutoresetMode | str | None = None,
    max_episode_steps: int | None = None,
    **flags: Any,
) -> SingleAgentVectorEnv:
    """What `gymnasium.make_vec` calls. The options are those of `vec_env`, and Gymnasium's last two."""
    options = EpisodeOptions(
        seat=seat, illegal=illegal, random_start=random_start, finish_turn=finish_turn, load_opponent=resolve
    )
    return SingleAgentVectorEnv(
        Makers(game_id).game(game, flags),
        num_envs,
        opponent,
        options,
        seed=seed,
        autoreset_mode=autoreset_mode,
        max_episode_steps=max_episode_steps,
        render_mode=render_mode,
    )
