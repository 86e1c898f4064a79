"""Checks of states that come from outside."""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import kernel
from handzoo.envs.chopsticks.rules import HIGH, LOW, Rules, count_alive, is_alive


@kernel
def check(rules: Rules, states: NDArray[np.void], possible: NDArray[np.bool_]) -> None:
    """Note in `possible` whether each state's seat to move exists, and its hands are sorted and in range."""
    for index in range(len(states)):
        state = states[index]
        fits = (state.to_move >= 0) & (state.to_move < rules.players)
        for seat in range(rules.players):
            low, high = state.hands[seat, LOW], state.hands[seat, HIGH]
            fits &= (low >= 0) & (low <= high) & (high < rules.dead_at)
        possible[index] = fits


@kernel
def can_all_go_on(rules: Rules, states: NDArray[np.void]) -> bool:
    """Whether every unfinished state has a live seat to move, and a live opponent for it."""
    fits = True
    for state in states:
        fits &= state.terminated | (is_alive(state, state.to_move) & (count_alive(rules, state) > 1))
    return fits
