"""The compiled loops behind a batch that is seen from one seat of each game."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from handzoo.envs.compiled import compiler
from handzoo.envs.stepping import Array

# What has happened to the learner of one game.
LEARNER = np.dtype(
    [
        ("unpaid", np.float64),  # Rewards that no step has handed over yet.
        ("seat", np.int64),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
    ],
    align=True,
)


class OneSeatLoops(NamedTuple):
    start: Callable[..., None]
    observe: Callable[..., None]
    play: Callable[..., None]


@functools.cache
def one_seat_loops_for(logic: ModuleType, view: ModuleType) -> OneSeatLoops:
    """Each loop visits only the games whose indices are in `games`."""
    loop = compiler(logic.__name__, view.__name__, _nrt=False)

    @loop
    def start(rules: Any, states: Array, games: Array) -> None:
        for game in games:
            logic.start(rules, states[game])

    @loop
    def observe(
        rules: Any, states: Array, games: Array, seats: Array, observations: Array, masks: Array
    ) -> None:
        for row, game in enumerate(games):
            state = states[game]
            view.write_observation(rules, state, seats[row], observations[row])
            if seats[row] == state.to_move and not (state.terminated or state.truncated):
                logic.write_mask(rules, state, masks[row])

    @loop
    def play(rules: Any, states: Array, games: Array, actions: Array, learners: Array, paid: Array) -> None:
        """An illegal action forfeits. `paid` is room for one move's rewards."""
        for row, game in enumerate(games):
            state, learner = states[game], learners[game]
            paid[learner.seat] = 0
            if logic.is_legal(rules, state, actions[row]):
                logic.play(rules, state, actions[row], paid)
            else:
                logic.forfeit(rules, state, paid)
            learner.unpaid += paid[learner.seat]
            learner.terminated = state.terminated or logic.is_out(state, learner.seat)
            learner.truncated = state.truncated and not learner.terminated

    return OneSeatLoops(start, observe, play)
