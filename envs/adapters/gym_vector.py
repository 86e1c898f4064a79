"""The native Gymnasium vector adapter of any game."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.aec import Observation
from handzoo.envs.base.flags import one_of
from handzoo.envs.base.set_up import warn_of_unknown_options
from handzoo.envs.engine.batch import Indices
from handzoo.envs.engine.single_agent import SingleAgentBatch
from handzoo.envs.render import modes

Infos = dict[str, Any]

RENDER_MODES = ("ansi", "rgb_array")
AUTORESET_MODES = (AutoresetMode.SAME_STEP.value, AutoresetMode.NEXT_STEP.value)


class SingleAgentVectorEnv(VectorEnv):
    """By default a finished game restarts in the same step, so that every mask holds a legal action."""

    def __init__(
        self,
        batch: SingleAgentBatch,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
    ) -> None:
        self._batch, self.game, self.num_envs = batch, batch.game, batch.num_envs
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), AUTORESET_MODES)
        self.autoreset_mode = AutoresetMode(mode)
        self.metadata = modes.render_metadata(RENDER_MODES) | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = modes.checked_mode(render_mode, RENDER_MODES)
        self.single_observation_space = self.game.observation_space
        self.single_action_space = self.game.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Infos]:
        warn_of_unknown_options(options or {})
        self._batch.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        return self._observe(), self._seat_infos(np.ones(self.num_envs, np.bool_))

    def step(self, actions: Any) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], Infos]:
        was_over = np.flatnonzero(self._batch.is_over())
        outcome = self._batch.step(actions)
        finals: Infos = {}
        if self.autoreset_mode == AutoresetMode.NEXT_STEP:
            self._batch.restart(was_over)
        elif len(finished := np.flatnonzero(self._batch.is_over())):
            finals = self._final_infos(finished)
            self._batch.restart(finished)
        infos = self._seat_infos(np.ones(self.num_envs, np.bool_)) | finals
        return self._observe(), *outcome, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, with shape (envs, actions)."""
        self._batch.batch.require_start()
        return self._masks.copy()

    def call(self, name: str) -> tuple[NDArray[np.bool_], ...]:
        """`call("action_masks")`, as Gymnasium's own vector envs take it."""
        if name != "action_masks":
            raise HandzooError(f"The games have one method, action_masks, and no {name}.")
        return tuple(self.action_masks())

    def render(self) -> Any:
        frames = self._batch.render(self.render_mode)
        return tuple(frames) if self.render_mode else None

    def _observe(self) -> Observation:
        observations, masks = self._batch.observe()
        self._masks = masks.astype(np.bool_)
        return {"observation": observations, "action_mask": masks}

    def _seat_infos(self, which: NDArray[np.bool_]) -> Infos:
        return {"seat": self._batch.seats * which, "_seat": which.copy()}

    def _final_infos(self, finished: Indices) -> Infos:
        is_over, finals = self._batch.is_over(), np.full(self.num_envs, None)
        seen = zip(*self._batch.observe(finished), strict=True)
        finals[finished] = [{"observation": observation, "action_mask": mask} for observation, mask in seen]
        return {
            "final_obs": finals,
            "_final_obs": is_over,
            "final_info": self._seat_infos(is_over),
            "_final_info": is_over.copy(),
        }
