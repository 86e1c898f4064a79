"""The PettingZoo parallel adapter of any game."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from handzoo.core.errors import HandzooError
from handzoo.envs.adapters.aec import Observation, TurnEnv
from handzoo.envs.base.game import States
from handzoo.envs.base.options import FixedOptions

Infos = dict[str, dict[str, Any]]


class ParallelTurnEnv(FixedOptions, ParallelEnv):  # type: ignore[misc]
    """One move a step. A seat that is not to move has action 0 alone, and what it sends is ignored.

    Make one with a game's `parallel_env`, which describes the arguments.

    Example:
        >>> from handzoo.envs import hit_me_v0
        >>> env = hit_me_v0.parallel_env()
        >>> observations, infos = env.reset(seed=0)
        >>> observations, rewards, terminations, truncations, infos = env.step({"player_0": 0})
        >>> env.agent_selection
        'player_1'
    """

    def __init__(self, turns: TurnEnv) -> None:
        self._turns = turns
        self.game = turns.game
        self.metadata = turns.metadata
        self.possible_agents = turns.possible_agents
        self.state_space = turns.state_space
        self.observation_spaces = turns.observation_spaces
        self.action_spaces = turns.action_spaces
        self.agents: list[str] = []

    @property
    def agent_selection(self) -> str:
        """The agent whose action counts in the next step."""
        return str(self._turns.agent_selection)

    @property
    def game_state(self) -> States:
        """A copy of the game, in the form of a batch's `state`."""
        return self._turns.game_state

    @property
    def render_mode(self) -> str | None:
        """What `render` gives. It can be assigned."""
        return self._turns.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._turns.render_mode = mode

    def observation_space(self, agent: str) -> spaces.Dict:
        """An agent's `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        """An agent's actions."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        """Start a game.

        Args:
            seed: The random seed for the cards. Without one, the generator carries on.
            options: The game's set-up for this episode, such as `hands` or `deck`.

        Returns:
            Observations and infos, by agent.
        """
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._turns.fresh_infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play one move.

        Args:
            actions: Actions by agent. Only that of `agent_selection` is needed.

        Returns:
            Observations, rewards, terminations, truncations and infos, by agent.
        """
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
        """Every seat's observation end to end, for a centralised critic."""
        return self._turns.state()

    def render(self) -> Any:
        """The table as the seat to move sees it."""
        return self._turns.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._turns.close()

    def _observations(self) -> dict[str, Observation]:
        observations = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        for agent in self.agents:
            if agent != self._turns.agent_selection:
                observations[agent]["action_mask"][0] = 1
        return observations
