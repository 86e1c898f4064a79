"""The batched Stable-Baselines3 adapter of any game."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError, require
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.options import FixedOptions
from handzoo.envs.base.policy import Observations
from handzoo.envs.base.set_up import warn_of_unknown_options
from handzoo.envs.engine.batch import Indices
from handzoo.envs.engine.single_agent import Seat, SingleAgentBatch
from handzoo.envs.render import modes

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = require("stable_baselines3.common.vec_env", "train").VecEnv

__all__ = ["OneSeatVecEnv"]


class OneSeatVecEnv(FixedOptions, VecEnv):
    """`num_envs` games with the learner in one seat of each, for MaskablePPO with an `MlpPolicy`."""

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Agent,
        *,
        seat: Seat = "random",
        seed: int | None = None,
        illegal: str = "raise",
        random_start: bool = False,
        render_mode: str | None = None,
        finish_turn: bool = False,
    ) -> None:
        self.game, self.render_mode = game, modes.checked_mode(render_mode, ("rgb_array",))
        batch = Makers(game.id).batch_env(num_envs, game=game, illegal=illegal, random_start=random_start)
        self._batch = SingleAgentBatch(batch, opponent, seat, seed, finish_turn)
        super().__init__(self._batch.num_envs, game.observation_space["observation"], game.action_space)
        self.metadata |= modes.render_metadata(("rgb_array",))

    @property
    def opponent(self) -> Agent:
        """Assign any agent, and it takes over the games in progress. Under wrappers, use `set_attr`."""
        return self._batch.opponent

    @opponent.setter
    def opponent(self, policy: Agent) -> None:
        self._batch.opponent = policy

    @property
    def seats(self) -> NDArray[np.int64]:
        """The learner's seat in each game."""
        return self._batch.seats.copy()

    @property
    def decisions(self) -> int:
        """Moves made so far, by all seats."""
        return self._batch.decisions

    def reset(self) -> Observations:
        warn_of_unknown_options({name for options in self._options for name in options})
        self._reset_options()
        self._batch.reset(self._seeds[0])
        self._reset_seeds()
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observations, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        outcome = self._batch.step(self._actions)
        finished = np.flatnonzero(dones := outcome.terminated | outcome.truncated)
        infos = self._infos(finished, outcome.truncated)
        self._batch.restart(finished)
        return self._observe(), outcome.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, with shape (envs, actions)."""
        self._batch.batch.require_start()
        return self._masks.astype(np.bool_)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """Everything but the opponent itself, as plain arrays that safetensors can store."""
        return self._batch.snapshot()

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> Observations:
        """Go on from a `snapshot`, and return the observations. Set the opponent first."""
        self._batch.restore(snapshot)
        self._reset_seeds()
        return self._observe()

    def get_images(self) -> list[Any]:
        return self._batch.render(self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise HandzooError(f"All the games share {attr_name}, so it cannot be set for some of them.")
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name != "action_masks":
            raise HandzooError(f"The games have one method, action_masks, and no {method_name}.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _infos(self, finished: Indices, truncated: NDArray[np.bool_]) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        finals = zip(
            finished.tolist(), self._batch.observe(finished)[0], truncated[finished].tolist(), strict=True
        )
        for game, final, is_truncated in finals:
            infos[game] = {"terminal_observation": final, "TimeLimit.truncated": is_truncated}
        return infos

    def _observe(self) -> Observations:
        observations, self._masks = self._batch.observe()
        return observations
