"""Payoffs, best responses and action values of Chopsticks, from the traversal behind the scorecard."""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.policy import Observations
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.evaluation.matches import duel
from handzoo.evaluation.protocol import Request, Response
from handzoo.evaluation.sampled import PRECISION
from handzoo.evaluation.scorecard import Figure
from handzoo.solvers.chopsticks.best_response import BEST, CLEAR_GAIN, reachable, reachable_with, scores_now
from handzoo.solvers.chopsticks.graph import Numbers, movers, positions_of
from handzoo.solvers.chopsticks.horizon import PLACES
from handzoo.solvers.chopsticks.seating import (
    RESPONDER,
    draw_count,
    draws_of,
    expected_returns,
    left_of,
    seating,
    views,
)
from handzoo.solvers.chopsticks.stationary_response import respond


def exact(value: float) -> Figure:
    return Figure.exact(round(float(value), PLACES))


def sampled_returns(request: Request, own: Agent, others: Agent) -> tuple[Figure, tuple[Figure, ...]]:
    """For agents that cannot be traversed: the mean over the seats, and each seat's return."""
    played = duel(own, others, request.game, seed=request.seed, precision=request.precision(PRECISION))
    return played.mean, played.by_seat


def payoffs(request: Request) -> list[Figure]:
    space = reachable(request.game)
    table = seating(space, request.policy)
    if (returns := expected_returns(space, table, table)) is None:
        return list(sampled_returns(request, request.policy, request.policy)[1])
    return list(map(exact, returns))


def best_response(request: Request, seat: int) -> Response:
    space = reachable(request.game)
    policy, earned = respond(space, left_of(seat, seating(space, request.policy)), seat)
    if earned is None:
        return Response(policy, sampled_returns(request, policy, request.policy)[1][seat])
    return Response(policy, exact(earned))


def action_values(request: Request, observations: Observations) -> NDArray[np.float64]:
    """Exact, for an episode that starts in the position: all of `max_moves` are left.

    The mover goes on as the true best response does, which counts the moves.
    """
    game = request.game
    positions = _live_positions(game, observations)
    space = reachable_with(game, positions)
    moves, rows = space.graph.moves, np.searchsorted(space.positions, positions)
    seen = views([RESPONDER] * game.players, seating(space, request.policy))
    could_move = (
        movers(space.graph, space.start)[:, rows] if seen[1:] else np.ones((game.players, len(rows)), bool)
    )
    could_move |= ~could_move.any(axis=0)
    # Each row's legal moves, and the score that its mover has been paid already.
    row, place = np.nonzero(np.arange(game.num_actions) < np.diff(moves.first)[rows, None])
    move = moves.first[rows[row]] + place
    paid = scores_now(space.graph.alive, space.graph.last_mover)[rows, -space.graph.last_mover[rows]]
    answer = np.full((len(rows), game.num_actions), np.nan)
    for view in seen:
        is_asked = np.max(could_move[view.seats], axis=0)[row]
        if not is_asked.any():
            continue
        if draw_count(view.others) > 1:
            raise HandzooError(
                "There are no action values against a mixture in Chopsticks: they depend on what earlier "
                "moves have shown of its draw, and an observation holds none. Ask against each of its parts."
            )
        values = space.values((BEST, *draws_of(view.others)[0][1]), moves=game.max_moves - 1)
        cells = row[is_asked], moves.action[move[is_asked]]
        found = values[moves.target[move[is_asked]], 0] - paid[cells[0]]
        if len(unclear := cells[0][np.abs(answer[cells] - found) > CLEAR_GAIN]):
            raise HandzooError(
                f"Observation {unclear[0]} does not tell which seat is to move, and against this by-seat "
                "agent the action values depend on that. Ask against one policy, such as the opponent's."
            )
        answer[cells] = found
    return answer.round(PLACES) + 0.0


def _live_positions(game: Chopsticks, observations: Observations) -> Numbers:
    states = game.decode(observations)
    is_alive = states["hands"].max(axis=2) > 0
    for is_wrong, reason in (
        ((game.encode(states)[0] != observations).any(axis=1), f"is not one that {game} can produce"),
        (~is_alive[:, 0] | (is_alive.sum(axis=1) < 2), "has no move: its seat is out, or the game is over"),
    ):
        if is_wrong.any():
            raise HandzooError(f"Observation {is_wrong.argmax()} {reason}.")
    return positions_of(game, states)
