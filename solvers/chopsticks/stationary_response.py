"""A response that is a policy like any other: it sees the position, and neither the clock nor past moves.

The true best response may use both, and the best policy without them is hard to find. So a
few candidates are made by policy iteration, each is evaluated exactly, and the best is kept.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.solvers.chopsticks.best_response import BEST, CLEAR_GAIN, Line, Reachable, Weights
from handzoo.solvers.chopsticks.graph import Numbers
from handzoo.solvers.chopsticks.horizon import Values
from handzoo.solvers.chopsticks.occupancy import occupancy
from handzoo.solvers.chopsticks.policies import UNLISTED, StrategyTable
from handzoo.solvers.chopsticks.seating import Choice, Draws, can_enumerate, draws_of

IMPROVEMENTS = 4
CLOSE_ENOUGH = 1e-9
UNVISITED = 1e-12  # The weight of a position that play misses, so that the prior decides there.


class _Candidate(NamedTuple):
    chosen: Numbers  # The move in each position.
    values: list[Values]  # For each draw.
    earned: float


def respond(space: Reachable, others: Sequence[Choice], seat: int) -> tuple[StrategyTable, float | None]:
    """A policy for `seat` with `others` to its left, and what it earns, unless the draws are too many."""
    if not can_enumerate(space, others):
        averaged = [np.average(each.parts, axis=0, weights=each.shares) for each in others]
        return _policy(space, _greedy(space, averaged)[0]), None
    draws = draws_of(others)
    best = _against_mixture(space, draws, seat) if draws[1:] else _against_policies(space, draws, seat)
    return _policy(space, best.chosen), best.earned


def _against_policies(space: Reachable, draws: Draws, seat: int) -> _Candidate:
    chosen, most = _greedy(space, draws[0][1])
    first = _evaluate(space, chosen, draws, seat)
    # A larger table's scorecard is only two traversals, and a response is to cost no more.
    if space.game.players > 2 or first.earned >= space.at_start(most)[seat] - CLOSE_ENOUGH:
        return first
    # It may be waiting for the last moves, which it cannot tell. Its own values hold no such hope.
    improved = chosen.copy()
    space.values((BEST, *draws[0][1]), moves=1, last=first.values[0], chosen=improved)
    if (improved == chosen).all():
        return first
    return max(first, _evaluate(space, improved, draws, seat), key=lambda each: each.earned)


def _against_mixture(space: Reachable, draws: Draws, seat: int) -> _Candidate:
    """Each draw counts in a position by how often it leads there."""
    moves = space.graph.moves
    owners, counts = moves.owners(), np.diff(moves.first)
    visits = _visits(space, 1 / counts[owners], draws, seat)
    behaviour = [
        sum(each[owners, -place] * line[place - 1] for each, (_, line) in zip(visits, draws, strict=True))
        / visits.sum(axis=0)[owners, -place]
        for place in range(1, space.game.players)
    ]
    best = latest = _evaluate(space, _greedy(space, behaviour)[0], draws, seat)
    for _ in range(IMPROVEMENTS):
        beliefs = _visits(space, _one_hot(space, latest.chosen), draws, seat)[:, :, 0]
        beliefs /= beliefs.sum(axis=0)
        merits = sum(
            (
                belief[owners] * values[moves.target, 0]
                for belief, values in zip(beliefs, latest.values, strict=True)
            ),
            np.zeros(len(owners)),
        )
        top = moves.highest(merits)
        is_better = (counts > 0) & (merits[top] > merits[latest.chosen] + CLEAR_GAIN)
        if not is_better.any():
            break
        latest = _evaluate(space, np.where(is_better, top, latest.chosen), draws, seat)
        best = max(best, latest, key=lambda each: each.earned)
    return best


def _visits(space: Reachable, own: Weights, draws: Draws, seat: int) -> Values:
    return np.array(
        [chance * (occupancy(space, (own, *line), [seat]).visits + UNVISITED) for chance, line in draws]
    )


def _greedy(space: Reachable, others: Line) -> tuple[Numbers, Values]:
    """The moves of a best response that has every move left, and its values."""
    first = space.graph.moves.first
    chosen = np.where(np.diff(first) > 0, first[:-1], np.int32(0))
    return chosen, space.values((BEST, *others), chosen=chosen)


def _evaluate(space: Reachable, chosen: Numbers, draws: Draws, seat: int) -> _Candidate:
    own = _one_hot(space, chosen)
    values = [space.values((own, *line)) for _, line in draws]
    earned = np.dot([chance for chance, _ in draws], [space.at_start(each)[seat] for each in values])
    return _Candidate(chosen, values, float(earned))


def _one_hot(space: Reachable, chosen: Numbers) -> Weights:
    weights = np.zeros(len(space.graph.moves.target))
    weights[chosen[np.diff(space.graph.moves.first) > 0]] = 1
    return weights


def _policy(space: Reachable, chosen: Numbers) -> StrategyTable:
    actions, in_play = (
        np.full(len(space.table.distance), UNLISTED, np.uint8),
        np.diff(space.graph.moves.first) > 0,
    )
    actions[space.positions[in_play]] = space.graph.moves.action[chosen[in_play]]
    return StrategyTable(space.game, actions, space.table)
