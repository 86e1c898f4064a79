"""A large batch of a small game of Chopsticks, stepped by looking up what the rules did once."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import kernel
from handzoo.envs.base.game import States
from handzoo.envs.base.policy import Masks, Observations
from handzoo.envs.chopsticks import tables
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.tables import ILLEGAL, MOVE, POSITION, TERMINATES
from handzoo.envs.engine.batch import LARGE_BATCH, BatchEnv, Finals, Step
from handzoo.envs.engine.games import Indices, checked_num_envs
from handzoo.envs.engine.kernels import Array


def fastest_batch(game: Chopsticks, num_envs: int, **options: Any) -> BatchEnv:
    """A `TabledBatch` where its tables are small and repay their making, and otherwise a `BatchEnv`."""
    is_large = checked_num_envs(game, num_envs) >= LARGE_BATCH
    kind = TabledBatch if is_large and tables.count_positions(game) <= POSITION else BatchEnv
    return kind(game, num_envs, **options)


class TabledBatch(BatchEnv):
    """A game is a position's number and a count of moves. The states are brought up to date when read.

    Its kernels take their arrays one by one: numba would take longer to dispatch on a record of them than
    the kernels take to run.
    """

    game: Chopsticks

    def __init__(self, game: Chopsticks, num_envs: int, **options: Any) -> None:
        super().__init__(game, num_envs, **options)
        self._tables = tables.tables_for(game)
        self._opening = tables.position_numbers(game, game.new_states(1, seed=0))[0]
        self._max_moves = game.max_moves
        self._move_table = self._tables.moves.reshape(-1)
        self._reward_table = _as_rows(self._tables.rewards.reshape(-1, game.players))
        self._view_tables = (
            _as_rows(self._tables.observations),
            _as_rows(self._tables.masks),
            self._tables.movers,
        )
        self._positions = np.zeros(self.num_envs, MOVE)
        self._move_counts = np.zeros(self.num_envs, np.int32)

    def look(self, games: Indices, seats: NDArray[np.int64]) -> tuple[Observations, Masks]:
        positions = self._positions[games]
        is_to_move = self._tables.movers[positions] == seats
        masks = self._tables.masks.take(positions, axis=0) * is_to_move[:, None]
        return self._tables.all_observations[positions, seats], masks

    def _take_up_states(self, games: Indices) -> None:
        states = self._games.states.take(games)
        self._positions[games] = tables.position_numbers(self.game, states)
        self._move_counts[games] = states["moves"]

    def _present_states(self) -> States:
        known = self._tables.states[self._positions]
        states = self._games.states
        states["hands"] = known["hands"]
        states["to_move"] = known["to_move"]
        states["moves"] = self._move_counts
        return states

    def _advance(self, moves: NDArray[np.int64], moving: NDArray[np.bool_], may_forfeit: bool) -> Step | int:
        # Three loops, not one, so that the middle one vectorises and the others only copy.
        positions = self._positions
        out = self._blank_arrays()
        made = np.empty(len(positions), MOVE)
        paid = _as_rows(out.rewards)
        _look_up(
            self._num_actions, self._move_table, self._reward_table, positions, moves, moving, made, paid
        )
        if not may_forfeit and (illegal := made & ILLEGAL).any():
            return int(illegal.argmax())
        counts = self._move_counts
        _settle(
            self._opening, self._max_moves, made, moving, positions, counts, out.terminated, out.truncated
        )
        is_over = out.terminated | out.truncated
        if self._games.rules.random_start:
            self._start(np.flatnonzero(is_over))
        _show(self._view_tables, positions, _as_rows(out.observations), _as_rows(out.masks), out.movers)
        finals = Finals(
            functools.partial(_final_rows, self._tables.all_observations, made, is_over),
            functools.partial(_final_rows, self._tables.states, made, is_over),
        )
        return Step(*out, finals)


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
    num_actions: int,
    move_table: Array,
    reward_table: Array,
    positions: Array,
    actions: Array,
    active: Array,
    made: Array,
    paid: Array,
) -> None:
    """Fill in each game's move, as `tables.MOVE` packs it, and its rewards."""
    other_number = np.uint64(num_actions)
    no_move = np.uint64(num_actions + 1)
    columns = np.uint64(num_actions + 2)
    for index in range(len(positions)):
        column = min(np.uint64(actions[index]), other_number) if active[index] else no_move
        entry = positions[index] * columns + column
        made[index] = move_table[entry]
        paid[index] = reward_table[entry]


@kernel
def _settle(
    opening: Any,
    max_moves: int,
    made: Array,
    active: Array,
    positions: Array,
    move_counts: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    """Take each game to the position that its move reaches, or back to the opening if that ends it."""
    for index in range(len(positions)):
        move = made[index]
        count = np.int32(move_counts[index] + active[index])
        terminates = move & TERMINATES != 0
        truncates = active[index] & (count >= np.int32(max_moves)) & (not terminates)
        is_over = terminates | truncates
        positions[index] = opening if is_over else move & POSITION
        move_counts[index] = 0 if is_over else count
        terminated[index] = terminates
        truncated[index] = truncates


@kernel
def _show(view_tables: Any, positions: Array, observations: Array, masks: Array, movers: Array) -> None:
    """Fill in what each game's seat to move sees."""
    observation_table, mask_table, mover_table = view_tables
    for index in range(len(positions)):
        position = positions[index]
        observations[index] = observation_table[position]
        masks[index] = mask_table[position]
        movers[index] = mover_table[position]
