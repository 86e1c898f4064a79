"""The named agents of Chopsticks."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.chopsticks import rules as logic
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.rules import HIGH, LOW, Rules, State
from handzoo.envs.compiled import compiled, inlined
from handzoo.envs.errors import HandzooError
from handzoo.envs.game import States
from handzoo.envs.policy import Masks, Observations, Policy, Probabilities
from handzoo.solvers.chopsticks.size import require_fit
from handzoo.solvers.chopsticks.solve import solve

# A seat that is out outweighs any count of hands.
SEAT_WORTH = 1000


@dataclasses.dataclass(frozen=True)
class Lookahead:
    """Looks at each move and the reply that is worst for it, counting live seats and then live hands."""

    game: Chopsticks

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        is_legal = np.asarray(action_masks) != 0
        worth = np.full((len(observations), self.game.num_actions), -np.inf)
        _search(self.game.rules, self.game.decode(observations), np.zeros(2, logic.STATE), worth)
        is_best = is_legal & (worth == worth.max(axis=1, keepdims=True))
        return np.asarray(is_best / is_best.sum(axis=1, keepdims=True).clip(min=1))


def maximin(game: Chopsticks) -> Policy:
    try:
        require_fit(game)
    except HandzooError as error:
        raise HandzooError(f"{error} The lookahead agent plays at any size.") from None
    return solve(game).policy


def solved(game: Chopsticks) -> Policy:
    if game.players > 2:
        raise HandzooError(
            f"There is no solved agent for {game}: with more than two players the best move depends on whom "
            "the others choose to attack, so the game has no single value. The maximin agent plays for what "
            "a seat can guarantee against all the others, and lookahead is a heuristic."
        )
    return maximin(game)


def reference_ids(game: Chopsticks) -> list[str]:
    return [f"{game.id}/{'solved' if game.players == 2 else 'maximin'}"]


REFERENCE = "maximin"  # With two players it is solved play.
AGENTS: dict[str, Callable[[Chopsticks], Policy]] = {
    "lookahead": Lookahead,
    "solved": solved,
    "maximin": maximin,
}


@compiled
def _search(rules: Rules, states: States, scratch: Any, worth: NDArray[np.float64]) -> None:
    rewards = np.zeros(rules.players)
    for index in range(len(states)):
        for action in range(worth.shape[1]):
            if logic.is_legal(rules, states[index], action):
                scratch[0] = states[index]
                logic.play(rules, scratch[0], action, rewards)
                worth[index, action] = _after_worst_reply(rules, scratch, worth.shape[1], rewards)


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
        worth = SEAT_WORTH * (state.hands[seat, HIGH] > 0) + (state.hands[seat, LOW] > 0)
        lead += worth * (rules.players - 1) if seat == 0 else -worth
    return lead
