"""The compiled loops that drive any game's rules over an array of states."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import boolean, float32, float64, int8, int64
from numpy.typing import NDArray

from handzoo.core.jit import kernel
from handzoo.core.simd import copy_record, prefetch

Array = NDArray[Any]

# The outcome of a move is the next seat to move, or one of these.
ILLEGAL, TERMINATED, TRUNCATED = -1, -2, -3
NOBODY = -1
GAMES_IN_CACHE = 2048  # Up to here, prefetching costs more than it saves.


class Kernels:
    """One game's loops, each compiled at its first use. They visit the states whose indices are in `games`.

    Numba's look-up by argument types would cost more than a move, so it is skipped: nothing checks the
    arguments. Loops close over modules, since the cache cannot follow a closure over functions.
    """

    def __init__(self, kind: Any) -> None:
        self._kind, (self._logic, self._view) = kind, kind.modules

    def __reduce__(self) -> tuple[Any, ...]:
        return kernels_for, (self._kind,)

    def _direct(self, loop: Any, *types: Any) -> Any:
        rules, states = (
            numba.typeof(self._kind.from_flags({}).rules),
            numba.from_dtype(self._kind.state_dtype),
        )
        return kernel(loop).compile((rules, states[::1], *types))

    @functools.cached_property
    def start(self) -> Any:
        logic = self._logic

        def start(rules: Any, states: Array, games: Array) -> None:
            for game in games:
                logic.start(rules, states[game])

        return self._direct(start, int64[::1])

    @functools.cached_property
    def observe(self) -> Any:
        logic, view = self._logic, self._view

        def observe(rules: Any, states: Array, games: Array, seats: Array, out: Array, masks: Array) -> None:
            for row, game in enumerate(games):
                state = states[game]
                view.write_observation(rules, state, seats[row], out[row])
                if seats[row] == state.to_move and not (state.terminated or state.truncated):
                    logic.write_mask(rules, state, masks[row])

        return self._direct(observe, int64[::1], int64[::1], float32[:, ::1], int8[:, ::1])

    @functools.cached_property
    def play(self) -> Any:
        logic = self._logic

        def play(rules: Any, states: Array, games: Array, actions: Array, may_forfeit: bool, out: Any) -> int:
            """Fills in `Moves`, and returns -1; or, with nothing changed, the row of an illegal action."""
            rewards, outcomes, is_out = out
            for row in range(0 if may_forfeit else len(games)):
                if not logic.is_legal(rules, states[games[row]], actions[row]):
                    return row
            for row, game in enumerate(games):
                state = states[game]
                if logic.is_legal(rules, state, actions[row]):
                    logic.play(rules, state, actions[row], rewards[row])
                else:
                    logic.forfeit(rules, state, rewards[row])
                outcomes[row] = (
                    TERMINATED if state.terminated else TRUNCATED if state.truncated else state.to_move
                )
                for seat in range(rules.players):
                    is_out[row, seat] = logic.is_out(state, seat)
            return -1

        out = numba.types.Tuple([float64[:, ::1], int64[::1], boolean[:, ::1]])
        return self._direct(play, int64[::1], int64[::1], boolean, out)

    @functools.cached_property
    def step(self) -> Any:
        logic = self._logic

        def step(rules: Any, states: Array, actions: Array, out: Any) -> int:
            """Fills in a `Transition`, and returns -1; or else the row of an illegal action."""
            after, rewards, terminated, truncated = out
            for row in range(len(states)):
                copy_record(after[row], states[row])
                state = after[row]
                if not (state.terminated or state.truncated):
                    if not logic.is_legal(rules, state, actions[row]):
                        return row
                    logic.play(rules, state, actions[row], rewards[row])
                terminated[row], truncated[row] = state.terminated, state.truncated
            return -1

        states = numba.from_dtype(self._kind.state_dtype)[::1]
        return self._direct(
            step, int64[::1], numba.types.Tuple([states, float32[:, ::1], boolean[::1], boolean[::1]])
        )

    @functools.cached_property
    def compare(self) -> Any:
        view = self._view

        def compare(rules: Any, states: Array, rows: Array, scratch: Array, tolerance: Any) -> int:
            """The first state whose observation from seat 0 is not its row; or -1."""
            for row in range(len(states)):
                view.write_observation(rules, states[row], np.int64(0), scratch)
                is_near = True
                for place in range(len(scratch)):
                    is_near &= abs(scratch[place] - rows[row, place]) <= tolerance
                if not is_near:
                    return row
            return -1

        return self._direct(compare, float32[:, ::1], float32[::1], float32)

    @functools.cached_property
    def observe_one(self) -> Any:
        logic, view = self._logic, self._view

        def observe_one(rules: Any, states: Array, seat: int, out: Array, mask: Array) -> None:
            state = states[0]
            view.write_observation(rules, state, seat, out)
            mask[:] = 0
            if seat == state.to_move and not (state.terminated or state.truncated):
                logic.write_mask(rules, state, mask)

        return self._direct(observe_one, int64, float32[::1], int8[::1])

    @functools.cached_property
    def play_one(self) -> Any:
        logic = self._logic

        def play_one(
            rules: Any, states: Array, action: int, may_forfeit: bool, rewards: Array, learner: int
        ) -> int:
            """The outcome, which is TERMINATED too if there is a `learner` and it has gone out."""
            state = states[0]
            rewards[:] = 0
            if not logic.is_legal(rules, state, action):
                if may_forfeit:
                    logic.forfeit(rules, state, rewards)
                return ILLEGAL
            logic.play(rules, state, action, rewards)
            if learner != NOBODY and logic.is_out(state, learner):
                return TERMINATED
            return TERMINATED if state.terminated else TRUNCATED if state.truncated else state.to_move

        return self._direct(play_one, int64, boolean, float64[::1], int64)


@functools.cache
def kernels_for(kind: Any) -> Kernels:
    return Kernels(kind)


@functools.cache
def step_loop(logic: ModuleType, view: ModuleType, fixed: Any) -> Callable[..., int]:
    """A whole step of a batch in one pass, which is what limits its speed.

    `fixed` is None, or the rules and the widths of `observations` and `final_words` as constants.
    """

    @kernel
    def step(
        given: Any, states: Array, words: Array, actions: Array, active: Array, may_forfeit: bool, out: Any
    ) -> int:
        """The number of games that finished; or, with nothing changed, ~index of an illegal action."""
        observations, masks, movers, rewards, terminated, truncated, final_words = out
        rules, width, word_count = given if fixed is None else fixed
        all_legal = True
        for index in range(len(states)):  # With no early exit, so that it vectorises.
            all_legal &= not active[index] or logic.is_legal(rules, states[index], actions[index])
        for index in range(0 if all_legal or may_forfeit else len(states)):
            if active[index] and not logic.is_legal(rules, states[index], actions[index]):
                return ~index
        finished = 0
        for index in range(len(states)):
            state = states[index]
            if len(states) > GAMES_IN_CACHE:
                for word in range(0, word_count + 7, 8):
                    prefetch(words, index + 6, word)
                for place in range(0, width, 16):
                    prefetch(observations, index + 4, place)
            if active[index]:
                if all_legal or logic.is_legal(rules, state, actions[index]):
                    logic.play(rules, state, actions[index], rewards[index])
                else:
                    logic.forfeit(rules, state, rewards[index])
            terminated[index], truncated[index] = state.terminated, state.truncated
            if state.terminated or state.truncated:
                for word in range(word_count):
                    final_words[np.uint64(finished), word] = words[index, word]
                finished += 1
                logic.start(rules, state)
            movers[index] = state.to_move
            view.write_observation(rules, state, state.to_move, observations[index])
            logic.write_mask(rules, state, masks[index])
        return finished

    return step
