"""The scorer of last resort, for any game: sampled play against the reference, and against an exploiter."""

import dataclasses

from handzoo.evaluation.matches import Duel, duel, gain
from handzoo.evaluation.protocol import Request, Scorer, gaps
from handzoo.evaluation.scorecard import UNKNOWN, Figure, Scores

PRECISION, CURVE_EFFORT = 0.01, 0.05


def score(request: Request) -> Scores:
    policy, game, seed, precision = request.policy, request.game, request.seed, request.precision(PRECISION)
    versus = duel(policy, request.reference.policy, game, seed=seed, precision=precision)
    exploiter = request.exploiter
    gained = None if exploiter is None else gain(exploiter, policy, game, seed=seed, precision=precision)
    return sampled_scores(request, versus, gained)


def curve_point(request: Request) -> dict[str, Figure]:
    return {"vs_reference": score(dataclasses.replace(request, effort=CURVE_EFFORT)).figures["vs_reference"]}


def sampled_scores(request: Request, versus: Duel, gained: Figure | None) -> Scores:
    """From play against the reference, and from what an exploiter `gained`, if there was one."""
    figures = gaps(request.game, UNKNOWN) | {"vs_reference": versus.mean}
    note = "Exploitability is unknown. Give an exploiter for a lower bound."
    if gained is not None:
        figures |= gaps(request.game, Figure.bounded(max(gained.low or 0.0, 0.0), None))
        figures["exploiter_gain"] = gained
        note = (
            "Exploitability is only a lower bound, at 95% confidence: what one exploiter gained on fresh "
            "deals. A better one may gain much more, so a low figure does not show that the agent is strong."
        )
    return request.scores(figures, note, by_seat=versus.by_seat)


SAMPLED = Scorer(
    covers=lambda game: True, accepts=lambda agent, game: True, score=score, curve_point=curve_point
)
