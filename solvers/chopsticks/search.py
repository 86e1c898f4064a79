"""A search for a pure stationary Nash equilibrium of a table of three or more.

The game is zero-sum, so NashConv is the sum of the seats' best-response values. Value iteration keeps those
values for every position, discounted, while each mover takes the move that leaves the other seats' values
lowest. Where that settles at a sum of zero, play is an equilibrium from there on.

It often cycles instead. So each change of move makes the next one dearer, and a seat that still gains from
the start has its value weighted more along the line that it gains by, until the others close that line.
That is the breakout method (Morris, 1993). The proof of an equilibrium is apart, in `least_moves`.

Only sums, products and comparisons are used, in a fixed order, so every machine finds the same strategy.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled
from handzoo.envs.base.seats import seat_after
from handzoo.solvers.chopsticks.best_response import Reachable
from handzoo.solvers.chopsticks.graph import Graph, Numbers
from handzoo.solvers.chopsticks.guarantees import OUT
from handzoo.solvers.chopsticks.horizon import Values
from handzoo.solvers.chopsticks.policies import UNLISTED

FIRST_INERTIA, PENALTY, LONGEST_LINE = 1e-3, 0.3, 200
SWEEPS, SWEEPS_TO_CHECK, REPAIRS = 100, 30, 600


class Settings(NamedTuple):
    discount: float
    growth: float  # Of a position's inertia, at each change of its move.


class _State(NamedTuple):
    is_open: NDArray[np.bool_]  # More than two are left. Two play the solution of their game.
    chosen: Numbers
    inertia: Values  # What a move must gain to replace the chosen one.
    at_the_limit: Values  # What is paid if play stops here, as the discount makes it do.
    values: Values  # Of best responses. Both are by distance from the last mover.
    penalties: Values  # By distance from the mover.


def search(space: Reachable, settings: Settings) -> NDArray[np.uint8]:
    """An action for each position of `space`, or UNLISTED where only two are left."""
    graph, state = space.graph, _first_state(space)
    everywhere = np.flatnonzero(state.is_open)[::-1].astype(np.int32)
    _sweep(graph, state, everywhere, settings, SWEEPS, True)
    for _ in range(REPAIRS):
        if not _penalise(graph, state, space.start):
            _sweep(
                graph,
                state,
                _within_one_deviation(graph, state, space.start),
                settings,
                SWEEPS_TO_CHECK,
                False,
            )
            if not _penalise(graph, state, space.start):
                break
        _sweep(graph, state, _within_one_deviation(graph, state, space.start), settings, 1, True)
    # Elsewhere no move matters to the start, so those catch up with the repairs.
    state.penalties[:] = 1
    state.inertia[:] = FIRST_INERTIA
    state.inertia[_within_one_deviation(graph, state, space.start)] = np.inf
    _sweep(graph, state, everywhere, settings, SWEEPS, True)
    actions = np.full(len(state.chosen), UNLISTED, np.uint8)
    actions[everywhere] = graph.moves.action[state.chosen[everywhere]]
    return actions


def _first_state(space: Reachable) -> _State:
    graph, players = space.graph, space.game.players
    left, seats = graph.alive.sum(axis=1), (graph.last_mover[:, None] + np.arange(players)) % players

    def scores(sharing: NDArray[np.integer]) -> Values:
        by_mover = (np.where(sharing == OUT, 0, players / sharing.clip(min=1)) - 1) / (players - 1)
        return np.take_along_axis(by_mover, seats, axis=1)

    # In endless play a seat may put another out with the very last move. Counting on that for every seat
    # makes such play look as far from equilibrium as it is.
    at_the_limit = scores(graph.alive * (left[:, None] - 1))
    return _State(
        is_open=(left > 2) & graph.alive[:, 0],
        chosen=graph.moves.first[:-1].copy(),
        inertia=np.full(len(left), FIRST_INERTIA),
        at_the_limit=at_the_limit,
        values=np.where(left[:, None] > 2, at_the_limit, scores(space.table.sharing[space.positions])),
        penalties=np.ones(seats.shape),
    )


@compiled
def _sweep(
    graph: Graph, state: _State, positions: Numbers, settings: Settings, times: int, may_change: bool
) -> None:
    """Gauss-Seidel: each position reads the newest values."""
    first, target, values, players = (
        graph.moves.first,
        graph.moves.target,
        state.values,
        state.values.shape[1],
    )
    for _ in range(times):
        for position in positions:
            own, lowest, lowest_move, present = -np.inf, np.inf, 0, 0.0
            for move in range(first[position], first[position + 1]):
                own, conceded = max(own, values[target[move], 0]), 0.0
                for seat in range(1, players):
                    conceded += state.penalties[position, seat] * values[target[move], seat]
                if conceded < lowest:
                    lowest, lowest_move = conceded, move
                if move == state.chosen[position]:
                    present = conceded
            if may_change and present - lowest > state.inertia[position]:
                state.chosen[position] = lowest_move
                state.inertia[position] *= settings.growth
            for distance in range(players):
                seat = seat_after(graph.last_mover[position], distance, players)
                onward = own if seat == 0 else values[target[state.chosen[position]], seat]
                now = state.at_the_limit[position, distance]
                values[position, distance] = now + settings.discount * (onward - now)


@compiled
def _penalise(graph: Graph, state: _State, start: int) -> bool:
    """Weight each seat that gains by deviating, along its line. False if none does."""
    line, any_gains = np.empty((LONGEST_LINE, 2), np.int32), False
    for seat in range(state.values.shape[1]):
        kept, _ = _follow(graph, state, start, seat, False, line)
        deviated, length = _follow(graph, state, start, seat, True, line)
        if deviated > kept + 1e-9:
            any_gains = True
            for step in range(length):
                state.penalties[line[step, 0], line[step, 1]] += PENALTY
                state.inertia[line[step, 0]] = FIRST_INERTIA
    return any_gains


@compiled
def _follow(
    graph: Graph, state: _State, position: int, seat: int, deviates: bool, line: Numbers
) -> tuple[float, int]:
    """The seat's score, undiscounted, and the length of `line`, which gets each position and seat."""
    first, target, players, length = graph.moves.first, graph.moves.target, state.values.shape[1], 0
    while state.is_open[position] and length < len(line):
        line[length, 0], line[length, 1], move = position, seat, state.chosen[position]
        if seat == 0 and deviates:
            for other in range(first[position], first[position + 1]):
                if state.values[target[other], 0] > state.values[target[move], 0]:
                    move = other
        position, length = target[move], length + 1
        seat = seat_after(seat, graph.last_mover[position], players)
    final = state.at_the_limit if state.is_open[position] else state.values
    return final[position, seat_after(seat, players - graph.last_mover[position], players)], length


@compiled
def _within_one_deviation(graph: Graph, state: _State, start: int) -> Numbers:
    """The open positions that play can reach if one seat does as it likes, the farthest first."""
    players = state.values.shape[1]
    is_found, queue = np.zeros(state.values.shape, np.bool_), [(start, seat) for seat in range(players)]
    is_found[start], positions, head = True, [start], 0
    while head < len(queue):
        (position, seat), head = queue[head], head + 1
        begin, end = graph.moves.first[position], graph.moves.first[position + 1]
        for move in range(begin, end):
            target: Any = np.int64(graph.moves.target[move])
            there = seat_after(seat, graph.last_mover[target], players)
            is_made = seat == 0 or move == state.chosen[position]
            if (
                is_made
                and state.is_open[target]
                and graph.alive[target, there]
                and not is_found[target, there]
            ):
                if not is_found[target].any():
                    positions.append(target)
                is_found[target, there] = True
                queue.append((target, there))
    return np.array(positions[::-1], np.int32)
