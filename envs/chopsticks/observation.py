"""What a seat sees: every hand one-hot, low then high, from the observer round the table."""

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.chopsticks.rules import HIGH, STATE, Rules, State
from handzoo.envs.compiled import inlined
from handzoo.envs.lanes import lane_numbers, store
from handzoo.envs.seats import seat_after

LANES = 16


def size(rules: Rules) -> int:
    return rules.players * 2 * rules.dead_at


@inlined
def write_observation(rules: Rules, state: State, observer: int, out: NDArray[np.float32]) -> None:
    """Fill all of `out`."""
    for distance in range(rules.players):
        seat = seat_after(observer, distance, rules.players)
        for hand in range(2):
            at, units = (2 * distance + hand) * rules.dead_at, state.hands[seat, hand]
            for first in range(0, rules.dead_at, LANES):
                store(out, at + first, rules.dead_at - first, lane_numbers(LANES) == units - first)


def decode(rules: Rules, observations: NDArray[np.float32]) -> NDArray[np.void]:
    states = np.zeros(len(observations), STATE)
    hands = observations.reshape(len(observations), rules.players, 2, rules.dead_at).argmax(axis=3)
    states["hands"][:, : rules.players] = hands
    states["terminated"] = np.count_nonzero(hands[:, :, HIGH], axis=1) < 2
    return states
