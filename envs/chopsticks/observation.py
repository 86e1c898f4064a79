"""What a seat sees: every hand one-hot, low then high, from the observer round the table."""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined
from handzoo.envs.base.seats import seat_after
from handzoo.envs.chopsticks.rules import HIGH, STATE, Rules, State


def size(rules: Rules) -> int:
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


def decode(rules: Rules, observations: NDArray[np.float32]) -> NDArray[np.void]:
    states = np.zeros(len(observations), STATE)
    hands = observations.reshape(len(observations), rules.players, 2, rules.dead_at).argmax(axis=3)
    states["hands"][:, : rules.players] = hands
    states["terminated"] = np.count_nonzero(hands[:, :, HIGH], axis=1) < 2
    return states
