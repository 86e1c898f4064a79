"""The scorecard of Chopsticks: exact wherever the table fits in memory."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from handzoo.envs.base.policy import as_mixture
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.evaluation import sampled
from handzoo.evaluation.chopsticks.blunders import Review, review
from handzoo.evaluation.protocol import Request, Scorer
from handzoo.evaluation.scorecard import UNKNOWN, Figure, Scores
from handzoo.solvers.chopsticks.best_response import BEST, Reachable, Weights, reachable
from handzoo.solvers.chopsticks.mixture_response import can_bound, response_bounds
from handzoo.solvers.chopsticks.size import fits

MAX_BLUNDERS_LISTED = 1000
PLACES = 12  # Beyond these there is only rounding error, which would keep perfect play from scoring 0.
BOUNDS_MEET = 1e-9

_ONLY_FOR_TWO = {"solved_rate": None, "blunder_count": None}


def score(request: Request) -> Scores:
    game, (space, parts, shares) = request.game, _ask(request)
    reference = space.weights(request.reference.policy)
    by_seat = np.average([space.returns(part, reference) for part in parts], axis=0, weights=shares)
    figures = _exploitability(space, parts, shares) | {"vs_reference": _exact(by_seat.mean())}
    notes, seats = _mixture_notes(figures["exploitability"]), tuple(map(_exact, by_seat))
    if game.players > 2:
        return request.scores(figures, *notes, by_seat=seats, extra=_ONLY_FOR_TWO)
    reviews = [review(space, part) for part in parts]
    figures |= _greedy_figures(reviews, shares)
    return request.scores(
        figures, *notes, *_greedy_notes(game, reviews), by_seat=seats, blunders=_blunders(reviews)
    )


def curve_point(request: Request) -> dict[str, Figure]:
    space, parts, shares = _ask(request)
    figures = _exploitability(space, parts, shares)
    if request.game.players == 2:
        figures |= _greedy_figures([review(space, part) for part in parts], shares)
    return figures


EXACT = Scorer(covers=fits, score=score, curve_point=curve_point)
TOO_LARGE = dataclasses.replace(
    sampled.SAMPLED, score=lambda request: dataclasses.replace(sampled.score(request), extra=_ONLY_FOR_TWO)
)


def _ask(request: Request) -> tuple[Reachable, list[Weights], Sequence[float]]:
    space, mixture = reachable(request.game), as_mixture(request.policy)
    return space, [space.weights(part) for part in mixture.policies], mixture.weights


def _exact(value: float) -> Figure:
    return Figure.exact(round(float(value), PLACES))


def _exploitability(space: Reachable, parts: Sequence[Weights], shares: Sequence[float]) -> dict[str, Figure]:
    """The game is zero-sum, so NashConv is the sum of the best responses' returns."""
    if len(parts) == 1:
        lower = upper = space.returns(BEST, parts[0]).sum()
    elif can_bound(space, len(parts)):
        lower, upper = (max(bound.sum(), 0.0) for bound in response_bounds(space, parts, shares))
    elif space.game.players == 2:
        # No responder does better than one that is told the draw.
        lower, upper = 0.0, np.dot([space.returns(BEST, part).sum() for part in parts], shares)
    else:
        return {"exploitability": UNKNOWN, "nash_conv": UNKNOWN}
    return {
        name: _exact(lower / seats)
        if upper - lower <= BOUNDS_MEET
        else Figure.bounded(lower / seats, upper / seats)
        for name, seats in (("exploitability", space.game.players), ("nash_conv", 1))
    }


def _mixture_notes(exploitability: Figure) -> tuple[str, ...]:
    if exploitability.kind == "exact":
        return ()
    if exploitability == UNKNOWN:
        return ("This mixture has too many draws for a best response at this size. Score its parts.",)
    return (
        "A best response to this mixture could hold too many beliefs to follow them all. "
        "The bounds on exploitability are certain, and use neither samples nor an exploiter.",
    )


def _greedy_figures(reviews: Sequence[Review], shares: Sequence[float]) -> dict[str, Figure]:
    counts = [len(each.blunders) for each in reviews]
    return {
        "solved_rate": _exact(np.average([each.solved_rate for each in reviews], weights=shares)),
        "blunder_count": _exact(np.average(counts, weights=shares))
        if counts[1:]
        else Figure.exact(counts[0]),
    }


def _blunders(reviews: Sequence[Review]) -> tuple[str, ...]:
    each_lists = max(MAX_BLUNDERS_LISTED // len(reviews), 1)
    return tuple(dict.fromkeys(each.words(index) for each in reviews for index in each.blunders[:each_lists]))


def _greedy_notes(game: Chopsticks, reviews: Sequence[Review]) -> list[str]:
    notes = []
    if len(reviews) > 1:
        notes.append("solved_rate and blunder_count are averages over the mixture's draw.")
    for each in reviews:
        if len(each.circling) and not len(each.blunders):
            notes.append(
                f"Its greedy play never throws a win away, but can be kept circling for ever from "
                f"{len(each.circling):,} won positions, such as {each.where(each.circling[0])}."
            )
    if (longest := max(each.longest_win for each in reviews)) > game.max_moves:
        notes.append(
            f"solved_rate ignores the move limit, and counts wins of up to {longest} plies: "
            f"longer than max_moves={game.max_moves}."
        )
    return notes
