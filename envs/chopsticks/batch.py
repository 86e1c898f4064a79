"""A large batch of a small game of Chopsticks, stepped by looking up what the rules did once."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.batch import LARGE_BATCH, MAX_ENVS, BatchEnv, Step
from handzoo.envs.batch_loops import variant
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.tables import (
    ILLEGAL,
    MOVE,
    POSITION,
    TERMINATES,
    count_positions,
    position_numbers,
    tables_for,
)
from handzoo.envs.flags import whole_number
from handzoo.envs.game import States
from handzoo.envs.stepping import Array


def fastest_batch(game: Chopsticks, num_envs: int, **options: Any) -> BatchEnv:
    is_large = whole_number("num_envs", num_envs, 1, MAX_ENVS) >= LARGE_BATCH
    kind = TabledBatch if is_large and count_positions(game) <= POSITION else BatchEnv
    return kind(game, num_envs, **options)


class TabledBatch(BatchEnv):
    """A game is a position's number and a count of moves; `_states` is brought up to date when read."""

    game: Chopsticks

    def __init__(self, game: Chopsticks, num_envs: int, **options: Any) -> None:
        super().__init__(game, num_envs, **options)
        self._tables = tables = tables_for(game)
        self._start = position_numbers(game, game.new_states(1, seed=0))[0]
        self._shown = (_as_rows(tables.observations), _as_rows(tables.masks), tables.movers)
        self._outcomes = (tables.moves.reshape(-1), _as_rows(tables.rewards.reshape(-1, game.players)))

    def _take_up_states(self) -> None:
        super()._take_up_states()
        self._positions = position_numbers(self.game, self._states)
        self._counts = self._states["moves"].copy()

    def _present_states(self) -> States:
        known = self._tables.states[self._positions]
        self._states["hands"], self._states["to_move"] = known["hands"], known["to_move"]
        self._states["moves"] = self._counts
        return self._states

    def _advance(self, moves: NDArray[np.int64], moving: NDArray[np.bool_], may_forfeit: bool) -> Step | int:
        loops, made = _loops(self.game.players, self._num_actions), np.empty(self.num_envs, MOVE)
        outputs = observations, masks, movers, rewards, terminated, truncated = self._blank_outputs()
        loops.look_up(*self._outcomes, self._positions, moves, moving, made, _as_rows(rewards))
        if not may_forfeit and (illegal := made & ILLEGAL).any():
            return int(illegal.argmax())
        loops.settle(
            self._start,
            self.game.max_moves,
            made,
            moving,
            self._positions,
            self._counts,
            terminated,
            truncated,
        )
        is_over = terminated | truncated
        if self._rules.random_start:
            self._restart_at_random(np.flatnonzero(is_over))
        loops.show(*self._shown, self._positions, _as_rows(observations), _as_rows(masks), movers)
        return Step(*outputs, functools.partial(_final_views, self._tables.views, made, is_over))

    def _restart_at_random(self, games: NDArray[np.intp]) -> None:
        states = self._states.take(games)
        self.game.loops.start(self._rules, states)
        self._states["rng"][games], self._positions[games] = (
            states["rng"],
            position_numbers(self.game, states),
        )


def _final_views(views: Array, made: Array, is_over: Array) -> NDArray[np.float32]:
    return np.asarray(views.take(made.compress(is_over) & POSITION, axis=0))


@functools.cache
def _row_type(size: int) -> np.dtype[np.void]:
    return np.dtype([("bytes", np.uint8, (size,))])


def _as_rows(table: Array) -> Array:
    """Each row as one record, which compiled code copies in a few instructions."""
    return np.frombuffer(table, _row_type(table.strides[0]))


class _Loops(NamedTuple):
    look_up: Callable[..., None]
    settle: Callable[..., None]
    show: Callable[..., None]


@functools.cache
def _loops(players: int, num_actions: int) -> _Loops:
    """Three loops, not one, so that the middle one vectorises and the others only copy."""
    other_number, no_move, columns = np.arange(num_actions, num_actions + 3, dtype=np.uint64)
    loop = variant((players, num_actions))

    @loop
    def look_up(
        moves: Array,
        payments: Array,
        positions: Array,
        actions: Array,
        active: Array,
        made: Array,
        rewards: Array,
    ) -> None:
        for index in range(len(positions)):
            column = min(np.uint64(actions[index]), other_number) if active[index] else no_move
            entry = positions[index] * columns + column
            made[index], rewards[index] = moves[entry], payments[entry]

    @loop
    def settle(
        start: Any,
        max_moves: int,
        made: Array,
        active: Array,
        positions: Array,
        counts: Array,
        terminated: Array,
        truncated: Array,
    ) -> None:
        for index in range(len(positions)):
            move, count = made[index], np.int32(counts[index] + active[index])
            terminates = move & TERMINATES != 0
            truncates = active[index] & (count >= np.int32(max_moves)) & (not terminates)
            is_over = terminates | truncates
            positions[index], counts[index] = start if is_over else move & POSITION, 0 if is_over else count
            terminated[index], truncated[index] = terminates, truncates

    @loop
    def show(
        all_observations: Array,
        all_masks: Array,
        all_movers: Array,
        positions: Array,
        observations: Array,
        masks: Array,
        movers: Array,
    ) -> None:
        for index in range(len(positions)):
            position = positions[index]
            observations[index], masks[index] = all_observations[position], all_masks[position]
            movers[index] = all_movers[position]

    return _Loops(look_up, settle, show)
