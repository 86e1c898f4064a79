"""A large batch of a small game of Chopsticks, stepped by looking up what the rules did once."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import kernel
from handzoo.envs.base.flags import whole_number
from handzoo.envs.base.game import Moves, States
from handzoo.envs.chopsticks import tables
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.tables import ILLEGAL, MOVE, POSITION, TERMINATES
from handzoo.envs.engine.batch import LARGE_BATCH, MAX_ENVS, BatchEnv, Indices, Step
from handzoo.envs.engine.kernels import TERMINATED, TRUNCATED, Array


def fastest_batch(game: Chopsticks, num_envs: int, **options: Any) -> BatchEnv:
    is_large = whole_number("num_envs", num_envs, 1, MAX_ENVS) >= LARGE_BATCH
    kind = TabledBatch if is_large and tables.count_positions(game) <= POSITION else BatchEnv
    return kind(game, num_envs, **options)


class TabledBatch(BatchEnv):
    """A game is a position's number and a count of moves; `_states` is brought up to date when read."""

    game: Chopsticks

    def __init__(self, game: Chopsticks, num_envs: int, **options: Any) -> None:
        super().__init__(game, num_envs, **options)
        self._tables = known = tables.tables_for(game)
        self._start = tables.position_numbers(game, game.new_states(1, seed=0))[0]
        self._shown = (_as_rows(known.observations), _as_rows(known.masks), known.movers)
        self._outcomes = (known.moves.reshape(-1), _as_rows(known.rewards.reshape(-1, game.players)))
        self._positions, self._counts = np.zeros(self.num_envs, MOVE), np.zeros(self.num_envs, np.int32)

    def look(self, games: Indices, seats: NDArray[np.int64]) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        known, positions = self._tables, self._positions[games]
        is_over = self._states["terminated"][games] | self._states["truncated"][games]
        is_asked = (known.movers[positions] == seats) & ~is_over
        return known.all_observations[positions, seats], known.masks.take(positions, axis=0) * is_asked[
            :, None
        ]

    def _play(self, games: Indices, moves: NDArray[np.int64], may_forfeit: bool) -> Moves | int:
        known, entries = (
            self._tables,
            (self._positions[games], np.minimum(moves.view(np.uint64), self._num_actions)),
        )
        made = known.moves[entries]
        if not may_forfeit and (illegal := made & ILLEGAL).any():
            return int(illegal.argmax())
        self._positions[games] = after = made & POSITION
        self._counts[games] += made < ILLEGAL
        self._states["terminated"][games] = terminated = made & TERMINATES != 0
        self._states["truncated"][games] = truncated = (
            self._counts[games] >= self.game.max_moves
        ) & ~terminated
        outcomes = np.where(terminated, TERMINATED, np.where(truncated, TRUNCATED, known.movers[after]))
        return Moves(
            known.rewards[entries].astype(np.float64), outcomes.astype(np.int64), known.is_out[after]
        )

    def _take_up_states(self, games: Indices) -> None:
        super()._take_up_states(games)
        states = self._states.take(games)
        self._positions[games], self._counts[games] = (
            tables.position_numbers(self.game, states),
            states["moves"],
        )

    def _present_states(self) -> States:
        known = self._tables.states[self._positions]
        self._states["hands"], self._states["to_move"] = known["hands"], known["to_move"]
        self._states["moves"] = self._counts
        return self._states

    def _advance(self, moves: NDArray[np.int64], moving: NDArray[np.bool_], may_forfeit: bool) -> Step | int:
        # Three loops, not one, so that the middle one vectorises and the others only copy.
        made, positions = np.empty(self.num_envs, MOVE), self._positions
        outputs = observations, masks, movers, rewards, terminated, truncated = self._blank_outputs()
        _look_up(self._num_actions, *self._outcomes, positions, moves, moving, made, _as_rows(rewards))
        if not may_forfeit and (illegal := made & ILLEGAL).any():
            return int(illegal.argmax())
        _settle(
            self._start, self.game.max_moves, made, moving, positions, self._counts, terminated, truncated
        )
        is_over = terminated | truncated
        if self.rules.random_start:
            self.start(np.flatnonzero(is_over))
        _show(self._shown, positions, _as_rows(observations), _as_rows(masks), movers)
        finals = self._tables.all_observations, self._tables.states
        observe, states = (functools.partial(_final_rows, table, made, is_over) for table in finals)
        return Step(*outputs, (observe, states))


def _final_rows(table: Array, made: Array, is_over: Array) -> Any:
    return table.take(made.compress(is_over) & POSITION, axis=0)


@functools.cache
def _row_type(size: int) -> np.dtype[np.void]:
    return np.dtype([("bytes", np.uint8, (size,))])


def _as_rows(table: Array) -> Array:
    """Each row as one record, which compiled code copies in a few instructions."""
    return np.frombuffer(table, _row_type(table.strides[0]))


@kernel
def _look_up(
    count: int,
    moves: Array,
    pay: Array,
    positions: Array,
    actions: Array,
    active: Array,
    made: Array,
    paid: Array,
) -> None:
    other_number, no_move, columns = np.uint64(count), np.uint64(count + 1), np.uint64(count + 2)
    for index in range(len(positions)):
        column = min(np.uint64(actions[index]), other_number) if active[index] else no_move
        entry = positions[index] * columns + column
        made[index], paid[index] = moves[entry], pay[entry]


@kernel
def _settle(
    start: Any,
    limit: int,
    made: Array,
    active: Array,
    positions: Array,
    counts: Array,
    won: Array,
    cut: Array,
) -> None:
    for index in range(len(positions)):
        move, count = made[index], np.int32(counts[index] + active[index])
        terminates = move & TERMINATES != 0
        truncates = active[index] & (count >= np.int32(limit)) & (not terminates)
        is_over = terminates | truncates
        positions[index], counts[index] = start if is_over else move & POSITION, 0 if is_over else count
        won[index], cut[index] = terminates, truncates


@kernel
def _show(known: Any, positions: Array, observations: Array, masks: Array, movers: Array) -> None:
    for index in range(len(positions)):
        at = positions[index]
        observations[index], masks[index], movers[index] = known[0][at], known[1][at], known[2][at]
