"""How near a strategy for a table of three or more is to equilibrium, and the nearest that is found."""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.progress import progress
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.best_response import (
    BEST,
    CLEAR_GAIN,
    Reachable,
    reachable,
    reachable_with,
    scores_now,
)
from handzoo.solvers.chopsticks.horizon import PLACES
from handzoo.solvers.chopsticks.policies import StrategyTable
from handzoo.solvers.chopsticks.search import Settings, search
from handzoo.solvers.chopsticks.size import position_count

NO_GAIN = 1e-9
FEW_MOVES, TRIES_IF_LARGE = 100_000, 4
SETTINGS = [
    Settings(discount, growth)
    for growth, discount in itertools.product((1.5, 2.0, 1.2), (0.98, 0.97, 0.95, 0.99))
]


class Measures(NamedTuple):
    """Exact, within the game's `max_moves`."""

    nash_conv: float
    returns: list[float]  # By seat, in self-play.
    equilibrium_share: float  # Of reachable positions with three or more left: those whose NashConv is 0.


class Found(NamedTuple):
    actions: NDArray[np.uint8]
    least_moves: int | None
    measures: Measures


def measure(policy: PolicyAgent, game: Chopsticks) -> Measures:
    space = reachable(game)
    line = [space.weights(policy)] * game.players
    responses = space.values((BEST, *line[1:]))
    gains = responses.sum(axis=1)
    return Measures(
        round(float(gains[space.start]), PLACES) + 0.0,
        (space.returns(line).round(PLACES) + 0.0).tolist(),
        float((gains[space.graph.alive.sum(axis=1) > 2] <= NO_GAIN).mean()),
    )


def least_moves(policy: PolicyAgent, game: Chopsticks) -> int | None:
    """The least limit, up to the game's, such that NashConv is 0 under it and under every longer one."""
    space = reachable(game)
    line = (BEST, *[space.weights(policy)] * (game.players - 1))
    # A responder who may end the episode when it likes does no worse than under any limit.
    values = scores_now(space.graph.alive, space.graph.last_mover)
    while ((later := space.values(line, moves=1, last=values)) > values + CLEAR_GAIN).any():
        values = np.maximum(values, later)
    for moves in range(1, game.max_moves + 1):
        values = space.values(line, moves=1, last=values)
        if values[space.start].sum() <= NO_GAIN:
            return moves
    return None


def with_default_limit(game: Chopsticks) -> Chopsticks:
    return dataclasses.replace(game, max_moves=Chopsticks().max_moves)


def find(game: Chopsticks) -> Found:
    """The best of several searches: an equilibrium first, and then one that is so from most positions."""
    game, found = with_default_limit(game), []
    space = every_position(game)
    tries = len(SETTINGS) if len(space.graph.moves.target) <= FEW_MOVES else TRIES_IF_LARGE
    with progress(f"Searching {game} for an equilibrium", tries) as bar:
        for settings in SETTINGS[:tries]:
            found.append(latest := attempt(space, settings))
            bar.update(len(found))
            if latest.least_moves and latest.measures.equilibrium_share == 1:
                break
    return min(
        found,
        key=lambda each: (not each.least_moves, each.measures.nash_conv, -each.measures.equilibrium_share),
    )


def every_position(game: Chopsticks) -> Reachable:
    return reachable_with(game, np.arange(position_count(game), dtype=np.int32))


def attempt(space: Reachable, settings: Settings) -> Found:
    policy = StrategyTable(space.game, search(space, settings), space.table)
    measures = measure(policy, space.game)
    return Found(
        policy.actions, least_moves(policy, space.game) if measures.nash_conv <= NO_GAIN else None, measures
    )
