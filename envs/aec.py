"""The PettingZoo turn-taking face of any game."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from handzoo.envs import rendering
from handzoo.envs.direct import Actions, DirectLoops
from handzoo.envs.errors import HandzooError
from handzoo.envs.game import Game
from handzoo.envs.illegal import Referee, action_number
from handzoo.envs.rng import seed_words
from handzoo.envs.seats import seat_name
from handzoo.envs.stepping import ILLEGAL, TRUNCATED

Observation = dict[str, NDArray[Any]]


def warn_of_unknown_options(names: Iterable[str], allowed: tuple[str, ...]) -> None:
    for name in names:
        # PettingZoo's own tests pass an option called "options".
        if name not in allowed and name != "options":
            choices = ", ".join(allowed) or "none"
            warnings.warn(f"Unknown reset option {name!r} is ignored. Allowed: {choices}.", stacklevel=3)


class TurnEnv(AECEnv):  # type: ignore[misc]
    """One game as an AEC env. It makes its own checks, since the stock wrappers cost most of the speed."""

    reset_options: ClassVar[tuple[str, ...]] = ()

    def __init__(self, game: Game, *, render_mode: str | None = None, illegal: str = "raise") -> None:
        super().__init__()
        self.game = game
        self.metadata = {"name": game.id, "is_parallelizable": False} | rendering.render_metadata()
        self.render_mode = rendering.checked_mode(render_mode)
        self._referee = Referee(game, illegal, is_batched=False)
        self.possible_agents = [seat_name(seat) for seat in range(game.players)]
        self.agents: list[str] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, game.observation_space)
        self.action_spaces = dict.fromkeys(self.possible_agents, Actions(game.num_actions))
        low, high = game.observation_range
        self.state_space = spaces.Box(low, high, (game.players * game.observation_size,), np.float32)
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._loops, self._rules = DirectLoops(game), game.rules
        self._width, self._num_actions = game.observation_size, game.num_actions
        self._states = np.zeros(1, game.state_dtype)
        self._states["rng"] = seed_words(None, 1)
        self._payments = np.zeros(game.players)
        self._no_rewards = dict.fromkeys(self.possible_agents, 0.0)
        self._not_ended = dict.fromkeys(self.possible_agents, False)
        self._has_started = self.is_over = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        states = self._states
        if options:
            warn_of_unknown_options(options, self.reset_options)
            states = states.copy()  # A refused option must leave the running game as it was.
        if seed is not None:
            states["rng"] = seed_words(seed, 1)
        self._set_up(states, options or {})
        self._states, self._has_started, self.is_over = states, True, False
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.possible_agents[states["to_move"].item()]
        self.rewards, self._cumulative_rewards = self._no_rewards.copy(), self._no_rewards.copy()
        self.terminations, self.truncations = self._not_ended.copy(), self._not_ended.copy()
        self.infos = self.fresh_infos()
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._require_start()
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def observe(self, agent: str) -> Observation:
        self._require_start()
        observation, mask = np.empty(self._width, np.float32), np.zeros(self._num_actions, np.int8)
        self._loops.observe(self._rules, self._states, self._seats[agent], observation, mask)
        return {"observation": observation, "action_mask": mask}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise HandzooError("No game is in progress: call reset() first.")
        if self.is_over:
            self._leave(action)
            return
        outcome = self._play(action_number(action, self._num_actions))
        if outcome == ILLEGAL:
            self._referee.object_to(action, self._states)
            self._loops.play(self._rules, self._states, -1, True, self._payments)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = self._no_rewards.copy()
        if any(payments := self._payments.tolist()):
            for agent, seat in self._seats.items():
                self.rewards[agent] = payments[seat]
                self._cumulative_rewards[agent] += payments[seat]
        if outcome >= 0:
            self.agent_selection = self.possible_agents[outcome]
        else:
            self._end(self.truncations if outcome == TRUNCATED else self.terminations)
        if self.render_mode == "human":
            self.render()

    def state(self) -> NDArray[np.float32]:
        """Every seat's observation end to end, for a centralised critic."""
        return np.concatenate([self.observe(agent)["observation"] for agent in self.possible_agents])

    @property
    def game_state(self) -> NDArray[np.void]:
        """A copy of the game, in the form of a batch's `state`."""
        self._require_start()
        return self._states.copy()

    def is_out(self, seat: int) -> bool:
        """The seat will neither move nor be paid again, though others may play on."""
        return bool(self.game.modules.logic.is_out(self._states[0], seat))

    def fresh_infos(self) -> dict[str, dict[str, Any]]:
        """What each seat is told, in arrays that are shared with nothing."""
        return {agent: {} for agent in self.possible_agents}

    def render(self) -> Any:
        """The table as the seat to move sees it."""
        state = self.game_state[0] if self.render_mode else self._states[0]
        return rendering.render(self.render_mode, self.game, state, int(state["to_move"]))

    def close(self) -> None:
        rendering.close(self.render_mode)

    def _set_up(self, states: NDArray[np.void], options: dict[str, Any]) -> None:
        self._loops.start(self._rules, states)

    def _play(self, action: int) -> int:
        outcome: int = self._loops.play(self._rules, self._states, action, False, self._payments)
        return outcome

    def _end(self, flags: dict[str, bool]) -> None:
        self.is_over = True
        flags.update(dict.fromkeys(self.agents, True))
        self.agent_selection = self.agents[(self._seats[self.agent_selection] + 1) % len(self.agents)]

    def _leave(self, action: Any) -> None:
        """After the end, each seat takes one last step, with the action None."""
        if action is not None:
            raise HandzooError(f"The game is over, so the only valid action is None, not {action!r}.")
        agent = self.agent_selection
        self.agents.remove(agent)
        del (
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
            self._cumulative_rewards[agent],
        )
        self.rewards = dict.fromkeys(self.agents, 0.0)
        if self.agents:
            self.agent_selection = self.agents[0]

    def _require_start(self) -> None:
        if not self._has_started:
            raise HandzooError("Call reset() first.")
