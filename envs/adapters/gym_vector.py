"""The native Gymnasium vector adapter of any game."""

import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.aec import Observation
from handzoo.envs.adapters.gym import Episodic
from handzoo.envs.base.flags import one_of, whole_number
from handzoo.envs.base.set_up import warn_of_unknown_options
from handzoo.envs.engine.batch import Indices
from handzoo.envs.engine.single_agent import SingleAgentBatch
from handzoo.envs.render import modes

Infos = dict[str, Any]

RENDER_MODES = ("ansi", "rgb_array")
AUTORESET_MODES = (AutoresetMode.SAME_STEP.value, AutoresetMode.NEXT_STEP.value)


class SingleAgentVectorEnv(Episodic, VectorEnv):
    """By default a finished game restarts in the same step, so that every mask holds a legal action."""

    def __init__(
        self,
        episodes: SingleAgentBatch,
        *,
        autoreset_mode: AutoresetMode | str | None = None,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._episodes, self.game, self.num_envs = episodes, episodes.game, episodes.num_envs
        mode = getattr(autoreset_mode, "value", autoreset_mode) or _default_mode()
        self.autoreset_mode = AutoresetMode(one_of("autoreset_mode", mode, AUTORESET_MODES))
        self._limit = max_episode_steps
        if max_episode_steps is not None:
            whole_number("max_episode_steps", max_episode_steps, 1)
        self._steps = np.zeros(self.num_envs, np.int64)
        self.metadata = modes.render_metadata(RENDER_MODES) | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = modes.checked_mode(render_mode, RENDER_MODES)
        self.single_observation_space = self.game.observation_space
        self.single_action_space = self.game.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Infos]:
        warn_of_unknown_options(options or {})
        if isinstance(seed, Sequence | np.ndarray):
            self._episodes.seed_each(seed)
        elif seed is not None:
            self._episodes.seed(seed)
            super().reset(seed=int(seed))
        self._episodes.reset()
        self._steps[:] = 0
        return self._observe(), self._infos(np.ones(self.num_envs, np.bool_))

    def step(self, actions: Any) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], Infos]:
        was_over = self._episodes.is_over()
        rewards, terminated, truncated = self._episodes.step(actions)
        self._steps += 1
        if self._limit is not None:
            truncated |= (is_due := (self._steps >= self._limit) & ~was_over)
            self._episodes.cut_short(np.flatnonzero(is_due))
        is_same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        finished = np.flatnonzero(self._episodes.is_over() if is_same_step else was_over)
        finals = self._final_infos(finished) if is_same_step and len(finished) else {}
        self._episodes.restart(finished)
        self._steps[finished] = 0
        return self._observe(), rewards, terminated, truncated, self._infos(self._steps >= 0) | finals

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, with shape (envs, actions)."""
        self._episodes.batch.require_start()
        return self._masks.copy()

    def call(self, name: str) -> tuple[NDArray[np.bool_], ...]:
        """`call("action_masks")`, as Gymnasium's own vector envs take it."""
        if name != "action_masks":
            raise HandzooError(f"The games have one method, action_masks, and no {name}.")
        return tuple(self.action_masks())

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return (getattr(self, name),) * self.num_envs

    def set_attr(self, name: str, value: Any) -> None:
        if isinstance(value, list | tuple):
            raise HandzooError(f"All the games share {name}, so give one value for it.")
        setattr(self, name, value)

    def render(self) -> Any:
        frames = self._episodes.render(modes.checked_mode(self.render_mode, RENDER_MODES))
        return tuple(frames) if self.render_mode else None

    def _observe(self) -> Observation:
        observations, masks = self._episodes.observe()
        self._masks = masks.astype(np.bool_)
        return {"observation": observations, "action_mask": masks}

    def _infos(self, which: NDArray[np.bool_]) -> Infos:
        infos = self._episodes.batch.infos() | {"seat": self._episodes.seats.copy()}
        for values in infos.values():
            values[~which] = 0
        return infos | {f"_{name}": which.copy() for name in infos}

    def _final_infos(self, finished: Indices) -> Infos:
        is_over, finals = self._episodes.is_over(), np.full(self.num_envs, None)
        seen = zip(*self._episodes.observe(finished), strict=True)
        finals[finished] = [{"observation": observation, "action_mask": mask} for observation, mask in seen]
        return {
            "final_obs": finals,
            "_final_obs": is_over,
            "final_info": self._infos(is_over),
            "_final_info": is_over.copy(),
        }


def _default_mode() -> str:
    if gymnasium.__version__.startswith(("1.2.", "1.3.")):
        warnings.warn(
            f"RecordEpisodeStatistics of gymnasium {gymnasium.__version__} logs wrong returns for envs that "
            "restart in the same step. Give autoreset_mode='NextStep' to use it, or else 'SameStep'.",
            stacklevel=5,
        )
    return AutoresetMode.SAME_STEP.value
