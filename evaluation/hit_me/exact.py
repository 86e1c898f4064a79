"""The scorecard of a game of Hit Me whose whole tree can be traversed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.base.agent import Agent, BySeat, Mixture, has_actor
from handzoo.envs.base.policy import Observations
from handzoo.envs.hit_me.game import HitMe
from handzoo.evaluation.hit_me import sampled
from handzoo.evaluation.hit_me.blunders import Blunders
from handzoo.evaluation.matches import duel
from handzoo.evaluation.protocol import Request, Response, Scorer, gaps
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.hit_me import beliefs, counting
from handzoo.solvers.hit_me.exact import best_response
from handzoo.solvers.hit_me.exact.best_response import AGENT, RESPONSE, exploitability, remembers_rounds
from handzoo.solvers.hit_me.exact.traversal import BEST, Matchup, traverse
from handzoo.solvers.hit_me.size import can_traverse

REFERENCE = "reference"
CURVE_SETS, FEWEST_SUBGAMES = 3_000_000, 8


def curve_point(request: Request) -> dict[str, Figure]:
    policy, game, sets = request.policy, request.game, counting.observations(request.game)
    if sampled.ONE_PLAYER.covers(game) and (sets > CURVE_SETS or remembers_rounds(policy, game)):
        return sampled.ONE_PLAYER.curve_point(request)
    if remembers_rounds(policy, game):
        return sampled.EXPLOITED.curve_point(request)
    subgames = max(FEWEST_SUBGAMES, counting.openings(game) * CURVE_SETS // sets)
    gap, is_all = exploitability(policy, game, subgames), subgames >= counting.openings(game)
    return gaps(game, Figure.exact(gap) if is_all else Figure("sampled", gap, None, None))


def score(request: Request) -> Scores:
    policy, game, reference, notes = request.policy, request.game, request.reference.policy, []
    # A mixture that lasts for several rounds is the weighted sum of its draws, each played throughout.
    is_split, (parts, weights) = remembers_rounds(policy, game), _draws(policy, game)
    # A lone player meets no one, so the reference need not be asked.
    is_sampled = game.players > 1 and (has_actor(reference) or remembers_rounds(reference, game))
    others = REFERENCE if game.players > 1 and not is_sampled else AGENT
    ideal, versus = Matchup(BEST, others), [Matchup(name, others) for name in parts]
    informed = [Matchup(BEST, name) for name in parts] if is_split else []
    uninformed = [Matchup(RESPONSE, name) for name in parts] if is_split else []
    blunders = Blunders(game, AGENT, ideal)
    policies = {others: reference, **parts, AGENT: policy}
    matchups = [RESPONSE, ideal, *versus, *informed, *uninformed]
    values = traverse(game, policies, matchups, watch=blunders.watch)

    def mean_of(each_part: list[Matchup]) -> float:
        return float(np.average([values[matchup].mean() for matchup in each_part], weights=weights))

    best = float(values[RESPONSE].mean())
    if game.players == 1:
        gap = Figure.exact(max(best - mean_of(versus), 0.0))
    elif is_split:
        gap = Figure.bounded(max(mean_of(uninformed), 0.0), max(mean_of(informed), 0.0))
        notes.append(
            "A mixture keeps its draw from round to round, so play may reveal it. Both bounds are certain: "
            "the lower is what one real response gains, the upper what one gains that is told the draw."
        )
    else:
        gap = Figure.exact(max(best, 0.0))
    by_seat = np.average([values[matchup] for matchup in versus], axis=0, weights=weights)
    optimum = {"optimum": Figure.exact(best)} if game.players == 1 else {}
    figures = {**gaps(game, gap), "vs_reference": Figure.exact(mean_of(versus)), **optimum}
    if is_sampled:
        played = duel(
            policy, reference, game, seed=request.seed, precision=request.precision(sampled.PRECISION)
        )
        return request.scores(figures | {"vs_reference": played.mean}, *notes, by_seat=played.by_seat)
    return request.scores(figures, *notes, by_seat=tuple(map(Figure.exact, by_seat)), **blunders.found())


def _draws(agent: Agent, game: HitMe) -> tuple[dict[str, Agent], Sequence[float]]:
    """A scorecard meets one seat's draw at a time, so a shared mixture needs no table of every pair."""
    if isinstance(agent, Mixture) and remembers_rounds(agent, game):
        return {f"part {n}": part for n, part in enumerate(agent.policies)}, agent.weights
    return best_response.draws_of(agent, game)


def _response(request: Request, seat: int) -> Response:
    policy, value = best_response.response_to(request.policy, request.game, seat)
    return Response(policy, Figure.exact(value))


def _action_values(request: Request, observations: Observations) -> NDArray[np.float64]:
    game, states = request.game, request.game.decode(observations)
    dealers = np.full(len(states), game.players - 1)
    if isinstance(request.policy, BySeat):
        dealers = beliefs.observers_seats(game, states) + states["dealer"]
    return best_response.action_values(request.policy, game, observations, dealers)


def _accepts(agent: Agent, game: HitMe) -> bool:
    # Over several rounds, the draws of two other seats can be neither merged nor taken one at a time.
    return not (has_actor(agent) or (game.players > 2 and remembers_rounds(agent, game)))


EXACT = Scorer(
    covers=can_traverse,
    accepts=_accepts,
    score=score,
    curve_point=curve_point,
    payoffs=lambda request: list(map(Figure.exact, best_response.payoffs(request.policy, request.game))),
    best_response=_response,
    action_values=_action_values,
)
