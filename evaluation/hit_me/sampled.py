"""The scorecards of Hit Me that come from play alone: against an exploiter, or beside the optimum."""

import dataclasses
import math

from handzoo.agents.hit_me import heuristics
from handzoo.core.cache import Cached, cached
from handzoo.envs.base.agent import Agent
from handzoo.envs.hit_me.game import HitMe
from handzoo.evaluation.hit_me.exploiter import decisions_per_episode, fit_exploiter
from handzoo.evaluation.matches import duel, gain
from handzoo.evaluation.protocol import Request, Response, Scorer, gaps
from handzoo.evaluation.sampled import SAMPLED, measured, sampled_scores
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.hit_me.exact import solve
from handzoo.solvers.hit_me.size import in_figures

PRECISION, CURVE_PRECISION = 0.003, 0.01
# Budgets in decisions by all seats, at an effort of 1.
FITTING, MEASURING, CURVE = 4_000_000, 4_000_000, 200_000
MIN_DEALS = 100
# For one player's regret: the half-width sought, and the most decisions played for it.
SOLO_PRECISION, SOLO_DECISIONS, SOLO_CURVE_EFFORT = 0.005, 8_000_000, 0.05


def _exploited_scores(request: Request) -> Scores:
    policy, game, seed, effort = request.policy, request.game, request.seed, request.effort
    precision, max_deals = request.precision(PRECISION), _deals(game, MEASURING * effort)
    versus = duel(policy, request.reference.policy, game, seed=seed, precision=precision, max_deals=max_deals)
    exploiter = request.exploiter or _fitted(request)
    # These deals come from another stream than those of the fit, and the exploiter no longer changes.
    gained = gain(exploiter, policy, game, seed=seed, precision=precision / 2, max_deals=max_deals)
    return sampled_scores(request, versus, gained)


def _fitted(request: Request) -> Agent:
    decisions = math.ceil(FITTING * request.effort)
    return fit_exploiter(request.policy, request.game, seed=request.seed, decisions=decisions)


def _quick_return(request: Request) -> dict[str, Figure]:
    table, deals = (request.policy, request.reference.policy, request.game), _deals(request.game, CURVE)
    return {"vs_reference": duel(*table, seed=request.seed, precision=CURVE_PRECISION, max_deals=deals).mean}


def _regret(request: Request, effort: float) -> Figure:
    game, precision = request.game, SOLO_PRECISION / math.sqrt(effort)
    optimal, deals = solve.solve_alone(game).policy, _deals(game, SOLO_DECISIONS * effort)
    return gain(optimal, request.policy, game, seed=request.seed, precision=precision, max_deals=deals)


def _solo_scores(request: Request) -> Scores:
    solution, regret = solve.solve_alone(request.game), _regret(request, request.effort)
    earned = Figure(
        "sampled", *(solution.value - (end or 0.0) for end in (regret.value, regret.high, regret.low))
    )
    return request.scores(
        {**gaps(request.game, regret), "vs_reference": earned, "optimum": Figure.exact(solution.value)},
        f"The optimum is exact, but the agent cannot be asked in all {in_figures(solution.information_sets)} "
        "information sets. So regret is sampled, on deals that both play.",
        by_seat=(earned,),
    )


def _optimum(request: Request, seat: int) -> Response:
    solution = solve.solve_alone(request.game)
    return Response(solution.policy, Figure.exact(solution.value))


ONE_PLAYER = Scorer(
    covers=solve.ONE_PLAYER.covers,
    accepts=SAMPLED.accepts,
    best_response=_optimum,
    score=_solo_scores,
    curve_point=lambda request: gaps(request.game, _regret(request, SOLO_CURVE_EFFORT)),
)
EXPLOITED = dataclasses.replace(
    SAMPLED,
    score=_exploited_scores,
    curve_point=_quick_return,
    best_response=lambda request, seat: measured(request, seat, _fitted(request)),
)


def best_heuristic(game: HitMe) -> str:
    """Whichever of lookahead and rule_of_thumb gains more against the other, on a fixed set of deals."""

    def compare() -> Cached:
        lookahead, thumb = heuristics.Lookahead(game), heuristics.Threshold(game)
        deals = _deals(game, MEASURING / 4)
        ahead, behind = (
            gain(one, other, game, seed=0, precision=PRECISION, max_deals=deals).value or 0.0
            for one, other in ((lookahead, thumb), (thumb, lookahead))
        )
        return Cached({}, {"name": "lookahead" if ahead >= behind else "rule_of_thumb"})

    return str(cached("best_heuristic", game, [__name__, heuristics.__name__], compare).facts["name"])


def _deals(game: HitMe, decisions: float) -> int:
    """Each deal is played once from every seat."""
    return max(int(decisions / (decisions_per_episode(game) * game.players)), MIN_DEALS)
