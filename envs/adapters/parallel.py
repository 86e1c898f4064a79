"""The PettingZoo parallel adapter of any game."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.aec import Observation, TurnEnv
from handzoo.envs.base.options import FixedOptions

Infos = dict[str, dict[str, Any]]


class ParallelTurnEnv(FixedOptions, ParallelEnv):  # type: ignore[misc]
    """One move a step. A seat that is not to move has action 0 alone, and what it sends is ignored."""

    def __init__(self, turns: TurnEnv) -> None:
        self._turns = turns
        self.game, self.metadata = turns.game, turns.metadata
        self.possible_agents, self.state_space = turns.possible_agents, turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.agents: list[str] = []

    agent_selection = property(lambda self: self._turns.agent_selection)
    game_state = property(lambda self: self._turns.game_state)
    render_mode = property(
        lambda self: self._turns.render_mode, lambda self, mode: setattr(self._turns, "render_mode", mode)
    )

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._turns.fresh_infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise HandzooError("No game is in progress: call reset() first.")
        turns = self._turns
        if not isinstance(actions, Mapping) or turns.agent_selection not in actions:
            raise HandzooError(
                f"actions must be a dict with an action for {turns.agent_selection}, who is to move."
            )
        turns.step(actions[turns.agent_selection])
        if turns.is_over:
            self.agents = []
        return (
            self._observations(),
            turns.rewards.copy(),
            turns.terminations.copy(),
            turns.truncations.copy(),
            turns.fresh_infos(),
        )

    def state(self) -> NDArray[np.float32]:
        return self._turns.state()

    def render(self) -> Any:
        return self._turns.render()

    def close(self) -> None:
        self._turns.close()

    def _observations(self) -> dict[str, Observation]:
        observations = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        for agent in self.agents:
            if agent != self._turns.agent_selection:
                observations[agent]["action_mask"][0] = 1
        return observations
