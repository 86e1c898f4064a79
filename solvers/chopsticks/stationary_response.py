"""A response that is a policy like any other: it sees the position, and neither the clock nor past moves.

The true best response may use both, and the best policy without them is hard to find. So a few candidates are
made by policy iteration, each is evaluated exactly, and the best is kept. What the true best response earns
comes with it, so that the caller knows whether anything was left.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.solvers.chopsticks.best_response import BEST, CLEAR_GAIN, Profile, Reachable, Strategy
from handzoo.solvers.chopsticks.graph import Numbers
from handzoo.solvers.chopsticks.horizon import Values
from handzoo.solvers.chopsticks.mixture_response import BOUNDS_MEET, Bounds, response_bounds
from handzoo.solvers.chopsticks.occupancy import occupancy
from handzoo.solvers.chopsticks.policies import UNLISTED, StrategyTable
from handzoo.solvers.chopsticks.seating import RESPONDER, Draw, Seating, can_enumerate, draws_of, view_returns

IMPROVEMENTS = 4
UNVISITED = 1e-12  # The weight of a position that play misses, so that the prior decides there.


class StationaryResponse(NamedTuple):
    """A policy, and bounds on the true best response's return. The lower is just what the policy earns."""

    policy: StrategyTable
    bounds: Bounds | None  # None if the other seats have too many draws to evaluate.


class _Candidate(NamedTuple):
    chosen: Numbers  # The move in each position.
    values: list[Values]  # For each draw.
    earned: float


def respond(space: Reachable, others: Seating, seat: int) -> StationaryResponse:
    """A policy for `seat`, with `others` to its left."""
    if not can_enumerate(space, others):
        averaged = [np.average(mixed.parts, axis=0, weights=mixed.weights) for mixed in others]
        chosen, _ = _greedy(space, averaged)
        return StationaryResponse(_policy(space, chosen), None)

    draws = draws_of(others)
    if len(draws) == 1:
        best, most = _against_policies(space, draws[0], seat)
    else:
        best = _against_mixture(space, draws, seat)
        # Being told the draws is a cheap bound. Beliefs are followed only if it leaves a gap.
        most = view_returns(space, RESPONDER, others)[seat]
        if most - best.earned > BOUNDS_MEET:
            _, upper = response_bounds(space, others, [seat])
            most = min(most, upper[0])
    return StationaryResponse(_policy(space, best.chosen), Bounds(best.earned, float(most)))


def _against_policies(space: Reachable, others: Draw, seat: int) -> tuple[_Candidate, float]:
    """The best candidate, and the return of the true best response."""
    chosen, true_values = _greedy(space, others.profile)
    most = float(space.at_start(true_values)[seat])
    first = _evaluate(space, chosen, [others], seat)
    # A larger table's scorecard is only two traversals, and a response is to cost no more.
    if space.game.players > 2 or most - first.earned <= BOUNDS_MEET:
        return first, most
    # It may be waiting for the last moves, which it cannot tell. Its own values hold no such hope.
    improved = chosen.copy()
    space.values((BEST, *others.profile), moves=1, last=first.values[0], chosen=improved)
    if (improved == chosen).all():
        return first, most
    second = _evaluate(space, improved, [others], seat)
    return _better(first, second), most


def _against_mixture(space: Reachable, draws: Sequence[Draw], seat: int) -> _Candidate:
    """Policy iteration, in which each draw counts in a position by how often it leads there."""
    moves = space.graph.moves
    owners = moves.owners()
    chosen, _ = _greedy(space, _average_behaviour(space, draws, seat))
    best = latest = _evaluate(space, chosen, draws, seat)
    for _ in range(IMPROVEMENTS):
        beliefs = _visits(space, _one_hot(space, latest.chosen), draws, seat)[:, :, 0]
        beliefs /= beliefs.sum(axis=0)
        merits = np.zeros(len(owners))
        for belief, values in zip(beliefs, latest.values, strict=True):
            merits += belief[owners] * values[moves.target, 0]
        top = moves.highest(merits)
        is_better = (moves.counts() > 0) & (merits[top] > merits[latest.chosen] + CLEAR_GAIN)
        if not is_better.any():
            break
        latest = _evaluate(space, np.where(is_better, top, latest.chosen), draws, seat)
        best = _better(best, latest)
    return best


def _average_behaviour(space: Reachable, draws: Sequence[Draw], seat: int) -> Profile:
    """One strategy for each other seat: its parts, weighted by their visits against uniform play."""
    moves = space.graph.moves
    owners = moves.owners()
    uniform = 1 / moves.counts()[owners]
    visits = _visits(space, uniform, draws, seat)
    behaviour = []
    for place in range(1, space.game.players):
        # When the seat `place` to the left moves, the responder is `players − place` to the left of it.
        weights = visits[:, :, -place]
        total = np.zeros(len(owners))
        for weight, draw in zip(weights, draws, strict=True):
            total += weight[owners] * draw.profile[place - 1]
        behaviour.append(total / weights.sum(axis=0)[owners])
    return behaviour


def _visits(space: Reachable, own: Strategy, draws: Sequence[Draw], seat: int) -> Values:
    """(draws, positions, distance from the mover to the responder), weighted by each draw's probability."""
    weighted = []
    for draw in draws:
        visits = occupancy(space, (own, *draw.profile), [seat]).visits
        weighted.append(draw.probability * (visits + UNVISITED))
    return np.array(weighted)


def _greedy(space: Reachable, others: Profile) -> tuple[Numbers, Values]:
    """The moves of the true best response while it has every move left, and its values."""
    moves = space.graph.moves
    chosen = np.where(moves.counts() > 0, moves.first[:-1], np.int32(0))
    values = space.values((BEST, *others), chosen=chosen)
    return chosen, values


def _evaluate(space: Reachable, chosen: Numbers, draws: Sequence[Draw], seat: int) -> _Candidate:
    own = _one_hot(space, chosen)
    values = [space.values((own, *draw.profile)) for draw in draws]
    returns = [space.at_start(each)[seat] for each in values]
    earned = np.dot([draw.probability for draw in draws], returns)
    return _Candidate(chosen, values, float(earned))


def _better(old: _Candidate, new: _Candidate) -> _Candidate:
    return new if new.earned > old.earned else old


def _one_hot(space: Reachable, chosen: Numbers) -> Strategy:
    moves = space.graph.moves
    strategy = np.zeros(len(moves.target))
    strategy[chosen[moves.counts() > 0]] = 1
    return strategy


def _policy(space: Reachable, chosen: Numbers) -> StrategyTable:
    moves = space.graph.moves
    in_play = moves.counts() > 0
    actions = np.full(len(space.table.distance), UNLISTED, np.uint8)
    actions[space.positions[in_play]] = moves.action[chosen[in_play]]
    return StrategyTable(space.game, actions, space.table)
