"""The PettingZoo AEC adapter of any game."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from handzoo.core.errors import HandzooError
from handzoo.envs.base.actions import action_number
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.display import shown_states
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.options import FixedOptions
from handzoo.envs.base.rng import seed_words
from handzoo.envs.base.seats import seat_name
from handzoo.envs.base.set_up import SetUp
from handzoo.envs.base.tally import TALLY
from handzoo.envs.engine.kernels import ILLEGAL, NOBODY, TRUNCATED
from handzoo.envs.illegal import Referee
from handzoo.envs.render import modes

Observation = dict[str, NDArray[Any]]

_MASK_DTYPE = np.dtype(np.int8)


class Actions(spaces.Discrete[np.int64]):
    """`Discrete`, whose own masked sample takes longer than a whole move."""

    @functools.cached_property
    def _mask_shape(self) -> tuple[int]:
        return (int(self.n),)

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        """As Gymnasium's. A mask such as the env gives takes a shortcut."""
        is_usual = type(mask) is np.ndarray and mask.dtype == _MASK_DTYPE and mask.shape == self._mask_shape
        if is_usual and probability is None and (legal := _legal_actions(mask.tobytes())):
            return legal[int(self.np_random.random() * len(legal))]
        return super().sample(mask, probability)


@functools.lru_cache(maxsize=4096)
def _legal_actions(mask: bytes) -> list[np.int64]:
    """Empty for a mask that is not all zeros and ones, so that Gymnasium deals with it."""
    values: NDArray[np.uint8] = np.frombuffer(mask, np.uint8)
    return list(np.flatnonzero(values)) if values.max() == 1 else []


class TurnEnv(FixedOptions, AECEnv):  # type: ignore[misc]
    """One game as an AEC env. It makes its own checks, since the stock wrappers cost most of the speed.

    Make one with a game's `env` or `raw_env`, which describe the arguments.

    Example:
        >>> from handzoo.envs import chopsticks_v0
        >>> env = chopsticks_v0.env()
        >>> env.reset(options={"hands": [[1, 3], [0, 2]]})
        >>> env.step(3)
        >>> env.rewards
        {'player_0': 1.0, 'player_1': -1.0}
    """

    def __init__(self, game: Game, *, render_mode: str | None = None, illegal: str = "raise") -> None:
        super().__init__()
        self.game = self._game = game  # The public one is guarded, which makes it slow to read.
        self.metadata = {"name": game.id, "is_parallelizable": False} | modes.render_metadata()
        self.render_mode = modes.checked_mode(render_mode)
        self._referee = Referee(game, illegal)
        self.possible_agents = [seat_name(seat) for seat in range(game.players)]
        self.agents: list[str] = []
        self.observation_spaces = {agent: game.observation_space for agent in self.possible_agents}  # noqa: C420
        self.action_spaces = {agent: Actions(game.num_actions) for agent in self.possible_agents}
        low, high = game.observation_range
        self.state_space = spaces.Box(low, high, (game.players * game.observation_size,), np.float32)
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._kernels = game.kernels
        self._rules = game.rules
        self._set_up_class = part(CATALOG[game.id].set_up)
        self._num_actions = game.num_actions
        self._states = np.zeros(1, game.state_dtype)
        self._payments = np.zeros(game.players)
        self._no_payments = [0.0] * game.players
        self._has_started = False
        self.is_over = False
        # Copying an array or a dict takes half as long as making one.
        self._blank_observation = np.zeros(game.observation_size, np.float32)
        self._blank_mask = np.zeros(game.num_actions, _MASK_DTYPE)
        self._no_rewards = dict.fromkeys(self.possible_agents, 0.0)
        self._not_ended = dict.fromkeys(self.possible_agents, False)

    def observation_space(self, agent: str) -> spaces.Dict:
        """An agent's `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        """An agent's actions. Each agent's space has a generator of its own."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game.

        Args:
            seed: The random seed for the cards. Without one, the generator carries on.
            options: The game's set-up for this episode, such as `hands` or `deck`.
        """
        states = self._states.copy() if options else self._states  # A refused option changes nothing.
        if seed is not None or not self._has_started:  # Not sooner, so that copies of a new env differ.
            states["rng"] = seed_words(seed, 1)
        self._set_up: SetUp = self._set_up_class(self._game, self._rules, states, options or {})
        self._states = states
        self._has_started = True
        self.is_over = False
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.possible_agents[states["to_move"].item()]
        self.rewards = self._no_rewards.copy()
        self._cumulative_rewards = self._no_rewards.copy()
        self.terminations = self._not_ended.copy()
        self.truncations = self._not_ended.copy()
        self.infos = self.fresh_infos()
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """The agent to step, again and again, until all have left or `max_iter` steps are taken."""
        self._require_start()
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def observe(self, agent: str) -> Observation:
        """What an agent sees. Its mask is all zeros off turn and at the end."""
        if not self._has_started:
            self._require_start()
        observation = self._blank_observation.copy()
        mask = self._blank_mask.copy()
        self._kernels.observe_one(self._rules, self._states, self._seats[agent], observation, mask)
        return {"observation": observation, "action_mask": mask}

    def step(self, action: Any) -> None:
        """Play one move.

        Args:
            action: The action of `agent_selection`. After the end, each agent takes one more step with None.
        """
        if not self.agents:
            raise HandzooError("No game is in progress: call reset() first.")
        if self.is_over:
            self._leave(action)
            return
        number = action_number(action, self._num_actions)
        if self._set_up.steers:
            self._set_up.before_move(self._states, number)
        outcome = self._kernels.play_one(self._rules, self._states, number, False, self._payments, NOBODY)
        if (outcome < 0 or self._set_up.watches) and self._set_up.after_move(self._states):
            self.infos = self.fresh_infos()
        if outcome == ILLEGAL:
            self._referee.object_to(action, self._states)
            self._kernels.play_one(self._rules, self._states, -1, True, self._payments, NOBODY)
        TALLY.decisions += 1
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = self._no_rewards.copy()
        if (payments := self._payments.tolist()) != self._no_payments:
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
    def game_state(self) -> States:
        """A copy of the game, in the form of a batch's `state`."""
        self._require_start()
        return shown_states(self._game, self._states.copy())

    def is_out(self, seat: int) -> bool:
        """The seat will neither move nor be paid again, though others may play on."""
        return bool(self.game.modules.logic.is_out(self._states[0], seat))

    def fresh_infos(self) -> dict[str, dict[str, Any]]:
        """Every agent's info, in arrays that are shared with nothing."""
        return {agent: self._set_up.info() for agent in self.possible_agents}

    def render(self) -> Any:
        """The table as the seat to move sees it."""
        if self.render_mode:
            self._require_start()
        state = self._states[0]
        return modes.render(self.render_mode, self.game, state, int(state["to_move"]))

    def close(self) -> None:
        """Close the window, if there is one."""
        modes.close(self.render_mode)

    def _end(self, flags: dict[str, bool]) -> None:
        """All seats finish together, in `terminations` or in `truncations`."""
        self.is_over = True
        for agent in self.agents:
            flags[agent] = True
        self.agent_selection = self.agents[(self._seats[self.agent_selection] + 1) % len(self.agents)]

    def _leave(self, action: Any) -> None:
        """After the end, each seat takes one last step, with the action None."""
        if action is not None:
            raise HandzooError(f"The game is over, so the only valid action is None, not {action!r}.")
        agent = self.agent_selection
        self.agents.remove(agent)
        del self.terminations[agent]
        del self.truncations[agent]
        del self.infos[agent]
        del self._cumulative_rewards[agent]
        self.rewards = {}
        for agent in self.agents:
            self.rewards[agent] = 0.0
        if self.agents:
            self.agent_selection = self.agents[0]

    def _require_start(self) -> None:
        if not self._has_started:
            raise HandzooError("Call reset() first.")
