"""The scorecard of a two-player round of Hit Me that is too large to traverse."""

from handzoo import agents
from handzoo.envs.base.policy import Policy, as_mixture
from handzoo.envs.hit_me.game import HitMe
from handzoo.evaluation.hit_me.blunders import KEPT, LEAST_LOSS
from handzoo.evaluation.matches import duel, gain
from handzoo.evaluation.protocol import Request, Scorer, gaps
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.hit_me.bounded import reference
from handzoo.solvers.hit_me.bounded.bounds import bound_exploitability, quick_exploit
from handzoo.solvers.hit_me.bounded.first_decision import costliest_first_decisions

PRECISION = 0.003


def score(request: Request) -> Scores:
    policy, game, seed, precision = request.policy, request.game, request.seed, request.precision(PRECISION)
    bounds = bound_exploitability(game, policy, effort=request.effort, seed=seed)
    versus = duel(policy, request.reference.policy, game, seed=seed, precision=precision)
    thumb = duel(policy, agents.load("rule_of_thumb", game), game, seed=seed, precision=precision)
    figures = gaps(game, Figure.bounded(bounds.lower, bounds.upper))
    figures |= {"vs_reference": versus.mean, "vs_rule_of_thumb": thumb.mean}
    if request.exploiter is not None:
        # It stands apart: the larger of two lower bounds would no longer hold at the stated confidence.
        figures["exploiter_gain"] = gain(request.exploiter, policy, game, seed=seed, precision=precision)
    note = (
        f"The bounds hold together at 95% confidence, from {bounds.samples:,} samples. Effort narrows them."
    )
    if not reference.REFERENCE_1.covers(game):
        return request.scores(figures, note, by_seat=versus.by_seat)
    note += " Worst decisions are first ones only, as a model prices them."
    extra = {"reference_exploitability": reference.solution().exploitability}
    return request.scores(
        figures, note, by_seat=versus.by_seat, blunders=_blunders(policy, game), extra=extra
    )


def curve_point(request: Request) -> dict[str, Figure]:
    gap = quick_exploit(request.game, request.policy, request.seed)
    return gaps(request.game, Figure("sampled", gap, None, None))


BOUNDED = Scorer(
    covers=lambda game: game.players == 2 and game.mode == "round", score=score, curve_point=curve_point
)


def _blunders(policy: Policy, game: HitMe) -> tuple[str, ...]:
    return tuple(
        f"as player_0 with {found.hidden:+} hidden and {found.own_card:+} up against {found.other_card:+}, "
        f"it {'holds' if found.should_hit else 'hits'}; {found.share:.0%} of the time, "
        f"which gives away about {found.loss:.2f}"
        for found in costliest_first_decisions(game, as_mixture(policy), KEPT)
        if found.loss >= LEAST_LOSS and found.share >= 0.01
    )
