"""What a seat sees: every hand one-hot, low then high, from the observer round the table."""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined, kernel
from handzoo.envs.base.seats import seat_after
from handzoo.envs.chopsticks.rules import Rules, State, count_alive


def size(rules: Rules) -> int:
    """The length of an observation."""
    return rules.players * 2 * rules.dead_at


@inlined
def write_observation(rules: Rules, state: State, observer: int, out: NDArray[np.float32]) -> None:
    """Fill all of `out`."""
    for place in range(rules.players * 2 * rules.dead_at):
        out[place] = 0
    for distance in range(rules.players):
        seat = seat_after(observer, distance, rules.players)
        for hand in range(2):
            out[np.uint64((2 * distance + hand) * rules.dead_at + state.hands[seat, hand])] = 1


@kernel
def decode(rules: Rules, observations: NDArray[np.float32], states: NDArray[np.void]) -> None:
    """Into blank states. The rows may hold anything, so the caller checks the result."""
    for row in range(len(states)):
        state = states[row]
        for hand in range(2 * rules.players):
            units = 0
            for place in range(rules.dead_at):
                units += place * (observations[row, np.uint64(hand * rules.dead_at + place)] > 0.5)
            state.hands[hand >> 1, hand & 1] = min(units, rules.dead_at)
        state.terminated = count_alive(rules, state) < 2
