"""What a seat sees: every hand one-hot, low then high, from the observer round the table."""

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.chopsticks.rules import HIGH, LOW, STATE, Rules, State
from handzoo.envs.compiled import inlined
from handzoo.envs.seats import seat_after


def size(rules: Rules) -> int:
    return rules.players * 2 * rules.dead_at


@inlined
def write_observation(rules: Rules, state: State, observer: int, out: NDArray[np.float32]) -> None:
    """Fill `out`, which must hold zeros."""
    for distance in range(rules.players):
        seat = seat_after(observer, distance, rules.players)
        out[2 * distance * rules.dead_at + state.hands[seat, LOW]] = 1
        out[(2 * distance + 1) * rules.dead_at + state.hands[seat, HIGH]] = 1


def decode(rules: Rules, observations: NDArray[np.float32]) -> NDArray[np.void]:
    states = np.zeros(len(observations), STATE)
    hands = observations.reshape(len(observations), rules.players, 2, rules.dead_at).argmax(axis=3)
    states["hands"][:, : rules.players] = hands
    states["terminated"] = np.count_nonzero(hands[:, :, HIGH], axis=1) < 2
    return states
