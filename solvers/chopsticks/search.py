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

from handzoo.core.jit import compiled, inlined
from handzoo.envs.base.seats import seat_after
from handzoo.solvers.chopsticks.best_response import Reachable
from handzoo.solvers.chopsticks.graph import Graph, Numbers
from handzoo.solvers.chopsticks.guarantees import OUT
from handzoo.solvers.chopsticks.horizon import Values
from handzoo.solvers.chopsticks.policies import UNLISTED

FIRST_INERTIA = 1e-3
PENALTY = 0.3  # Added to a seat's weight at each step of a line that it gains by.
LEAST_GAIN = 1e-9
LONGEST_LINE = 200
SWEEPS = 100
SWEEPS_TO_CHECK = 30
REPAIRS = 600


class Settings(NamedTuple):
    """What differs from one search of a table to the next."""

    discount: float
    growth: float  # Of a position's inertia, at each change of its move.


class _State(NamedTuple):
    is_open: NDArray[np.bool_]  # More than two are left. Two play the solution of their game.
    chosen: Numbers  # The move in each position.
    inertia: Values  # What a move must gain to replace the chosen one.
    at_the_limit: Values  # What is paid if play stops here, as the discount makes it do.
    values: Values  # Of best responses. Both are by distance from the last mover.
    penalties: Values  # By distance from the mover.


class _Line(NamedTuple):
    """The course of one episode, as one seat sees it."""

    positions: Numbers
    seats: Numbers  # That seat's distance from the mover.


def search(space: Reachable, settings: Settings) -> NDArray[np.uint8]:
    """An action for each position of `space`, or UNLISTED where only two are left."""
    graph = space.graph
    state = _first_state(space)
    everywhere = np.flatnonzero(state.is_open)[::-1].astype(np.int32)
    _sweep(graph, state, everywhere, settings, times=SWEEPS, may_change=True)
    _repair(space, state, settings)

    # Elsewhere no move matters to the start, so those catch up with the repairs.
    state.penalties[:] = 1
    state.inertia[:] = FIRST_INERTIA
    state.inertia[_within_one_deviation(graph, state, space.start)] = np.inf
    _sweep(graph, state, everywhere, settings, times=SWEEPS, may_change=True)

    actions = np.full(len(state.chosen), UNLISTED, np.uint8)
    actions[everywhere] = graph.moves.action[state.chosen[everywhere]]
    return actions


def _repair(space: Reachable, state: _State, settings: Settings) -> None:
    """Close the lines by which a seat gains from the start, until there is none or REPAIRS are spent."""
    graph = space.graph
    for _ in range(REPAIRS):
        nearby = _within_one_deviation(graph, state, space.start)
        if not _penalise(graph, state, space.start):
            # A gain may be hidden by values that have not settled.
            _sweep(graph, state, nearby, settings, times=SWEEPS_TO_CHECK, may_change=False)
            if not _penalise(graph, state, space.start):
                return
        _sweep(graph, state, nearby, settings, times=1, may_change=True)


def _first_state(space: Reachable) -> _State:
    graph = space.graph
    players = space.game.players
    survivors = graph.alive.sum(axis=1)
    from_last_mover = (graph.last_mover[:, None] + np.arange(players)) % players

    def scores(sharing: NDArray[np.integer]) -> Values:
        by_mover = (np.where(sharing == OUT, 0, players / sharing.clip(min=1)) - 1) / (players - 1)
        return np.take_along_axis(by_mover, from_last_mover, axis=1)

    # In endless play a seat may put another out with the very last move. Counting on that for every seat
    # makes such play look as far from equilibrium as it is.
    at_the_limit = scores(graph.alive * (survivors[:, None] - 1))
    guaranteed = scores(space.table.sharing[space.positions])
    return _State(
        is_open=(survivors > 2) & graph.alive[:, 0],
        chosen=graph.moves.first[:-1].copy(),
        inertia=np.full(len(survivors), FIRST_INERTIA),
        at_the_limit=at_the_limit,
        values=np.where(survivors[:, None] > 2, at_the_limit, guaranteed),
        penalties=np.ones(graph.alive.shape),
    )


@compiled
def _sweep(
    graph: Graph, state: _State, positions: Numbers, settings: Settings, times: int, may_change: bool
) -> None:
    """Gauss-Seidel value iteration: each position reads the newest values."""
    for _ in range(times):
        for position in positions:
            if may_change:
                _choose(graph, state, position, settings.growth)
            _back_up(graph, state, position, settings.discount)


@inlined
def _choose(graph: Graph, state: _State, position: int, growth: float) -> None:
    """Change to the move that concedes least to the other seats, if its gain overcomes the inertia."""
    least_conceded = np.inf
    best_move = 0
    conceded_now = 0.0
    for move in range(graph.moves.first[position], graph.moves.first[position + 1]):
        conceded = 0.0
        for seat in range(1, state.values.shape[1]):
            conceded += state.penalties[position, seat] * state.values[graph.moves.target[move], seat]
        if conceded < least_conceded:
            least_conceded = conceded
            best_move = move
        if move == state.chosen[position]:
            conceded_now = conceded
    if conceded_now - least_conceded > state.inertia[position]:
        state.chosen[position] = best_move
        state.inertia[position] *= growth


@inlined
def _back_up(graph: Graph, state: _State, position: int, discount: float) -> None:
    """The mover's value is that of its best move, and each other seat's is that of the chosen one."""
    players = state.values.shape[1]
    movers_best = -np.inf
    for move in range(graph.moves.first[position], graph.moves.first[position + 1]):
        movers_best = max(movers_best, state.values[graph.moves.target[move], 0])
    target = graph.moves.target[state.chosen[position]]
    for distance in range(players):
        seat = seat_after(graph.last_mover[position], distance, players)
        onward = movers_best if seat == 0 else state.values[target, seat]
        now = state.at_the_limit[position, distance]
        state.values[position, distance] = now + discount * (onward - now)


@compiled
def _penalise(graph: Graph, state: _State, start: int) -> bool:
    """Weight each seat that gains by deviating, along its line. False if none does."""
    line = _Line(np.empty(LONGEST_LINE, np.int32), np.empty(LONGEST_LINE, np.int32))
    any_gains = False
    for seat in range(state.values.shape[1]):
        if_keeping, _ = _follow(graph, state, start, seat, line, deviates=False)
        if_deviating, length = _follow(graph, state, start, seat, line, deviates=True)
        if if_deviating > if_keeping + LEAST_GAIN:
            any_gains = True
            for step in range(length):
                state.penalties[line.positions[step], line.seats[step]] += PENALTY
                state.inertia[line.positions[step]] = FIRST_INERTIA
    return any_gains


@compiled
def _follow(
    graph: Graph, state: _State, position: int, seat: int, line: _Line, deviates: bool
) -> tuple[float, int]:
    """Play one episode into `line`. Returns the seat's score, undiscounted, and the line's length."""
    first, _, target = graph.moves
    players = state.values.shape[1]
    length = 0
    while state.is_open[position] and length < LONGEST_LINE:
        line.positions[length] = position
        line.seats[length] = seat
        length += 1
        move = state.chosen[position]
        if seat == 0 and deviates:
            for other in range(first[position], first[position + 1]):
                if state.values[target[other], 0] > state.values[target[move], 0]:
                    move = other
        position = target[move]
        seat = seat_after(seat, graph.last_mover[position], players)
    final = state.at_the_limit if state.is_open[position] else state.values
    from_last_mover = seat_after(seat, players - graph.last_mover[position], players)
    return final[position, from_last_mover], length


@compiled
def _within_one_deviation(graph: Graph, state: _State, start: int) -> Numbers:
    """The open positions that play can reach if one seat does as it likes, the farthest first."""
    players = state.values.shape[1]
    is_found = np.zeros(state.values.shape, np.bool_)  # By position, and the deviating seat.
    is_found[start] = True
    positions = [start]
    queue = [(start, seat) for seat in range(players)]
    head = 0
    while head < len(queue):
        position, seat = queue[head]
        head += 1
        for move in range(graph.moves.first[position], graph.moves.first[position + 1]):
            if seat != 0 and move != state.chosen[position]:
                continue
            target: Any = np.int64(graph.moves.target[move])
            seat_there = seat_after(seat, graph.last_mover[target], players)
            if state.is_open[target] and graph.alive[target, seat_there] and not is_found[target, seat_there]:
                if not is_found[target].any():
                    positions.append(target)
                is_found[target, seat_there] = True
                queue.append((target, seat_there))
    return np.array(positions[::-1], np.int32)
