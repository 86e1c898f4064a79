"""The episodes of the single Gymnasium env, with reset options and infos.

Numpy takes ten times as long over arrays of one as the game itself does, so this steps with plain numbers.
A test holds it to `SingleAgentBatch`, move for move.
"""

import bisect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from handzoo.envs.base.actions import action_number
from handzoo.envs.base.agent import Agent, PolicyAgent
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.envs.base.tally import TALLY
from handzoo.envs.engine.episodes import MAX_FALSE_STARTS, EpisodeOptions, Episodes
from handzoo.envs.engine.kernels import ILLEGAL, TERMINATED, TRUNCATED

MOST_REMEMBERED = 50_000


class OneGame(Episodes):
    """Episodes in one game.

    Attributes:
        seat: The learner's seat.
        outcome: The learner's seat while it is to move, and after that TERMINATED or TRUNCATED.
        set_up: What the options of `begin` made of this episode.
        on_move: Called whenever a seat is about to see the table.
    """

    def __init__(self, game: Game, opponent: Any, options: EpisodeOptions) -> None:
        super().__init__(game, 1, opponent, options)
        self.outcome = TERMINATED
        self.on_move: Callable[[], None] | None = None
        self._kernels = game.kernels
        self._rules = self.games.rules
        self._set_up_class = part(CATALOG[game.id].set_up)
        self._num_actions = game.num_actions
        self._payments = np.zeros(game.players)
        self._observation = np.empty(game.observation_size, np.float32)
        self._mask = np.empty(game.num_actions, np.int8)

    def begin(self, options: Mapping[str, Any]) -> None:
        """Start an episode, and play up to the learner's first turn."""
        for _ in range(MAX_FALSE_STARTS):
            self.set_up = self.games.start_alone(self._set_up_class, options)
            self._states = self.games.states
            self._unpaid = 0.0
            self.outcome = self._states["to_move"].item()
            self.seat = self.seats[0] = int(self.rng.integers(*self._seats_to_draw))
            if self._line_up.has_state:
                self._line_up.begin(self._all, self.rng.random)
            self._await_turn()
            if self.outcome >= 0:
                return
        raise self._too_many_false_starts()

    def move(self, action: Any) -> float:
        """Play the learner's action and the replies. Returns its reward."""
        self._play(action, action_number(action, self._num_actions))
        self._await_turn()
        if self.outcome == TRUNCATED and self._finishes_turn:
            self._finish_turn()
        reward = self._unpaid
        self._unpaid = 0.0
        return reward

    def observe(self) -> tuple[Observations, Masks]:
        """The learner's observation and mask."""
        if self.on_move:
            self.on_move()
        self._kernels.observe_one(self._rules, self._states, self.seat, self._observation, self._mask)
        return self._observation.copy(), self._mask.copy()

    def _seat_opponent(self, agent: Agent) -> None:
        super()._seat_opponent(agent)
        # A named agent never changes, so it is asked once about each position, or `random` about each mask.
        is_named = agent.catalog_name is not None
        self._is_asked_by_mask = agent.catalog_name == "random"
        self._is_asked_by_position = is_named and self.game.has_perfect_information
        self._answers: dict[bytes, Sequence[float]] = {}
        self._shortcut: Callable[[Observations], Sequence[float]] | None = None
        if is_named and isinstance(agent, PolicyAgent) and agent.is_trusted:
            self._shortcut = agent.one_at_a_time()

    def _await_turn(self) -> None:
        """Let the opponent move until the game is over or waits for the learner."""
        while self.outcome >= 0 and self.outcome != self.seat:
            self._reply(self.outcome)

    def _finish_turn(self) -> None:
        """Let the opponent move in a truncated game until it is won or waits for the learner."""
        while self.outcome != TERMINATED:
            # The episode stays truncated, but the game may go on, so the learner's mask shows its moves.
            self.outcome = TRUNCATED
            self._states["truncated"] = False
            mover = self._states["to_move"].item()
            if mover == self.seat:
                return
            self._reply(mover)

    def _reply(self, mover: int) -> None:
        """One move of the opponent's."""
        if self.on_move:
            self.on_move()
        self._kernels.observe_one(self._rules, self._states, mover, self._observation, self._mask)
        cumulative = self._shortcut(self._observation) if self._shortcut else self._ask(mover)
        action = bisect.bisect_right(cumulative, self.rng.random() * cumulative[-1])
        self._play(action, action)

    def _ask(self, mover: int) -> Sequence[float]:
        """The opponent's cumulative probabilities for what it has just been shown."""
        if self._is_asked_by_mask:
            key = self._mask.tobytes()
        else:
            key = self._observation.tobytes() if self._is_asked_by_position else b""
        cumulative = self._answers.get(key)
        if cumulative is None:
            seen = np.array([self._observation]), np.array([self._mask])  # Copies, which it may keep.
            cumulative = self._line_up.probabilities(*seen, [0], [mover])[0].cumsum().tolist()
            if key and len(self._answers) < MOST_REMEMBERED:
                self._answers[key] = cumulative
        return cumulative

    def _play(self, action: Any, number: int) -> None:
        """One move, by either side. `action` is as it was given, for the message if it is illegal."""
        set_up = self.set_up
        states = self._states
        if set_up.steers:
            set_up.before_move(states, number)
        outcome = self._kernels.play_one(self._rules, states, number, False, self._payments, self.seat)
        if outcome == ILLEGAL:
            self._referee.object_to(action, states)
            self._kernels.play_one(self._rules, states, number, True, self._payments, self.seat)
            outcome = TERMINATED
        TALLY.decisions += 1
        if outcome < 0 or set_up.watches:
            set_up.after_move(states)
        self.outcome = outcome
        self._unpaid += self._payments.item(self.seat)
