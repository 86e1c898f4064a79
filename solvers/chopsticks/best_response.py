"""Exact returns within `max_moves`: of a best response to a policy, and of one policy against another.

This is finite-horizon value iteration. Rewards add up to the final score, so a value is its expectation.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, inlined, kernel
from handzoo.core.progress import progress
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.policy import ask
from handzoo.envs.base.seats import place_score, seat_after
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.chopsticks.rules import MAX_PLAYERS
from handzoo.solvers.chopsticks.graph import UNREACHED, Graph, Numbers, closure, graph_of, start_of, states_of
from handzoo.solvers.chopsticks.guarantees import Guarantees, guarantees
from handzoo.solvers.chopsticks.horizon import Values, back_up

Weights = NDArray[np.float64]  # A policy's probability for each move of a graph.
Line = Sequence[Weights]  # What one seat plays, and then each other seat from its left round the table.

BEST: Weights = np.empty(0)  # First in a line: a best response, which knows how many moves are left.
UNRECORDED: Numbers = np.empty(0, np.int32)
CLEAR_GAIN = 1e-12  # Beyond rounding error.
FLOATS_IN_A_BATCH = 2**22


@dataclasses.dataclass(frozen=True, eq=False)
class Reachable:
    """The part of a game that can be reached from its start, or from some other positions as well."""

    game: Chopsticks
    table: Guarantees  # Indexed by `positions`.
    positions: Numbers
    graph: Graph
    start: int

    def weights(self, policy: PolicyAgent) -> Weights:
        """Ask the policy once in every position that has a move."""
        moves, size = self.graph.moves, FLOATS_IN_A_BATCH // self.game.observation_size
        counts, weights = np.diff(moves.first), np.empty(len(moves.target))
        in_play = np.flatnonzero(counts)
        with progress("Asking the policy", len(in_play)) as bar:
            for begin in range(0, len(in_play), size):
                batch = in_play[begin : begin + size]
                answer = ask(policy, *self.game.encode(states_of(self.game, self.positions[batch])))
                span = slice(moves.first[batch[0]], moves.first[batch[-1] + 1])
                weights[span] = answer[np.repeat(np.arange(len(batch)), counts[batch]), moves.action[span]]
                bar.update(begin + len(batch))
        return weights

    def values(
        self,
        line: Line,
        *,
        moves: int | None = None,
        last: Values | None = None,
        chosen: Numbers = UNRECORDED,
    ) -> Values:
        """The expected final score of the line's first seat: (positions, its distance from the last mover).

        `moves` are left, by default `max_moves`, and after them `last` is paid, by default the score. A best
        response keeps each position's move in `chosen`, and changes it only for a clear gain. So a won
        position keeps its quickest win, although with more moves left a detour is as good.
        """
        advance: Callable[[Values, int], Values] = functools.partial(
            _advance, self.graph, by_mover(line), chosen
        )
        if last is None:
            last = scores_now(self.graph.alive, self.graph.last_mover)
        work = len(self.graph.moves.target) * self.game.players
        return back_up(advance, last, self.game.max_moves if moves is None else moves, work)

    def at_start(self, values: Values) -> Values:
        """The return of a line's first seat, for each place at the table that it might have."""
        return np.asarray(np.roll(values[self.start], self.graph.last_mover[self.start]))

    def returns(self, line: Line) -> Values:
        return self.at_start(self.values(line))


def by_mover(line: Line) -> tuple[Weights, ...]:
    """What the mover plays, by the distance from it to the line's first seat. One length compiles once."""
    return (line[0], *line[:0:-1], *[BEST] * (MAX_PLAYERS - len(line)))


@functools.lru_cache(maxsize=1)
def reachable(game: Chopsticks) -> Reachable:
    """The latest is kept, because training scores the same game again and again."""
    table = guarantees(game)
    return _space(game, table, np.flatnonzero(table.distance != UNREACHED).astype(np.int32))


def reachable_with(game: Chopsticks, positions: Numbers) -> Reachable:
    """All that can be reached from the start or from these positions."""
    space = reachable(game)
    is_reached = space.table.distance != UNREACHED
    if is_reached[positions].all():
        return space
    return _space(game, space.table, closure(game, is_reached, positions))


def _space(game: Chopsticks, table: Guarantees, positions: Numbers) -> Reachable:
    start = int(np.searchsorted(positions, start_of(game)))
    return Reachable(game, table, positions, graph_of(game, positions), start)


@compiled
def scores_now(alive: NDArray[np.bool_], first_seat: NDArray[np.int8]) -> Values:
    """Each seat's score if the episode ended in this position, with seats counted from `first_seat`."""
    scores, players = np.empty(alive.shape), alive.shape[1]
    for position in range(len(alive)):
        survivors = 0
        for seat in range(players):
            survivors += alive[position, seat]
        for distance in range(players):
            seat = seat_after(first_seat[position], distance, players)
            scores[position, distance] = place_score(alive[position, seat], survivors, players)
    return scores


@compiled
def _advance(graph: Graph, plays: Line, chosen: Numbers, values: Values, steps: int) -> Values:
    before, after = values.copy(), values.copy()
    for _ in range(steps):
        _step(graph, plays, chosen, before, after)
        before, after = after, before
    return before


@kernel
def _step(graph: Graph, plays: Line, chosen: Numbers, before: Values, after: Values) -> None:
    """Values count their seats from the last mover, so that a position can read its targets' as they are."""
    first, players = graph.moves.first, before.shape[1]
    for position in range(len(before)):
        begin, end = np.uint64(first[position]), np.uint64(first[position + 1])
        if begin == end:
            continue
        for distance in range(players):
            seat = seat_after(graph.last_mover[position], distance, players)
            if seat == 0 and not len(plays[0]):
                after[position, distance] = best = _best(graph, begin, end, before)
                if len(chosen) and before[graph.moves.target[chosen[position]], 0] < best - CLEAR_GAIN:
                    chosen[position] = begin
                    while before[graph.moves.target[chosen[position]], 0] < best:
                        chosen[position] += 1
            elif graph.alive[position, seat]:
                after[position, distance] = _mean(graph, plays[seat], begin, end, before, seat)


# Unsigned indices spare these loops the test for a negative one.


@inlined
def _mean(graph: Graph, weights: Weights, begin: Any, end: Any, values: Values, seat: int) -> float:
    total = 0.0
    for move in range(begin, end):
        total += weights[move] * values[np.uint32(graph.moves.target[move]), np.uint32(seat)]
    return total


@inlined
def _best(graph: Graph, begin: Any, end: Any, values: Values) -> float:
    best = -np.inf
    for move in range(begin, end):
        best = max(best, values[np.uint32(graph.moves.target[move]), 0])
    return best
