"""The compiled loops that drive any game's rules over an array of states.

There are three ways to make a move, each for a different cost:

- `Kernels.play` moves in some of an array's games. Use it unless a measurement says otherwise.
- `Kernels.play_one` moves in one game, where making arrays of one row would cost more than the move.
- `step_loop` moves, restarts and observes a whole batch in one pass over memory.

Numba's look-up by argument types would cost more than a move, so each loop is compiled for one signature and
called directly: nothing checks the arguments. Loops close over modules, since the cache of compiled code
cannot follow a closure over functions.
"""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import boolean, float32, float64, int8, int64, uint64
from numpy.typing import NDArray

from handzoo.core.jit import kernel
from handzoo.core.simd import prefetch

Array = NDArray[Any]

# The outcome of a move is the next seat to move, or one of these.
ILLEGAL = -1
TERMINATED = -2
TRUNCATED = -3

NOBODY = -1
GAMES_IN_CACHE = 2048  # Up to here, prefetching costs more than it saves.


class Moves(NamedTuple):
    """What one move in each of some games came to."""

    rewards: NDArray[np.float64]  # (games, seats)
    outcomes: NDArray[np.int64]  # (games,): the seat to move, TERMINATED or TRUNCATED
    is_out: NDArray[np.bool_]  # (games, seats)


class StepArrays(NamedTuple):
    """The arrays that one step of a batch fills, in the order of the fields of `Step`."""

    observations: NDArray[np.float32]  # (envs, width)
    masks: NDArray[np.int8]  # (envs, actions)
    movers: NDArray[np.int64]  # (envs,)
    rewards: NDArray[np.float32]  # (envs, seats), given as zeros
    terminated: NDArray[np.bool_]  # (envs,)
    truncated: NDArray[np.bool_]  # (envs,)


class StepConstants(NamedTuple):
    """All that stays the same from one step of a batch to the next."""

    rules: Any
    observation_size: int
    state_words: int  # The leading 8-byte words of a state that are in use.


MOVES_TYPE = numba.types.NamedTuple([float64[:, ::1], int64[::1], boolean[:, ::1]], Moves)
STEP_ARRAYS_TYPE = numba.types.NamedTuple(
    [float32[:, ::1], int8[:, ::1], int64[::1], float32[:, ::1], boolean[::1], boolean[::1]], StepArrays
)


class Kernels:
    """The loops of one class of `Game`, each compiled at its first use.

    Every loop takes the rules and an array of states first. `games` holds the indices of those to visit.
    """

    def __init__(self, kind: Any) -> None:
        self._kind = kind
        self._logic = kind.modules.logic
        self._view = kind.modules.view

    def __reduce__(self) -> tuple[Any, ...]:
        return kernels_for, (self._kind,)

    def _compile(self, loop: Any, *types: Any) -> Any:
        return kernel(loop).compile((_rules_type(self._kind), _states_type(self._kind), *types))

    @functools.cached_property
    def start(self) -> Any:
        logic = self._logic

        def start(rules: Any, states: Array, games: Array) -> None:
            for game in games:
                logic.start(rules, states[game])

        return self._compile(start, int64[::1])

    @functools.cached_property
    def observe(self) -> Any:
        logic = self._logic
        view = self._view

        def observe(rules: Any, states: Array, games: Array, seats: Array, out: Array, masks: Array) -> None:
            """`masks` is given as zeros."""
            for row, game in enumerate(games):
                state = states[game]
                view.write_observation(rules, state, seats[row], out[row])
                if seats[row] == state.to_move and not (state.terminated or state.truncated):
                    logic.write_mask(rules, state, masks[row])

        return self._compile(observe, int64[::1], int64[::1], float32[:, ::1], int8[:, ::1])

    @functools.cached_property
    def play(self) -> Any:
        logic = self._logic

        def play(
            rules: Any, states: Array, games: Array, actions: Array, may_forfeit: bool, moves: Moves
        ) -> int:
            """Fills in `moves`, and returns -1; or, with nothing changed, the row of an illegal action.

            A finished game stays as it is, whatever its action.
            """
            if not may_forfeit:
                for row, game in enumerate(games):
                    state = states[game]
                    is_over = state.terminated or state.truncated
                    if not (is_over or logic.is_legal(rules, state, actions[row])):
                        return row
            for row, game in enumerate(games):
                state = states[game]
                if not (state.terminated or state.truncated):
                    if not may_forfeit or logic.is_legal(rules, state, actions[row]):
                        logic.play(rules, state, actions[row], moves.rewards[row])
                    else:
                        logic.forfeit(rules, state, moves.rewards[row])
                moves.outcomes[row] = (
                    TERMINATED if state.terminated else TRUNCATED if state.truncated else state.to_move
                )
                for seat in range(rules.players):
                    moves.is_out[row, seat] = logic.is_out(state, seat)
            return -1

        return self._compile(play, int64[::1], int64[::1], boolean, MOVES_TYPE)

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

        return self._compile(compare, float32[:, ::1], float32[::1], float32)

    @functools.cached_property
    def observe_one(self) -> Any:
        logic = self._logic
        view = self._view

        def observe_one(rules: Any, states: Array, seat: int, out: Array, mask: Array) -> None:
            state = states[0]
            view.write_observation(rules, state, seat, out)
            mask[:] = 0
            if seat == state.to_move and not (state.terminated or state.truncated):
                logic.write_mask(rules, state, mask)

        return self._compile(observe_one, int64, float32[::1], int8[::1])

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

        return self._compile(play_one, int64, boolean, float64[::1], int64)


@functools.cache
def kernels_for(kind: Any) -> Kernels:
    """The compiled loops of a game class."""
    return Kernels(kind)


@functools.cache
def step_loop(kind: Any, fixed: StepConstants | None) -> Any:
    """A whole step of a batch of this class of `Game`, in one pass.

    With `fixed`, the loop is compiled for those constants alone, and ignores the ones that it is given.
    """
    logic = kind.modules.logic
    view = kind.modules.view

    def step(
        given: StepConstants,
        states: Array,
        words: Array,
        actions: Array,
        active: Array,
        may_forfeit: bool,
        out: StepArrays,
        final_words: Array,
    ) -> int:
        """The number of games that finished; or, with nothing changed, ~index of an illegal action.

        `words` is `states` seen as 8-byte words. A finished game's are copied to `final_words`.
        """
        constants = given if fixed is None else fixed
        rules = constants.rules
        all_legal = True
        for index in range(len(states)):  # With no early exit, so that it vectorises.
            all_legal &= not active[index] or logic.is_legal(rules, states[index], actions[index])
        if not (all_legal or may_forfeit):
            for index in range(len(states)):
                if active[index] and not logic.is_legal(rules, states[index], actions[index]):
                    return ~index
        finished = 0
        for index in range(len(states)):
            state = states[index]
            if len(states) > GAMES_IN_CACHE:
                # A cache line holds 8 words, or 16 floats.
                for word in range(0, constants.state_words + 7, 8):
                    prefetch(words, index + 6, word)
                for place in range(0, constants.observation_size, 16):
                    prefetch(out.observations, index + 4, place)
            if active[index]:
                if all_legal or logic.is_legal(rules, state, actions[index]):
                    logic.play(rules, state, actions[index], out.rewards[index])
                else:
                    logic.forfeit(rules, state, out.rewards[index])
            out.terminated[index] = state.terminated
            out.truncated[index] = state.truncated
            if state.terminated or state.truncated:
                for word in range(constants.state_words):
                    final_words[np.uint64(finished), word] = words[index, word]
                finished += 1
                logic.start(rules, state)
            out.movers[index] = state.to_move
            view.write_observation(rules, state, state.to_move, out.observations[index])
            logic.write_mask(rules, state, out.masks[index])
        return finished

    signature = (
        numba.types.NamedTuple([_rules_type(kind), int64, int64], StepConstants),
        _states_type(kind),
        uint64[:, ::1],
        int64[::1],
        boolean[::1],
        boolean,
        STEP_ARRAYS_TYPE,
        uint64[:, ::1],
    )
    compiled: Any = kernel(step)
    return compiled.compile(signature)


def _rules_type(kind: Any) -> Any:
    return numba.typeof(kind.from_flags({}).rules)


def _states_type(kind: Any) -> Any:
    return numba.from_dtype(kind.state_dtype)[::1]
