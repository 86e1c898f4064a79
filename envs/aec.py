"""The PettingZoo turn-taking face of any game."""

import warnings
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from handzoo.envs.errors import HandzooError
from handzoo.envs.flags import one_of
from handzoo.envs.game import Game
from handzoo.envs.illegal import ILLEGAL_POLICIES, ForfeitWarning, action_number, describe_illegal
from handzoo.envs.rng import seed_words
from handzoo.envs.seats import seat_name
from handzoo.envs.stepping import ILLEGAL, TRUNCATED


class TurnEnv(AECEnv):  # type: ignore[misc]
    """One game as an AEC env. It makes its own checks, since the stock wrappers cost most of the speed."""

    reset_options: ClassVar[tuple[str, ...]] = ()

    def __init__(self, game: Game, *, render_mode: str | None = None, illegal: str = "raise") -> None:
        super().__init__()
        self.game = game
        self.metadata = {"name": game.id, "render_modes": ["ansi"], "is_parallelizable": False}
        self.render_mode = one_of("render_mode", render_mode, (None, *self.metadata["render_modes"]))
        self._may_forfeit = one_of("illegal", illegal, ILLEGAL_POLICIES) == "forfeit"
        self.possible_agents = [seat_name(seat) for seat in range(game.players)]
        self.agents: list[str] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, game.observation_space)
        self.action_spaces = dict.fromkeys(self.possible_agents, game.action_space)
        self.state_space = spaces.Box(
            *game.observation_range, (game.players * game.observation_size,), np.float32
        )
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._width, self._num_actions = game.observation_size, game.num_actions
        self._states = np.zeros(1, game.state_dtype)
        self._states["rng"] = seed_words(None, 1)
        self._payments = np.zeros(game.players)
        self._has_started = self._is_over = self._has_warned = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        options = options or {}
        for name in options:
            # PettingZoo's own tests pass an option called "options".
            if name not in self.reset_options and name != "options":
                allowed = ", ".join(self.reset_options)
                warnings.warn(f"Unknown reset option {name!r} is ignored. Allowed: {allowed}.", stacklevel=2)
        # A refused option must leave the running game as it was.
        states = np.zeros(1, self.game.state_dtype)
        states["rng"] = self._states["rng"] if seed is None else seed_words(seed, 1)
        self._set_up(states, options)
        self._states, self._has_started, self._is_over = states, True, False
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.possible_agents[states["to_move"][0]]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: self._info() for agent in self.agents}

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        self._require_start()
        observation, mask = np.zeros(self._width, np.float32), np.zeros(self._num_actions, np.int8)
        self.game.loops.observe_one(self.game.rules, self._states, self._seats[agent], observation, mask)
        return {"observation": observation, "action_mask": mask}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise HandzooError("No game is in progress: call reset() first.")
        if self._is_over:
            self._was_dead_step(action)
            return
        outcome = self._play(action_number(action, self._num_actions))
        if outcome == ILLEGAL:
            self._forfeit(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict(zip(self.agents, self._payments.tolist(), strict=True))
        self._accumulate_rewards()
        if outcome >= 0:
            self.agent_selection = self.possible_agents[outcome]
            return
        self._is_over = True
        (self.truncations if outcome == TRUNCATED else self.terminations).update(
            dict.fromkeys(self.agents, True)
        )
        self.agent_selection = self.possible_agents[
            (self._seats[self.agent_selection] + 1) % len(self.agents)
        ]

    def state(self) -> NDArray[np.float32]:
        """Every seat's observation end to end, for a centralised critic."""
        return np.concatenate([self.observe(agent)["observation"] for agent in self.possible_agents])

    @property
    def game_state(self) -> NDArray[np.void]:
        """A copy of the game, in the form of a batch's `state`."""
        self._require_start()
        return self._states.copy()

    def render(self) -> str | None:
        if self.render_mode is None:
            warnings.warn("render() does nothing without a render_mode.", stacklevel=2)
            return None
        state = self.game_state[0]
        return self.game.describe(state, int(state["to_move"]))

    def close(self) -> None:
        """Text rendering holds nothing to release."""

    def _set_up(self, states: NDArray[np.void], options: dict[str, Any]) -> None:
        self.game.loops.start(self.game.rules, states)

    def _info(self) -> dict[str, Any]:
        return {}

    def _play(self, action: int) -> int:
        return self.game.loops.play_one(self.game.rules, self._states, action, False, self._payments)

    def _forfeit(self, action: object) -> None:
        if not (self._may_forfeit and self._has_warned):
            message = describe_illegal(self.game, self._states, action)
            if not self._may_forfeit:
                raise HandzooError(message)
            warnings.warn(ForfeitWarning(message), stacklevel=3)
            self._has_warned = True
        self.game.loops.play_one(self.game.rules, self._states, -1, True, self._payments)

    def _require_start(self) -> None:
        if not self._has_started:
            raise HandzooError("Call reset() first.")
