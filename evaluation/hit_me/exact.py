"""The scorecard of a game of Hit Me whose whole tree can be traversed."""

import numpy as np

from handzoo.envs.base.policy import as_mixture, has_actor
from handzoo.evaluation.hit_me import sampled
from handzoo.evaluation.hit_me.blunders import Blunders
from handzoo.evaluation.protocol import Request, Scorer, gaps
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.hit_me import counting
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
    policy, game, notes = request.policy, request.game, []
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
    policies = {others: request.reference.policy, **parts, AGENT: policy}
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
    return request.scores(
        figures, *notes, by_seat=tuple(map(Figure.exact, by_seat)), blunders=blunders.in_words()
    )


EXACT = Scorer(
    covers=can_traverse,
    # Over several rounds, the draws of two other seats can be neither merged nor taken one at a time.
    accepts=lambda agent, game: (
        not (has_actor(agent) or (game.players > 2 and remembers_rounds(agent, game)))
    ),
    score=score,
    curve_point=curve_point,
)
