"""Every position of a small game of Chopsticks, numbered, with what the rules make of each action there."""

import functools
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.base.game import Moves, States
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.rules import HIGH, LOW

# A move's result in 16 bits: the position that it reaches, and two flags. Tables with more positions
# than these bits can number would outgrow the processor's cache anyway.
MOVE = np.uint16
POSITION = MOVE(0x3FFF)
TERMINATES = MOVE(0x4000)
ILLEGAL = MOVE(0x8000)


class LookupTables(NamedTuple):
    """Rows are positions. Columns are the actions, then one for any other number, then one for no move."""

    states: States  # (positions,)
    all_observations: NDArray[np.float32]  # (positions, seats, width)
    observations: NDArray[np.float32]  # (positions, width), for the seat to move
    masks: NDArray[np.int8]  # (positions, actions)
    movers: NDArray[np.int8]  # (positions,)
    moves: NDArray[np.uint16]  # (positions, columns); an illegal one forfeits
    rewards: NDArray[np.float32]  # (positions, columns, seats)


def count_positions(game: Chopsticks) -> int:
    """Every seat's pair of hands and the seat to move, whether play can reach them or not."""
    return int(game.pair_count**game.players * game.players)


def position_numbers(game: Chopsticks, states: States) -> NDArray[np.uint16]:
    """Each state's row in the tables."""
    hands = states["hands"][:, : game.players].astype(np.int64)
    pairs = hands[:, :, HIGH] * (hands[:, :, HIGH] + 1) // 2 + hands[:, :, LOW]
    return np.asarray(np.ravel_multi_index((states["to_move"], *pairs.T), _shape(game)), np.uint16)


@functools.lru_cache(maxsize=8)
def tables_for(game: Chopsticks) -> LookupTables:
    """The tables, made by running the rules once for each position and column."""
    states = _every_position(game)
    count = len(states)
    columns = game.num_actions + 2
    observations, masks = game.encode(states)
    all_observations = np.stack([game.encode(states, seat)[0] for seat in range(game.players)], axis=1)

    after = np.repeat(states, columns)
    actions = np.tile(np.arange(columns), count)
    moving = np.flatnonzero(actions <= game.num_actions)
    rewards = np.zeros((count * columns, game.players), np.float32)
    rewards[moving] = cast(Moves, game.play(after, moving, actions[moving])).rewards

    moves = (position_numbers(game, after) | after["terminated"] * TERMINATES).reshape(count, columns)
    moves[:, : game.num_actions] |= (masks == 0) * ILLEGAL
    moves[:, game.num_actions] |= ILLEGAL
    return LookupTables(
        states=states,
        all_observations=all_observations,
        observations=observations,
        masks=masks,
        movers=states["to_move"].copy(),
        moves=moves,
        rewards=rewards.reshape(count, columns, -1),
    )


def _shape(game: Chopsticks) -> tuple[int, ...]:
    return (game.players, *[game.pair_count] * game.players)


def _every_position(game: Chopsticks) -> States:
    states = np.zeros(count_positions(game), game.state_dtype)
    movers, *pairs = np.unravel_index(np.arange(len(states)), _shape(game))
    highs, lows = np.tril_indices(game.rules.dead_at)
    states["to_move"] = movers
    states["hands"][:, : game.players] = np.column_stack([lows, highs])[np.transpose(pairs)]
    return states
