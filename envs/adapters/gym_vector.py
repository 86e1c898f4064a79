"""The native Gymnasium vector adapter of any game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.aec import Observation
from handzoo.envs.adapters.gym import Episodic
from handzoo.envs.base.flags import one_of, whole_number
from handzoo.envs.base.game import Game
from handzoo.envs.base.set_up import warn_of_unknown_options
from handzoo.envs.engine.episodes import EpisodeOptions
from handzoo.envs.engine.games import Indices, checked_num_envs
from handzoo.envs.engine.single_agent import SingleAgentBatch
from handzoo.envs.render import modes

Infos = dict[str, Any]

RENDER_MODES = ("ansi", "rgb_array")
AUTORESET_MODES = (AutoresetMode.NEXT_STEP.value, AutoresetMode.SAME_STEP.value)
MAX_EPISODE_STEPS = 1_000_000_000
# Gymnasium's batched space holds bounds for every game, which take nearly three observations' room.
OBSERVATIONS_HELD = 4


class SingleAgentVectorEnv(Episodic, VectorEnv):
    """What `gymnasium.make_vec` gives: many games, whose opponent is asked about all of them at once.

    By default a finished game restarts in the next step. That is Gymnasium's own default, and the only mode
    under which the wrappers of all its versions are right.

    Example:
        >>> import gymnasium
        >>> envs = gymnasium.make_vec("handzoo/HitMe-v0", 3, opponent="rule_of_thumb")
        >>> observations, infos = envs.reset(seed=0)
        >>> observations, rewards, terminated, truncated, infos = envs.step([0, 0, 0])
        >>> terminated.tolist()
        [True, True, True]
    """

    _episodes: SingleAgentBatch

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Any,
        options: EpisodeOptions,
        *,
        seed: int | None = None,
        autoreset_mode: AutoresetMode | str | None = None,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.game = game
        self.num_envs = checked_num_envs(game, num_envs, OBSERVATIONS_HELD)
        self.autoreset_mode = _checked_autoreset_mode(autoreset_mode)
        self.render_mode = modes.checked_mode(render_mode, RENDER_MODES)
        self.metadata = modes.render_metadata(RENDER_MODES) | {"autoreset_mode": self.autoreset_mode}
        if max_episode_steps is not None:
            whole_number("max_episode_steps", max_episode_steps, 1, MAX_EPISODE_STEPS)
        self._max_steps = max_episode_steps
        self._steps = np.zeros(self.num_envs, np.int64)
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self._episodes = SingleAgentBatch(game, self.num_envs, opponent, options, seed)
        self.single_observation_space = game.observation_space
        self.single_action_space = game.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Infos]:
        """Start new episodes, and play each up to the learner's first turn.

        Args:
            seed: One random seed for all the games, or one for each.
            options: `reset_mask`, a boolean for each game, restarts only those where it is true.

        Returns:
            The learner's observations, and infos with its `seat`.
        """
        options = options or {}
        warn_of_unknown_options(options, ("reset_mask",))
        games = np.flatnonzero(self._checked_reset_mask(options.get("reset_mask", self._everywhere)))
        if isinstance(seed, Sequence | np.ndarray):
            self._episodes.seed_each(seed)
        elif seed is not None:
            self._episodes.seed(seed)
            super().reset(seed=int(seed))
        self._restart(games)
        return self._observe(), self._infos(self._everywhere)

    def step(self, actions: Any) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], Infos]:
        """Play the learner's move and all the replies, in each game.

        Args:
            actions: The learner's action in each game. That of a game which is restarting is ignored.

        Returns:
            The learner's observations, its rewards, `terminated`, `truncated` and the infos.
        """
        was_over = self._episodes.is_over()
        rewards, terminated, truncated = self._episodes.step(actions)
        self._steps += 1
        if self._max_steps is not None:
            is_due = (self._steps >= self._max_steps) & ~was_over
            self._episodes.cut_short(np.flatnonzero(is_due))
            truncated |= is_due
        is_same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        finished = np.flatnonzero(self._episodes.is_over() if is_same_step else was_over)
        finals = self._final_infos(finished) if is_same_step and len(finished) else {}
        self._restart(finished)
        return self._observe(), rewards, terminated, truncated, self._infos(self._everywhere) | finals

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, with shape (envs, actions)."""
        self._episodes.games.require_start()
        return self._masks.copy()

    def call(self, name: str) -> tuple[NDArray[np.bool_], ...]:
        """`call("action_masks")`, as Gymnasium's own vector envs take it."""
        if name != "action_masks":
            raise HandzooError(f"The games have one method, action_masks, and no {name}.")
        return tuple(self.action_masks())

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of this env, once for each game."""
        return (getattr(self, name),) * self.num_envs

    def set_attr(self, name: str, value: Any) -> None:
        """Assign an attribute that all the games share, such as `opponent`."""
        if isinstance(value, list | tuple):
            raise HandzooError(f"All the games share {name}, so give one value for it.")
        setattr(self, name, value)

    def render(self) -> Any:
        """Each game as its learner sees it."""
        frames = self._episodes.render(modes.checked_mode(self.render_mode, RENDER_MODES))
        return tuple(frames) if self.render_mode else None

    def _checked_reset_mask(self, given: Any) -> NDArray[np.bool_]:
        mask = np.asarray(given)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise HandzooError(f"reset_mask must be {self.num_envs} booleans, one for each game.")
        if not mask.all():
            self._episodes.games.require_start()
        return mask

    def _restart(self, games: Indices) -> None:
        self._episodes.restart(games)
        self._steps[games] = 0

    def _observe(self) -> Observation:
        observations, masks = self._episodes.observe()
        self._masks = masks.astype(np.bool_)
        return {"observation": observations, "action_mask": masks}

    def _infos(self, is_told: NDArray[np.bool_]) -> Infos:
        """In Gymnasium's form: each key has a twin, `_key`, that says which games have a value."""
        infos = self.game.infos(self._episodes.games.states) | {"seat": self._episodes.seats.copy()}
        for values in infos.values():
            values[~is_told] = 0
        return infos | {f"_{name}": is_told.copy() for name in infos}

    def _final_infos(self, finished: Indices) -> Infos:
        is_over = self._episodes.is_over()
        seen = zip(*self._episodes.observe(finished), strict=True)
        finals = np.full(self.num_envs, None)
        finals[finished] = [{"observation": observation, "action_mask": mask} for observation, mask in seen]
        return {
            "final_obs": finals,
            "_final_obs": is_over,
            "final_info": self._infos(is_over),
            "_final_info": is_over.copy(),
        }


def _checked_autoreset_mode(mode: AutoresetMode | str | None) -> AutoresetMode:
    if mode is None:
        return AutoresetMode.NEXT_STEP
    name = mode.value if isinstance(mode, AutoresetMode) else mode
    return AutoresetMode(one_of("autoreset_mode", name, AUTORESET_MODES))
