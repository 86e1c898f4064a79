"""Every position of a small game of Chopsticks, numbered, with what the rules make of each action there."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.rules import HIGH, LOW
from handzoo.envs.game import States

# A move's result in 16 bits: the position that it reaches, and two flags. Tables with more positions
# than these bits can number would outgrow the processor's cache anyway.
MOVE = np.uint16
POSITION, TERMINATES, ILLEGAL = MOVE(0x3FFF), MOVE(0x4000), MOVE(0x8000)


class Tables(NamedTuple):
    """Rows are positions. Columns are the actions, then one for any other number, then one for no move."""

    states: States  # (positions,)
    views: NDArray[np.float32]  # (positions, seats, width)
    observations: NDArray[np.float32]  # (positions, width), for the seat to move
    masks: NDArray[np.int8]  # (positions, actions)
    movers: NDArray[np.int8]  # (positions,)
    moves: NDArray[np.uint16]  # (positions, columns); an illegal one forfeits
    rewards: NDArray[np.float32]  # (positions, columns, seats)


def count_positions(game: Chopsticks) -> int:
    return int(_count_pairs(game) ** game.players * game.players)


def position_numbers(game: Chopsticks, states: States) -> NDArray[np.uint16]:
    hands = states["hands"][:, : game.players].astype(np.int64)
    pairs = hands[:, :, HIGH] * (hands[:, :, HIGH] + 1) // 2 + hands[:, :, LOW]
    return np.asarray(np.ravel_multi_index((states["to_move"], *pairs.T), _shape(game)), np.uint16)


@functools.lru_cache(maxsize=8)
def tables_for(game: Chopsticks) -> Tables:
    states = _every_position(game)
    count, columns = len(states), game.num_actions + 2
    observations, masks = game.encode(states)
    views = np.stack([game.encode(states, seat)[0] for seat in range(game.players)], axis=1)

    after, column = np.repeat(states, columns), np.tile(np.arange(columns), count)
    rewards = np.zeros((len(after), game.players), np.float32)
    terminated, truncated = np.zeros((2, len(after)), np.bool_)
    game.loops.play(game.rules, after, column, column < columns - 1, False, rewards, terminated, truncated)

    moves = (position_numbers(game, after) | terminated * TERMINATES).reshape(count, columns)
    moves[:, :-2] |= (masks == 0) * ILLEGAL
    moves[:, -2] |= ILLEGAL
    movers = states["to_move"].copy()
    return Tables(states, views, observations, masks, movers, moves, rewards.reshape(count, columns, -1))


def _count_pairs(game: Chopsticks) -> int:
    return game.rules.dead_at * (game.rules.dead_at + 1) // 2


def _shape(game: Chopsticks) -> tuple[int, ...]:
    return (game.players, *[_count_pairs(game)] * game.players)


def _every_position(game: Chopsticks) -> States:
    states = np.zeros(count_positions(game), game.state_dtype)
    movers, *pairs = np.unravel_index(np.arange(len(states)), _shape(game))
    highs, lows = np.tril_indices(game.rules.dead_at)
    states["to_move"] = movers
    states["hands"][:, : game.players] = np.column_stack([lows, highs])[np.transpose(pairs)]
    return states
