"""The compiled loops that drive any game's rules over an array of states."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from numpy.typing import NDArray

from handzoo.envs.compiled import compiler

Array = NDArray[Any]


class Loops(NamedTuple):
    start: Callable[..., None]
    observe: Callable[..., None]
    first_illegal: Callable[..., int]
    play: Callable[..., int]
    observe_one: Callable[..., None]
    play_one: Callable[..., int]


ILLEGAL, TERMINATED, TRUNCATED = -1, -2, -3


@functools.cache
def loops_for(logic: ModuleType, view: ModuleType) -> Loops:
    """The loops for one game. They close over modules, since numba cannot cache a closure over functions."""
    loop = compiler(logic.__name__, view.__name__, _nrt=False)

    @loop
    def start(rules: Any, states: Array) -> None:
        for index in range(len(states)):
            logic.start(rules, states[index])

    @loop
    def observe(rules: Any, states: Array, seats: Array, observations: Array, masks: Array) -> None:
        for index in range(len(states)):
            state = states[index]
            view.write_observation(rules, state, seats[index], observations[index])
            if seats[index] == state.to_move and not (state.terminated or state.truncated):
                logic.write_mask(rules, state, masks[index])

    @loop
    def first_illegal(rules: Any, states: Array, actions: Array, active: Array) -> int:
        for index in range(len(states)):
            if active[index] and not logic.is_legal(rules, states[index], actions[index]):
                return index
        return -1

    @loop
    def play(
        rules: Any,
        states: Array,
        actions: Array,
        active: Array,
        all_legal: bool,
        rewards: Array,
        terminated: Array,
        truncated: Array,
    ) -> int:
        finished = 0
        for index in range(len(states)):
            state = states[index]
            if active[index]:
                if all_legal or logic.is_legal(rules, state, actions[index]):
                    logic.play(rules, state, actions[index], rewards[index])
                else:
                    logic.forfeit(rules, state, rewards[index])
            terminated[index], truncated[index] = state.terminated, state.truncated
            finished += state.terminated or state.truncated
        return finished

    @loop
    def observe_one(rules: Any, states: Array, seat: int, observation: Array, mask: Array) -> None:
        state = states[0]
        view.write_observation(rules, state, seat, observation)
        if seat == state.to_move and not (state.terminated or state.truncated):
            logic.write_mask(rules, state, mask)

    @loop
    def play_one(rules: Any, states: Array, action: int, may_forfeit: bool, rewards: Array) -> int:
        """The next seat to move, or ILLEGAL, TERMINATED or TRUNCATED."""
        state = states[0]
        rewards[:] = 0
        if not logic.is_legal(rules, state, action):
            if may_forfeit:
                logic.forfeit(rules, state, rewards)
            return ILLEGAL
        logic.play(rules, state, action, rewards)
        return TERMINATED if state.terminated else TRUNCATED if state.truncated else state.to_move

    return Loops(start, observe, first_illegal, play, observe_one, play_one)
