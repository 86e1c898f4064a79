"""The scorecard of a Hit Me table too large to walk: play against a heuristic, and against an exploiter."""

import math

from handzoo import agents
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.policy import Policy
from handzoo.evaluation.any_game import heuristic_scores
from handzoo.evaluation.hit_me_exploiter import decisions_per_episode, fit_exploiter
from handzoo.evaluation.matches import duel, gain
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.cache import Entry, cached

PRECISION, CURVE_PRECISION = 0.003, 0.01
# Budgets in decisions by all seats, at an effort of 1.
FITTING, MEASURING, CURVE = 4_000_000, 4_000_000, 200_000
MIN_DEALS = 100


def score(policy: Policy, game: HitMe, *, seed: int, effort: float, exploiter: Policy | None) -> Scores:
    name = best_heuristic(game)
    precision, max_deals = PRECISION / math.sqrt(effort), _deals(game, MEASURING * effort)
    versus = duel(policy, agents.load(name, game), game, seed=seed, precision=precision, max_deals=max_deals)
    if exploiter is None:
        exploiter = fit_exploiter(policy, game, seed=seed, decisions=math.ceil(FITTING * effort))
    # These deals come from another stream than those of the fit, and the exploiter no longer changes.
    gained = gain(exploiter, policy, game, seed=seed, precision=precision / 2, max_deals=max_deals)
    return heuristic_scores(game, name, versus, gained)


def curve_point(policy: Policy, game: HitMe, *, seed: int) -> dict[str, Figure]:
    heuristic = agents.load(best_heuristic(game), game)
    versus = duel(
        policy, heuristic, game, seed=seed, precision=CURVE_PRECISION, max_deals=_deals(game, CURVE)
    )
    return {"vs_reference": versus.mean}


def best_heuristic(game: HitMe) -> str:
    """Whichever of lookahead and rule_of_thumb gains more against the other, on a fixed set of deals."""

    def compare() -> Entry:
        lookahead, thumb = agents.load("lookahead", game), agents.load("rule_of_thumb", game)
        deals = _deals(game, MEASURING / 4)
        ahead, behind = (
            gain(one, other, game, seed=0, precision=PRECISION, max_deals=deals).value or 0.0
            for one, other in ((lookahead, thumb), (thumb, lookahead))
        )
        return Entry({}, {"name": "lookahead" if ahead >= behind else "rule_of_thumb"})

    sources = [__name__, "handzoo.agents.hit_me"]
    return str(cached("best_heuristic", game, compare, format=1, sources=sources).facts["name"])


def _deals(game: HitMe, decisions: float) -> int:
    """Each deal is played once from every seat."""
    return max(int(decisions / (decisions_per_episode(game) * game.players)), MIN_DEALS)
