"""The scorecard of a two-player round of Hit Me that is too large to walk."""

import math

from handzoo import agents
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.policy import Policy, as_mixture
from handzoo.evaluation.hit_me_blunders import KEPT, LEAST_LOSS
from handzoo.evaluation.hit_me_sampled import best_heuristic
from handzoo.evaluation.matches import duel, gain
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.hit_me_large import reference
from handzoo.solvers.hit_me_large.bounds import bound_exploitability, quick_exploit
from handzoo.solvers.hit_me_large.first_decision import costliest_first_decisions

PRECISION = 0.003


def score(policy: Policy, game: HitMe, *, seed: int, effort: float, exploiter: Policy | None) -> Scores:
    bounds, precision = (
        bound_exploitability(game, policy, effort=effort, seed=seed),
        PRECISION / math.sqrt(effort),
    )
    notes = [
        f"The bounds hold together at 95% confidence, from {bounds.samples:,} samples. Effort narrows them."
    ]
    blunders: tuple[str, ...] = ()
    if reference.covers(game):
        solution = reference.solution()
        opponent: Policy = solution.policy
        opponent_id, blunders = solution.policy.id, _blunders(policy, game)
        notes.append(f"{solution.caveat()} Worst decisions are first ones only, as a model prices them.")
    else:
        opponent_id = best_heuristic(game)
        opponent = agents.load(opponent_id, game)
        notes.append(
            f"No solution of {game} exists here, so the reference is the best heuristic, {opponent_id}."
        )
    versus = duel(policy, opponent, game, seed=seed, precision=precision)
    thumb = duel(policy, agents.load("rule_of_thumb", game), game, seed=seed, precision=precision)
    figures = {
        "exploitability": Figure.bounded(bounds.lower, bounds.upper),
        "nash_conv": Figure.bounded(2 * bounds.lower, 2 * bounds.upper),
        "vs_reference": versus.mean,
        "vs_rule_of_thumb": thumb.mean,
    }
    if exploiter is not None:
        # It stands apart: the larger of two lower bounds would no longer hold at the stated confidence.
        figures["exploiter_gain"] = gain(exploiter, policy, game, seed=seed, precision=precision)
    return Scores(
        reference="bounded" if reference.covers(game) else "heuristic",
        reference_id=opponent_id,
        figures=figures,
        by_seat=versus.by_seat,
        blunders=blunders,
        notes=tuple(notes),
        extra={"reference_exploitability": reference.solution().exploitability}
        if reference.covers(game)
        else {},
    )


def curve_point(policy: Policy, game: HitMe, *, seed: int) -> dict[str, Figure]:
    gap = quick_exploit(game, policy, seed)
    return {
        "exploitability": Figure("sampled", gap, None, None),
        "nash_conv": Figure("sampled", 2 * gap, None, None),
    }


def _blunders(policy: Policy, game: HitMe) -> tuple[str, ...]:
    return tuple(
        f"as player_0 with {found.hidden:+} hidden and {found.own_card:+} up against {found.other_card:+}, "
        f"it {'holds' if found.should_hit else 'hits'}; {found.share:.0%} of the time, "
        f"which gives away about {found.loss:.2f}"
        for found in costliest_first_decisions(game, as_mixture(policy), KEPT)
        if found.loss >= LEAST_LOSS and found.share >= 0.01
    )
