"""The batched Stable-Baselines3 adapter of any game."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.options import FixedOptions
from handzoo.envs.base.policy import Observations
from handzoo.envs.base.set_up import warn_of_unknown_options
from handzoo.envs.engine.episodes import EpisodeOptions, LoadOpponent, Seat, as_opponent
from handzoo.envs.engine.games import Indices
from handzoo.envs.engine.single_agent import SingleAgentBatch
from handzoo.envs.render import modes

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = require("stable_baselines3.common.vec_env", "train").VecEnv

__all__ = ["OneSeatVecEnv"]

RENDER_MODES = ("rgb_array",)


class OneSeatVecEnv(FixedOptions, VecEnv):
    """`num_envs` games with the learner in one seat of each, for MaskablePPO with an `MlpPolicy`.

    Make one with `handzoo.vec_env`, which describes the arguments and takes any agent as the opponent.
    Made directly, it takes only an `Agent` or a callable, unless `load_opponent` loads other things.

    Example:
        >>> env = handzoo.vec_env("hit_me", 3, seat=0, seed=0)
        >>> observations = env.reset()
        >>> observations, rewards, dones, infos = env.step(np.array([0, 0, 0]))
        >>> dones.tolist()
        [True, True, True]
    """

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Any,
        *,
        seat: Seat = "random",
        seed: int | None = None,
        illegal: str = "raise",
        random_start: bool = False,
        render_mode: str | None = None,
        finish_turn: bool = True,
        load_opponent: LoadOpponent = as_opponent,
    ) -> None:
        self.game = game
        self.render_mode = modes.checked_mode(render_mode, RENDER_MODES)
        options = EpisodeOptions(
            seat=seat,
            illegal=illegal,
            random_start=random_start,
            finish_turn=finish_turn,
            load_opponent=load_opponent,
        )
        self._batch = SingleAgentBatch(game, num_envs, opponent, options, seed)
        super().__init__(self._batch.num_envs, game.observation_space["observation"], game.action_space)
        self.metadata |= modes.render_metadata(RENDER_MODES)

    @property
    def opponent(self) -> Agent:
        """Assign any agent, and it takes over the games in progress. Under wrappers, use `set_attr`."""
        return self._batch.opponent

    @opponent.setter
    def opponent(self, agent: Any) -> None:
        self._batch.opponent = agent

    @property
    def seats(self) -> NDArray[np.int64]:
        """The learner's seat in each game."""
        return self._batch.seats.copy()

    @property
    def decisions(self) -> int:
        """Moves made so far, by all seats."""
        return self._batch.decisions

    def reset(self) -> Observations:
        """Start every game anew, and return the learner's observations."""
        warn_of_unknown_options({name for options in self._options for name in options})
        self._reset_options()
        self._batch.reset(self._seeds[0])
        self._reset_seeds()
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        """Keep the learner's actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[Observations, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        """Play the learner's moves and all the replies. A game that ends restarts at once."""
        outcome = self._batch.step(self._actions)
        dones = outcome.terminated | outcome.truncated
        finished = np.flatnonzero(dones)
        infos = self._infos(finished, outcome.truncated)
        self._batch.restart(finished)
        return self._observe(), outcome.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, with shape (envs, actions)."""
        self._batch.games.require_start()
        return self._masks.astype(np.bool_)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """The games in progress, for a checkpoint.

        Returns:
            Everything but the opponent itself, as plain arrays that safetensors can store.

        Example:
            >>> env = handzoo.vec_env("hit_me", 3, seat=1)
            >>> observations = env.reset()
            >>> env.snapshot()["seats"].tolist()
            [1, 1, 1]
        """
        return self._batch.snapshot()

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> Observations:
        """Go on from a snapshot. Set the opponent first.

        Args:
            snapshot: What `snapshot` returned, from an env with the same game and number of games.

        Returns:
            The learner's observations.

        Example:
            >>> env, other = handzoo.vec_env("hit_me", 3), handzoo.vec_env("hit_me", 3)
            >>> observations = env.reset()
            >>> np.array_equal(other.restore(env.snapshot()), observations)
            True
        """
        self._batch.restore(snapshot)
        self._reset_seeds()
        return self._observe()

    def get_images(self) -> list[Any]:
        """Each game as its learner sees it."""
        return self._batch.render(self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """An attribute of this env, once for each game."""
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Assign an attribute that all the games share, such as `opponent`."""
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise HandzooError(f"All the games share {attr_name}, so it cannot be set for some of them.")
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """`env_method("action_masks")`, which is how MaskablePPO asks."""
        if method_name != "action_masks":
            raise HandzooError(f"The games have one method, action_masks, and no {method_name}.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        """No game is a Gymnasium env of its own, so none has a wrapper."""
        return [False for _ in self._get_indices(indices)]

    def _infos(self, finished: Indices, truncated: NDArray[np.bool_]) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        observations, _ = self._batch.observe(finished)
        finals = zip(finished.tolist(), observations, truncated[finished].tolist(), strict=True)
        for game, final, is_truncated in finals:
            infos[game] = {"terminal_observation": final, "TimeLimit.truncated": is_truncated}
        return infos

    def _observe(self) -> Observations:
        observations, self._masks = self._batch.observe()
        return observations
