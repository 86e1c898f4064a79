"""The scorecard of Chopsticks: exact wherever the table fits in memory."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from handzoo.agents.chopsticks import reference_ids
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.policy import Policy, as_mixture
from handzoo.evaluation import any_game
from handzoo.evaluation.chopsticks_blunders import Review, review
from handzoo.evaluation.scorecard import UNKNOWN, Figure, Scores
from handzoo.solvers.chopsticks.best_response import BEST, Reachable, Weights, reachable
from handzoo.solvers.chopsticks.mixture_response import can_bound, response_bounds
from handzoo.solvers.chopsticks.size import fits
from handzoo.solvers.chopsticks.solve import Maximin

MAX_BLUNDERS_LISTED = 1000
PLACES = 12  # Beyond these there is only rounding error, which would keep perfect play from scoring 0.
BOUNDS_MEET = 1e-9

_ONLY_FOR_TWO = {"solved_rate": None, "blunder_count": None}
_NO_SINGLE_VALUE = (
    "With more than two players the game has no single value, and maximin plays for its guarantee, not for "
    "an equilibrium. nash_conv is the score that matters."
)


def score(policy: Policy, game: Chopsticks, *, seed: int, effort: float, exploiter: Policy | None) -> Scores:
    if not fits(game):
        sampled = any_game.score(policy, game, seed=seed, effort=effort, exploiter=exploiter)
        return dataclasses.replace(sampled, extra=_ONLY_FOR_TWO)
    space, shares = reachable(game), as_mixture(policy).weights
    parts = [space.weights(part) for part in as_mixture(policy).policies]
    reference = space.weights(Maximin(game, space.table))
    by_seat = np.average([space.returns(part, reference) for part in parts], axis=0, weights=shares)
    figures = _exploitability(space, parts, shares) | {"vs_reference": _exact(by_seat.mean())}
    scores = Scores(
        reference="exact",
        reference_id=reference_ids(game)[0],
        figures=figures,
        by_seat=tuple(map(_exact, by_seat)),
        notes=_mixture_notes(figures["exploitability"]),
    )
    if game.players > 2:
        return dataclasses.replace(scores, notes=(_NO_SINGLE_VALUE, *scores.notes), extra=_ONLY_FOR_TWO)
    reviews = [review(space, part) for part in parts]
    return dataclasses.replace(
        scores,
        figures=figures | _greedy_figures(reviews, shares),
        blunders=_blunders(reviews),
        notes=(*scores.notes, *_greedy_notes(game, reviews)),
    )


def curve_point(policy: Policy, game: Chopsticks, *, seed: int) -> dict[str, Figure]:
    if not fits(game):
        return any_game.curve_point(policy, game, seed=seed)
    space, shares = reachable(game), as_mixture(policy).weights
    parts = [space.weights(part) for part in as_mixture(policy).policies]
    figures = _exploitability(space, parts, shares)
    if game.players == 2:
        figures |= _greedy_figures([review(space, part) for part in parts], shares)
    return figures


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
