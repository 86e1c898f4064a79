"""The best response to a mixture, whose draws are hidden and show only in the moves that are made.

That is a POMDP, solved by value iteration over beliefs about the draws. They are exact while there is room,
and then rounded. Two values come of that, and they meet whenever no rounding mattered:

- below, the return of a real strategy: the one that acts on the rounded beliefs;
- above, the return of a responder who is told the draws just often enough that its belief really is the
  rounded one. Being told more can only help.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, inlined
from handzoo.solvers.chopsticks.best_response import Reachable, scores_now
from handzoo.solvers.chopsticks.horizon import Values, back_up
from handzoo.solvers.chopsticks.seating import Choice, draws_of

Indices = NDArray[np.intp]

ROOM = 400_000  # Nodes × draws, for exact beliefs and again for rounded ones.
FINE, COARSE = 1e-11, 0.5  # Steps in the logarithm of a belief.
FAINTEST = 1e-4  # Relative to the likeliest draw: what coarse rounding takes for impossible.


class _Beliefs(NamedTuple):
    """Nodes are a position, the responder's seat in it, and a belief. Edges are laid out as in `Moves`."""

    belief: Values  # (nodes, draws)
    responds: NDArray[np.bool_]
    first: Indices
    target: Indices
    likelihood: Values  # (edges, draws); ones for the responder's own moves.
    carried: Values  # (edges,): the most weight with which the target's belief fits inside the true one.


def response_bounds(
    space: Reachable, others: Sequence[Choice], seats: Sequence[int], room: int = ROOM
) -> tuple[Values, Values]:
    """Lower and upper bounds on a best response's return in each of `seats`, with `others` to its left."""
    beliefs, scores = _Explorer(space, others, room).explore(np.array(seats, np.intp))
    draws = beliefs.belief.shape[1]
    advance: Callable[[Values, int], Values] = functools.partial(_advance, beliefs)
    start = np.zeros((len(scores), _WIDTH, draws))
    start[:, _PLAN] = start[:, _TOLD] = scores[:, None]
    values = back_up(advance, start, space.game.max_moves, 3 * beliefs.likelihood.size)[: len(seats)]
    prior = beliefs.belief[0]
    return values[:, _PLAN] @ prior, values[:, _TOLD] @ prior - values[:, _IGNORANCE, 0]


class _Explorer:
    """Finds the nodes breadth first. The first ones are the start, with the responder in each seat."""

    def __init__(self, space: Reachable, others: Sequence[Choice], room: int) -> None:
        self._space, self._players = space, space.game.players
        parts = {id(part): part for each in others for part in each.parts}
        self._parts, drawn = np.stack(list(parts.values()), axis=1), draws_of(others)
        # A draw names the part that each other seat plays, from the responder's left round the table.
        self._draws = np.array([[list(parts).index(id(part)) for part in line] for _, line in drawn])
        self._prior = np.array([chance for chance, _ in drawn])
        self._room = room // len(self._draws)
        self._index: dict[bytes, int] = {}
        self._found: list[tuple[Indices, Indices, Values]] = []

    def explore(self, seats: Indices) -> tuple[_Beliefs, Values]:
        """The graph, and the responder's score in each node if the episode ended there."""
        graph = self._space.graph
        self._nodes(np.full(len(seats), self._space.start), seats, np.tile(self._prior, (len(seats), 1)))
        layers = []
        for depth, layer in enumerate(self._found):
            layers.append(self._expand(*layer, is_last=depth == self._space.game.max_moves))
        counts, target, likelihood = map(np.concatenate, zip(*layers, strict=True))
        position, seat, belief = map(np.concatenate, zip(*self._found, strict=True))
        reach = np.repeat(belief, counts, axis=0) * likelihood
        fit = np.divide(reach, belief[target], out=np.full_like(reach, np.inf), where=belief[target] > 0)
        first = np.concatenate([[0], counts.cumsum()])
        scores = scores_now(graph.alive, np.zeros_like(graph.last_mover))[position, seat]
        return _Beliefs(belief, seat == 0, first, target, likelihood, fit.min(axis=1)), scores

    def _expand(self, position: Indices, seat: Indices, belief: Values, is_last: bool) -> tuple[Any, ...]:
        graph = self._space.graph
        first = graph.moves.first[position]
        counts = (graph.moves.first[position + 1] - first) * (graph.alive[position, seat] & (not is_last))
        owner = np.repeat(np.arange(len(position)), counts)
        move = first[owner] + np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
        # The mover sits `players − seat` places to the responder's left.
        movers_part = self._draws.T[-seat[owner]]
        likelihood = np.where(seat[owner, None] == 0, 1.0, self._parts[move[:, None], movers_part])
        is_made = likelihood.any(axis=1)
        owner, target, likelihood = owner[is_made], graph.moves.target[move[is_made]], likelihood[is_made]
        posterior = belief[owner] * likelihood
        # After a move that a rounded belief had ruled out, the strategy starts afresh.
        posterior = np.where(posterior.any(axis=1, keepdims=True), posterior, likelihood)
        nodes = self._nodes(target, (seat[owner] + graph.last_mover[target]) % self._players, posterior)
        return np.bincount(owner, minlength=len(position)), nodes, likelihood

    def _nodes(self, position: Indices, seat: Indices, belief: Values) -> Indices:
        """The index of each node. Those that are new form the next layer."""
        known = len(self._index)
        belief = belief / belief.max(axis=1, keepdims=True)
        step = FINE if known + len(belief) <= max(self._room, self._players) else COARSE
        if step == COARSE:
            belief[belief < FAINTEST] = 0
        if step == COARSE and known > 2 * self._room:
            belief[:] = self._prior / self._prior.max()
        with np.errstate(divide="ignore"):
            keys = np.column_stack([position, seat, np.rint(np.log(belief) / step) * step + 0.0])
        index = np.array([self._index.setdefault(key.tobytes(), len(self._index)) for key in keys], np.intp)
        numbers, rows = np.unique(index, return_index=True)
        if len(new := rows[numbers >= known]):
            kept = belief[new] if step == FINE else np.exp(keys[new, 2:])
            self._found.append((position[new], seat[new], kept / kept.sum(axis=1, keepdims=True)))
        return index


# A node's values: for each draw, the return of the real strategy and that of a responder who is told the
# draw; and one number, the least that not being told must cost.
_PLAN, _TOLD, _IGNORANCE, _WIDTH = range(4)


@compiled
def _advance(beliefs: _Beliefs, values: Values, steps: int) -> Values:
    before, after = values.copy(), values.copy()
    for _ in range(steps):
        for node in range(len(values)):
            if beliefs.first[node] == beliefs.first[node + 1]:
                continue
            if beliefs.responds[node]:
                _choose(beliefs, node, before, after)
            else:
                _average(beliefs, node, before, after)
        before, after = after, before
    return before


@inlined
def _believed(beliefs: _Beliefs, node: int, values: Values, of: int, kind: int) -> float:
    total = 0.0
    for draw in range(values.shape[2]):
        total += beliefs.belief[node, draw] * values[of, kind, draw]
    return total


@inlined
def _choose(beliefs: _Beliefs, node: int, before: Values, after: Values) -> None:
    draws, best_plan, upper = before.shape[2], -np.inf, -np.inf
    for draw in range(draws):
        after[node, _TOLD, draw] = -np.inf
    for edge in range(beliefs.first[node], beliefs.first[node + 1]):
        target = beliefs.target[edge]
        plan, told = (
            _believed(beliefs, node, before, target, _PLAN),
            _believed(beliefs, node, before, target, _TOLD),
        )
        upper = max(upper, told - beliefs.carried[edge] * before[target, _IGNORANCE, 0])
        for draw in range(draws):
            after[node, _TOLD, draw] = max(after[node, _TOLD, draw], before[target, _TOLD, draw])
            if plan > best_plan:
                after[node, _PLAN, draw] = before[target, _PLAN, draw]
        best_plan = max(best_plan, plan)
    after[node, _IGNORANCE, 0] = _believed(beliefs, node, after, node, _TOLD) - upper


@inlined
def _average(beliefs: _Beliefs, node: int, before: Values, after: Values) -> None:
    draws, ignorance = before.shape[2], 0.0
    for draw in range(draws):
        after[node, _PLAN, draw] = after[node, _TOLD, draw] = 0.0
    for edge in range(beliefs.first[node], beliefs.first[node + 1]):
        target = beliefs.target[edge]
        ignorance += beliefs.carried[edge] * before[target, _IGNORANCE, 0]
        for draw in range(draws):
            after[node, _PLAN, draw] += beliefs.likelihood[edge, draw] * before[target, _PLAN, draw]
            after[node, _TOLD, draw] += beliefs.likelihood[edge, draw] * before[target, _TOLD, draw]
    after[node, _IGNORANCE, 0] = ignorance
