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
from handzoo.envs.engine.kernels import TERMINATED, TRUNCATED
from handzoo.envs.engine.one_game import OneGame
from handzoo.envs.engine.single_agent import Seat, SingleAgentBatch
from handzoo.envs.render import modes


class NoGameError(HandzooError, gymnasium.error.ResetNeeded):
    """As Gymnasium's own wrapper would raise, which we leave off so that assignments reach the env."""


class Episodic(FixedOptions):
    """The options of a Gymnasium env that can be assigned."""

    _episodes: SingleAgentBatch
    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    @property
    def opponent(self) -> Agent:
        """Assign any agent, and it takes over the games in progress."""
        return self._episodes.opponent

    @opponent.setter
    def opponent(self, agent: Agent) -> None:
        self._episodes.opponent = agent

    @property
    def np_random(self) -> np.random.Generator:
        """Assigning one seeds the cards, the seats and the opponent."""
        return super().np_random  # type: ignore[misc, no-any-return]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._episodes.seed(int(generator.integers(2**63)))


class SingleAgentEnv(Episodic, gymnasium.Env[Any, Any]):
    metadata = modes.render_metadata()

    def __init__(
        self, game: Game, opponent: Agent, *, seat: Seat, render_mode: str | None, **options: Any
    ) -> None:
        self.game, self.render_mode = game, modes.checked_mode(render_mode)
        self.observation_space, self.action_space = game.observation_space, game.action_space
        self._episodes = self._game = OneGame(game, opponent, seat, **options)

    @property
    def game_state(self) -> States:
        return self._game.batch.state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None:
            self._game.batch.seed(seed)
            super().reset(seed=int(seed))
        self._game.rng = self._np_random or self.np_random
        self._game.on_move = self.render if self.render_mode == "human" else None
        self._game.begin(options or {})
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if (game := self._game).outcome < 0:
            raise NoGameError("No game is in progress: call reset() first.")
        reward = game.move(action)
        return self._observe(), reward, game.outcome == TERMINATED, game.outcome == TRUNCATED, self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, as MaskablePPO asks for them."""
        self._game.batch.require_start()
        return np.frombuffer(self._mask, np.bool_).copy()

    def render(self) -> Any:
        return self._episodes.render(self.render_mode)[0]

    def close(self) -> None:
        modes.close(self.render_mode)

    def _observe(self) -> Observation:
        observation, mask = self._game.look(self._game.seat)
        self._mask = mask.tobytes()
        return {"observation": observation, "action_mask": mask}

    def _info(self) -> dict[str, Any]:
        info = self._game.set_up.info()
        info["seat"] = self._game.seat
        return info
