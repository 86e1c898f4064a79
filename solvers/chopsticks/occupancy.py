"""Where play goes: the chances of the positions, pushed forward from the start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import compiled
from handzoo.envs.base.seats import seat_after
from handzoo.solvers.chopsticks.best_response import Line, Reachable, by_mover
from handzoo.solvers.chopsticks.graph import Graph
from handzoo.solvers.chopsticks.horizon import Values

MOST_MOVES = 1000  # Visits grow for ever in endless play, so no more moves than these are followed.
NOWHERE = -1
NEGLIGIBLE = 1e-15


class Occupancy(NamedTuple):
    visits: Values  # (positions, distance from the mover to the line's first seat): their expected number.
    work: int


def occupancy(space: Reachable, line: Line, seats: Sequence[int], until: int = NOWHERE) -> Occupancy:
    """Summed over one episode with the line's first seat in each of `seats`.

    Play stops when that seat is to move in the position `until`, whose visits are then the chance of that.
    """
    chances = np.zeros(space.graph.alive.shape)
    chances[space.start, seats] = 1
    moves = min(space.game.max_moves, MOST_MOVES)
    return Occupancy(*_push(space.graph, by_mover(line), chances, moves, until))


@compiled
def _push(graph: Graph, plays: Line, now: Values, moves: int, until: int) -> tuple[Values, int]:
    visits, after, players, work = np.zeros_like(now), np.zeros_like(now), now.shape[1], 0
    for _ in range(moves):
        in_play = 0.0
        for position in range(len(now)):
            for seat in range(players):
                chance = now[position, seat]
                if chance == 0:
                    continue
                visits[position, seat] += chance
                now[position, seat] = 0
                if position == until and seat == 0:
                    continue
                in_play += chance
                weights = plays[seat]
                for move in range(graph.moves.first[position], graph.moves.first[position + 1]):
                    target = graph.moves.target[move]
                    after[target, seat_after(seat, graph.last_mover[target], players)] += (
                        chance * weights[move]
                    )
                    work += 1
        now, after, work = after, now, work + now.size
        if in_play < NEGLIGIBLE:
            break
    return visits, work
