"""The occupancy measure: expected visits to each position, by pushing probabilities on from the start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import compiled
from handzoo.envs.base.seats import seat_after
from handzoo.solvers.chopsticks.best_response import Profile, Reachable, by_mover
from handzoo.solvers.chopsticks.graph import Graph
from handzoo.solvers.chopsticks.horizon import Values

MOST_MOVES = 1000  # Visits grow for ever in endless play, so no more moves than these are followed.
NOWHERE = -1
NEGLIGIBLE = 1e-15


class Occupancy(NamedTuple):
    """Where play goes, and what it cost to find out."""

    visits: Values  # (positions, distance from the mover to the profile's first seat): their expected number.
    work: int


def occupancy(space: Reachable, profile: Profile, seats: Sequence[int], until: int = NOWHERE) -> Occupancy:
    """Summed over one episode with the profile's first seat in each of `seats`.

    Play stops when that seat is to move in the position `until`, whose visits are then the chance of that.
    """
    at_start = np.zeros(space.graph.alive.shape)
    at_start[space.start, seats] = 1
    moves = min(space.game.max_moves, MOST_MOVES)
    return Occupancy(*_push(space.graph, by_mover(profile), at_start, moves, until))


@compiled
def _push(graph: Graph, strategies: Profile, now: Values, moves: int, until: int) -> tuple[Values, int]:
    players = now.shape[1]
    visits = np.zeros_like(now)
    after = np.zeros_like(now)
    work = 0
    for _ in range(moves):
        in_play = 0.0
        for position in range(len(now)):
            for seat in range(players):
                probability = now[position, seat]
                if probability == 0:
                    continue
                visits[position, seat] += probability
                now[position, seat] = 0
                if position == until and seat == 0:
                    continue
                in_play += probability
                strategy = strategies[seat]
                for move in range(graph.moves.first[position], graph.moves.first[position + 1]):
                    target = graph.moves.target[move]
                    seat_there = seat_after(seat, graph.last_mover[target], players)
                    after[target, seat_there] += probability * strategy[move]
                    work += 1
        now, after = after, now
        work += now.size
        if in_play < NEGLIGIBLE:
            break
    return visits, work
