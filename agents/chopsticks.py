"""The heuristic of Chopsticks."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, inlined
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.game import States
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.chopsticks import rules as logic
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.rules import HIGH, LOW, Rules, State

# A seat that is out outweighs any count of hands.
SEAT_VALUE = 1000


@dataclasses.dataclass(frozen=True)
class Lookahead(PolicyAgent):
    """Looks at each move and the reply that is worst for it, counting live seats and then live hands."""

    is_trusted = True

    game: Chopsticks

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        is_legal = np.asarray(action_masks) != 0
        value = np.full((len(observations), self.game.num_actions), -np.inf)
        _search(self.game.rules, self.game.decode(observations), np.zeros(2, logic.STATE), value)
        is_best = is_legal & (value == value.max(axis=1, keepdims=True))
        return np.asarray(is_best / is_best.sum(axis=1, keepdims=True).clip(min=1))


@compiled
def _search(rules: Rules, states: States, scratch: Any, value: NDArray[np.float64]) -> None:
    rewards = np.zeros(rules.players)
    for index in range(len(states)):
        for action in range(value.shape[1]):
            if logic.is_legal(rules, states[index], action):
                scratch[0] = states[index]
                logic.play(rules, scratch[0], action, rewards)
                value[index, action] = _after_worst_reply(rules, scratch, value.shape[1], rewards)


@inlined
def _after_worst_reply(rules: Rules, scratch: Any, actions: int, rewards: NDArray[np.float64]) -> float:
    if scratch[0].terminated:
        return np.inf
    worst = np.inf
    for reply in range(actions):
        if logic.is_legal(rules, scratch[0], reply):
            scratch[1] = scratch[0]
            logic.play(rules, scratch[1], reply, rewards)
            worst = min(worst, _standing(rules, scratch[1]))
    return worst


@inlined
def _standing(rules: Rules, state: State) -> int:
    """Seat 0's lead. Each of its own hands, and its own life, counts as much as one of every other seat."""
    lead = 0
    for seat in range(rules.players):
        value = SEAT_VALUE * (state.hands[seat, HIGH] > 0) + (state.hands[seat, LOW] > 0)
        lead += value * (rules.players - 1) if seat == 0 else -value
    return lead
