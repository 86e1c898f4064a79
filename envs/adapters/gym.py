"""The Gymnasium adapter of any game: a single-agent batch of one, with reset options and infos."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.aec import Observation
from handzoo.envs.base.actions import action_number
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.options import FixedOptions
from handzoo.envs.base.policy import Policy
from handzoo.envs.base.set_up import SetUp
from handzoo.envs.engine.batch import BatchEnv, Indices, Moves
from handzoo.envs.engine.single_agent import Seat, SingleAgentBatch
from handzoo.envs.render import modes


class _OneGame(BatchEnv):
    options: dict[str, Any]
    on_move: Callable[[], None] | None = None

    def start(self, games: Indices) -> NDArray[np.int64]:
        self._require_seed()
        states = self._states.copy() if self.options else self._states  # A refused option changes nothing.
        self.set_up: SetUp = part(CATALOG[self.game.id].set_up)(self.game, self._rules, states, self.options)
        self._states, self._has_started = states, True
        return states["to_move"].astype(np.int64)

    def look(self, games: Indices, seats: NDArray[np.int64]) -> Any:
        if self.on_move:
            self.on_move()
        return super().look(games, seats)

    def play(self, games: Indices, actions: NDArray[Any]) -> Moves:
        self.set_up.before_move(self._states, action_number(actions[0], self._num_actions))
        moves = super().play(games, actions)
        self.set_up.after_move(self._states)
        return moves


class NoGameError(HandzooError, gymnasium.error.ResetNeeded):
    """As Gymnasium's own wrapper would raise, which we leave off so that assignments reach the env."""


class Episodic(FixedOptions):
    """The options of a Gymnasium env that can be assigned."""

    _episodes: SingleAgentBatch
    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    @property
    def opponent(self) -> Policy:
        """Assign any agent, and it takes over the games in progress."""
        return self._episodes.opponent

    @opponent.setter
    def opponent(self, agent: Policy) -> None:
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
        self, game: Game, opponent: Policy, *, seat: Seat, render_mode: str | None, **options: Any
    ) -> None:
        self.game, self.render_mode = game, modes.checked_mode(render_mode)
        self.observation_space, self.action_space = game.observation_space, game.action_space
        self._game = _OneGame(game, 1, **options)
        self._episodes, self._is_over = SingleAgentBatch(self._game, opponent, seat), True

    @property
    def game_state(self) -> States:
        return self._game.state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None:
            self._game.seed(seed)
            super().reset(seed=int(seed))
        self._game.options, self._episodes.rng = options or {}, self.np_random
        self._game.on_move = self.render if self.render_mode == "human" else None
        self._episodes.reset()
        self._is_over = False
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise NoGameError("No game is in progress: call reset() first.")
        actions = np.empty(1, np.int64 if type(action) is np.int64 else object)
        actions[0] = action
        rewards, *ends = self._episodes.step(actions)
        reward, terminated, truncated = rewards.item(), ends[0].item(), ends[1].item()
        self._is_over = terminated or truncated
        return self._observe(), reward, terminated, truncated, self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, as MaskablePPO asks for them."""
        self._game.require_start()
        return self._mask.copy()

    def render(self) -> Any:
        return self._episodes.render(self.render_mode)[0]

    def close(self) -> None:
        modes.close(self.render_mode)

    def _observe(self) -> Observation:
        observations, masks = self._episodes.observe()
        self._mask: NDArray[np.bool_] = masks[0].astype(np.bool_)
        return {"observation": observations[0], "action_mask": masks[0]}

    def _info(self) -> dict[str, Any]:
        return self._game.set_up.info() | {"seat": self._episodes.seats.item()}
