"""The Gymnasium adapter of any game: one game, with the learner in one seat."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.aec import Observation
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.options import FixedOptions
from handzoo.envs.engine.episodes import EpisodeOptions, Episodes
from handzoo.envs.engine.kernels import TERMINATED, TRUNCATED
from handzoo.envs.engine.one_game import OneGame
from handzoo.envs.render import modes


class NoGameError(HandzooError, gymnasium.error.ResetNeeded):
    """As Gymnasium's own wrapper would raise, which we leave off so that assignments reach the env."""


class Episodic(FixedOptions):
    """The options of a Gymnasium env that can be assigned."""

    _episodes: Episodes
    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    @property
    def opponent(self) -> Agent:
        """Assign any agent, and it takes over the games in progress."""
        return self._episodes.opponent

    @opponent.setter
    def opponent(self, agent: Any) -> None:
        self._episodes.opponent = agent

    @property
    def np_random(self) -> np.random.Generator:
        """Assigning one seeds the cards, the seats and the opponent."""
        return super().np_random  # type: ignore[misc, no-any-return]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark for a seed that is not known.
        self._episodes.seed(int(generator.integers(2**63)))


class SingleAgentEnv(Episodic, gymnasium.Env[Any, Any]):
    """What `gymnasium.make` gives: a step is the learner's move and all the replies.

    Example:
        >>> import gymnasium
        >>> env = gymnasium.make("handzoo/Chopsticks-v0", opponent="lookahead", seat=0)
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(0)
        >>> reward, terminated, info
        (0.0, False, {'seat': 0})
    """

    metadata = modes.render_metadata()

    _episodes: OneGame

    def __init__(
        self, game: Game, opponent: Any, options: EpisodeOptions, render_mode: str | None = None
    ) -> None:
        self.game = game
        self.render_mode = modes.checked_mode(render_mode)
        self.observation_space = game.observation_space
        self.action_space = game.action_space
        self._episodes = OneGame(game, opponent, options)

    @property
    def game_state(self) -> States:
        """A copy of the game, in the form of a batch's `state`."""
        return self._episodes.state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode, and play up to the learner's first turn.

        Args:
            seed: The random seed for the cards, the seat and the opponent.
            options: The game's set-up for this episode, such as `hands` or `deck`.

        Returns:
            The learner's observation, and an info with its `seat`.
        """
        episodes = self._episodes
        if seed is not None:
            episodes.games.seed(seed)
            super().reset(seed=int(seed))
        episodes.rng = self._np_random or self.np_random
        episodes.on_move = self.render if self.render_mode == "human" else None
        episodes.begin(options or {})
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play the learner's move and all the replies.

        Args:
            action: The learner's action.

        Returns:
            The learner's observation, its reward, `terminated`, `truncated` and the info.
        """
        episodes = self._episodes
        if episodes.outcome < 0:
            raise NoGameError("No game is in progress: call reset() first.")
        reward = episodes.move(action)
        outcome = episodes.outcome
        return self._observe(), reward, outcome == TERMINATED, outcome == TRUNCATED, self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, as MaskablePPO asks for them."""
        self._episodes.games.require_start()
        return np.frombuffer(self._mask, np.bool_).copy()

    def render(self) -> Any:
        """The table as the learner sees it."""
        return self._episodes.render(self.render_mode)[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        modes.close(self.render_mode)

    def _observe(self) -> Observation:
        observation, mask = self._episodes.observe()
        self._mask = mask.tobytes()  # The caller may write to the array.
        return {"observation": observation, "action_mask": mask}

    def _info(self) -> dict[str, Any]:
        info = self._episodes.set_up.info()
        info["seat"] = self._episodes.seat
        return info
