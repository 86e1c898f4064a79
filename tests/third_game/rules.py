"""Take one, two or three stones. Whoever takes the last one wins."""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined

STATE = np.dtype(
    [
        ("rng", np.uint64),
        ("to_move", np.int8),
        ("terminated", bool),
        ("truncated", bool),
        ("stones", np.int8),
    ],
    align=True,
)


class Rules(NamedTuple):
    players: int
    stones: int


@inlined
def start(rules, state):
    state.stones, state.to_move = rules.stones, 0
    state.terminated = state.truncated = False


@inlined
def is_legal(rules, state, action):
    return 0 <= action < min(3, state.stones)


@inlined
def write_mask(rules, state, mask):
    for action in range(3):
        mask[action] = is_legal(rules, state, action)


@inlined
def play(rules, state, action, rewards):
    state.stones -= action + 1
    state.to_move = 1 - state.to_move
    if state.stones == 0:
        forfeit(rules, state, rewards)


@inlined
def forfeit(rules, state, rewards):
    rewards[state.to_move] -= 1
    rewards[1 - state.to_move] += 1
    state.terminated = True


@inlined
def is_out(state, seat):
    return False


@inlined
def write_observation(rules, state, observer, out):
    for stones in range(rules.stones + 1):
        out[stones] = stones == state.stones
