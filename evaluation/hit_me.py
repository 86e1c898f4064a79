"""The scorecard of Hit Me: exact where the tree can be walked, and handed on where it cannot."""

import importlib
import math
from types import ModuleType

import numpy as np

from handzoo import agents
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.policy import Policy, as_mixture
from handzoo.evaluation import hit_me_sampled
from handzoo.evaluation.hit_me_blunders import Blunders
from handzoo.evaluation.hit_me_exploiter import decisions_per_episode
from handzoo.evaluation.matches import gain
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.exploit import AGENT, RESPONSE, exploitability, remembers_rounds
from handzoo.solvers.hit_me.size import can_solve, can_walk, in_figures
from handzoo.solvers.hit_me.solve import solve_exactly
from handzoo.solvers.hit_me.walk import BEST, Matchup, walk

BOUNDED = "handzoo.evaluation.hit_me_bounded"
SOURCES = (BOUNDED, "handzoo.solvers.hit_me.playing")

REFERENCE = "reference"

CURVE_SETS, FEWEST_SUBGAMES = 3_000_000, 8
# For one player's sampled regret: the half-width sought, and the most decisions played for it.
SOLO_PRECISION, SOLO_DECISIONS = 0.005, 8_000_000
SOLO_CURVE_EFFORT = 0.05


def score(policy: Policy, game: HitMe, *, seed: int, effort: float, exploiter: Policy | None) -> Scores:
    if _is_walked(policy, game):
        return _walked_scores(policy, game)
    if game.players == 1 and can_solve(game):
        return _sampled_solo_scores(policy, game, seed, effort)
    scores: Scores = _inexact_scorer(game).score(policy, game, seed=seed, effort=effort, exploiter=exploiter)
    return scores


def curve_point(policy: Policy, game: HitMe, *, seed: int) -> dict[str, Figure]:
    sets = counting.information_sets(game) * counting.most_standings(game)
    is_walked = can_walk(game) and not remembers_rounds(policy, game)
    if is_walked and sets <= CURVE_SETS:
        return _gaps(game, Figure.exact(exploitability(policy, game)))
    if game.players == 1 and can_solve(game):
        return _gaps(game, _sampled_regret(policy, game, seed, SOLO_CURVE_EFFORT))
    if is_walked:
        subgames = max(FEWEST_SUBGAMES, counting.openings(game) * CURVE_SETS // sets)
        gap = exploitability(policy, game, subgames)
        is_all = subgames >= counting.openings(game)
        return _gaps(game, Figure.exact(gap) if is_all else Figure("sampled", gap, None, None))
    figures: dict[str, Figure] = _inexact_scorer(game).curve_point(policy, game, seed=seed)
    return figures


def _is_walked(policy: Policy, game: HitMe) -> bool:
    # Over several rounds, the draws of two other seats can be neither merged nor taken one at a time.
    return can_walk(game) and not (game.players > 2 and remembers_rounds(policy, game))


def _inexact_scorer(game: HitMe) -> ModuleType:
    return importlib.import_module(BOUNDED) if game.players == 2 and game.mode == "round" else hit_me_sampled


def _gaps(game: HitMe, gap: Figure) -> dict[str, Figure]:
    """Exploitability, and its sum over the seats under the name that it has at this table."""
    total = Figure(gap.kind, *(end and end * game.players for end in (gap.value, gap.low, gap.high)))
    return {"exploitability": gap, "regret" if game.players == 1 else "nash_conv": total}


def _walked_scores(policy: Policy, game: HitMe) -> Scores:
    reference, reference_id, notes = _reference(game)
    # A mixture that lasts for several rounds is the weighted sum of its parts, each played throughout.
    mixture, is_split = as_mixture(policy), remembers_rounds(policy, game)
    parts = {f"part {n}": part for n, part in enumerate(mixture.policies)} if is_split else {AGENT: policy}
    weights = mixture.weights if is_split else (1.0,)
    # A lone player meets no one, so the reference need not be asked.
    others = REFERENCE if game.players > 1 else AGENT
    ideal, versus = Matchup(BEST, others), [Matchup(name, others) for name in parts]
    informed = [Matchup(BEST, name) for name in parts] if is_split else []
    uninformed = [Matchup(RESPONSE, name) for name in parts] if is_split else []
    blunders = Blunders(game, AGENT, ideal)
    policies = {others: reference, **parts, AGENT: policy}
    matchups = [RESPONSE, ideal, *versus, *informed, *uninformed]
    values = walk(game, policies, matchups, watch=blunders.watch)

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
    return Scores(
        reference="exact" if can_solve(game) else "heuristic",
        reference_id=reference_id,
        figures={**_gaps(game, gap), "vs_reference": Figure.exact(mean_of(versus)), **optimum},
        by_seat=tuple(map(Figure.exact, by_seat)),
        blunders=blunders.in_words(),
        notes=tuple(notes),
    )


def _reference(game: HitMe) -> tuple[Policy, str, list[str]]:
    """The policy to score against, its id, and what a reader should know of it."""
    if not can_solve(game):
        name = hit_me_sampled.best_heuristic(game)
        note = f"{game} is too large to solve, so the reference is the best heuristic, {name}."
        return agents.load(name, game), name, [note]
    solution = solve_exactly(game)
    if game.players == 1:
        return solution.policy, solution.id, []
    if game.players == 2:
        return (
            solution.policy,
            solution.id,
            [f"The reference is exploitable by {solution.exploitability:.1e}."],
        )
    note = f"The reference has a NashConv of {solution.nash_conv:.1e}. It is one of possibly many equilibria."
    return solution.policy, solution.id, [note]


def _sampled_regret(policy: Policy, game: HitMe, seed: int, effort: float) -> Figure:
    precision = SOLO_PRECISION / math.sqrt(effort)
    deals = max(int(SOLO_DECISIONS * effort / decisions_per_episode(game)), hit_me_sampled.MIN_DEALS)
    return gain(solve_exactly(game).policy, policy, game, seed=seed, precision=precision, max_deals=deals)


def _sampled_solo_scores(policy: Policy, game: HitMe, seed: int, effort: float) -> Scores:
    solution, regret = solve_exactly(game), _sampled_regret(policy, game, seed, effort)
    ends = (regret.value, regret.high, regret.low)
    earned = Figure("sampled", *(solution.value - (end or 0.0) for end in ends))
    sets = in_figures(solution.information_sets)
    return Scores(
        reference="exact",
        reference_id=solution.id,
        figures={**_gaps(game, regret), "vs_reference": earned, "optimum": Figure.exact(solution.value)},
        by_seat=(earned,),
        notes=(
            f"The optimum is exact, but a policy may tell {sets} information sets apart, too many to walk. "
            "So regret is sampled, on deals that the agent and the optimal player both play.",
        ),
    )
