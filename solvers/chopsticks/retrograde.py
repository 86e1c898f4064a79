"""Retrograde analysis (Thompson, 1986): working back from a goal to wherever it can be forced.

Arrays of shape (positions, seats) ask the question for each seat, with all the others joined against it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled
from handzoo.envs.base.seats import seat_after
from handzoo.solvers.chopsticks.graph import Graph, Moves, Numbers

NEVER = -1
ANY_MOVE = np.empty(0, np.int32)


class Predecessors(NamedTuple):
    """The moves into the nth position come from `source[first[n] : first[n + 1]]`."""

    first: Numbers
    source: Numbers


@compiled
def predecessors(moves: Moves) -> Predecessors:
    """The moves reversed, by a counting sort on their targets."""
    positions = len(moves.first) - 1
    first = np.zeros(positions + 1, np.int32)
    for target in moves.target:
        first[target] += 1
    for position in range(positions):
        first[position + 1] += first[position]
    source = np.empty(len(moves.target), np.int32)
    for position in range(positions):
        for move in range(moves.first[position], moves.first[position + 1]):
            target = moves.target[move]
            first[target] -= 1
            source[first[target]] = position
    return Predecessors(first, source)


def plies_to(
    goal: NDArray[np.bool_], graph: Graph, back: Predecessors, *, wanted: bool, only: Numbers = ANY_MOVE
) -> Numbers:
    """The plies until `goal` holds for a seat, or NEVER. One side hurries, and the other stalls.

    The seat hurries if the goal is `wanted`, and else the others do. With `only`, the seat has no choice:
    it always moves to the position given there.
    """
    # How many of a position's moves must lead to the goal: one if the mover hurries, all if it stalls.
    needed = np.ones(goal.shape, np.uint8)
    move_counts = graph.moves.counts().astype(np.uint8)
    if wanted:
        needed[:, 1:] = move_counts[:, None]
    elif not len(only):
        needed[:, 0] = move_counts
    needed[goal] = 0
    plies = np.where(goal, np.int32(0), np.int32(NEVER))
    _work_back(back, graph.last_mover, only, needed, plies)
    return plies


@compiled
def _work_back(
    back: Predecessors, last_mover: NDArray[np.int8], only: Numbers, needed: NDArray[np.uint8], plies: Numbers
) -> None:
    """Breadth first: a hurrying side is settled by its quickest move and a stalling one by its slowest."""
    players = plies.shape[1]
    queue = np.empty(plies.size, np.int32)
    head, tail = 0, 0
    for position in range(len(plies)):
        for seat in range(players):
            if plies[position, seat] == 0:
                queue[tail] = position * players + seat
                tail += 1
    while head < tail:
        position, seat = divmod(queue[head], players)
        head += 1
        seat_before = seat_after(seat, players - last_mover[position], players)
        has_no_choice = seat_before == 0 and len(only) > 0
        for move in range(back.first[position], back.first[position + 1]):
            source = back.source[move]
            if needed[source, seat_before] == 0 or (has_no_choice and only[source] != position):
                continue
            needed[source, seat_before] -= 1
            if needed[source, seat_before] == 0:
                plies[source, seat_before] = plies[position, seat] + 1
                queue[tail] = source * players + seat_before
                tail += 1
