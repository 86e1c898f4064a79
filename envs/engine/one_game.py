"""A single-agent batch of one game, with reset options and infos.

Numpy takes ten times as long over arrays of one as the game itself does, so this steps with plain numbers.
A test holds it to `SingleAgentBatch`, move for move.
"""

import bisect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from handzoo.envs.base.actions import action_number
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.envs.base.set_up import SetUp
from handzoo.envs.engine.batch import BatchEnv
from handzoo.envs.engine.kernels import ILLEGAL, TERMINATED
from handzoo.envs.engine.single_agent import MAX_FALSE_STARTS, Seat, SingleAgentBatch, too_many_false_starts

MOST_REMEMBERED = 50_000


class OneGame(SingleAgentBatch):
    on_move: Callable[[], None] | None = None

    def __init__(self, game: Game, opponent: Agent, seat: Seat, **options: Any) -> None:
        super().__init__(BatchEnv(game, 1, **options), opponent, seat)
        self._kernels, self._new_set_up = game.kernels, part(CATALOG[game.id].set_up)
        self._rules, self._payments = self.batch.rules, np.zeros(game.players)
        self._num_actions = game.num_actions
        self._seen = np.empty(game.observation_size, np.float32), np.empty(game.num_actions, np.int8)
        self.outcome = TERMINATED

    def _seat_opponent(self, policy: Agent) -> None:
        super()._seat_opponent(policy)
        # A named agent never changes, so it is asked once about each position, or `random` about each mask.
        name = policy.catalog_name
        self._is_fixed, self._is_random = bool(name) and self.game.has_perfect_information, name == "random"
        self._answers: dict[bytes, Sequence[float]] = {}
        # Only a class's own shortcut will do, since a subclass may play otherwise.
        shortcut = vars(type(policy)).get("one_at_a_time")
        self._answer = shortcut(policy) if name and shortcut else None

    def begin(self, options: Mapping[str, Any]) -> None:
        for _ in range(MAX_FALSE_STARTS):
            self.set_up: SetUp = self.batch.start_alone(self._new_set_up, options)
            self._states, self._reward = self.batch.live_states, 0.0
            self.outcome = self._states["to_move"].item()
            self.seat = self.seats[0] = int(self.rng.integers(*self._seats_to_draw))
            if self._line_up.has_state:
                self._line_up.begin(self._all, self.rng.random)
            self._await_turn()
            if self.outcome >= 0:
                return
        raise too_many_false_starts(self.game)

    def move(self, action: Any) -> float:
        """Play the learner's action and the replies. Returns its reward."""
        self._make(action, action_number(action, self._num_actions))
        self._await_turn()
        reward, self._reward = self._reward, 0.0
        return reward

    def look(self, seat: int) -> tuple[Observations, Masks]:
        if self.on_move:
            self.on_move()
        observation, mask = self._seen
        self._kernels.observe_one(self._rules, self._states, seat, observation, mask)
        return observation.copy(), mask.copy()

    def _await_turn(self) -> None:
        while self.outcome >= 0 and self.outcome != self.seat:
            if self.on_move:
                self.on_move()
            observation, mask = self._seen
            self._kernels.observe_one(self._rules, self._states, self.outcome, observation, mask)
            edges = self._answer(observation) if self._answer else self._ask(observation, mask)
            action = bisect.bisect_right(edges, self.rng.random() * edges[-1])
            self._make(action, action)

    def _ask(self, observation: Observations, mask: Masks) -> Sequence[float]:
        """The opponent's cumulative probabilities."""
        key = mask.tobytes() if self._is_random else observation.tobytes() if self._is_fixed else b""
        if (edges := self._answers.get(key)) is None:
            seen = np.array([observation]), np.array([mask])  # Copies, which the opponent may keep.
            edges = self._line_up.probabilities(*seen, [0], [self.outcome])[0].cumsum().tolist()
            if key and len(self._answers) < MOST_REMEMBERED:
                self._answers[key] = edges
        return edges

    def _make(self, action: Any, number: int) -> None:
        set_up, states, play = self.set_up, self._states, self._kernels.play_one
        if set_up.steers:
            set_up.before_move(states, number)
        outcome = play(self._rules, states, number, False, self._payments, self.seat)
        if outcome == ILLEGAL:
            self.batch.referee.object_to(action, states)
            play(self._rules, states, number, True, self._payments, self.seat)
            outcome = TERMINATED
        if outcome < 0 or set_up.watches:
            set_up.after_move(states)
        self.outcome = outcome
        self._reward += self._payments.item(self.seat)
