"""The blunders of two-player Chopsticks, in words and as records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.evaluation.chopsticks.blunders import Review
from handzoo.evaluation.scorecard import Blunder
from handzoo.solvers.chopsticks.best_response import Profile, Reachable
from handzoo.solvers.chopsticks.graph import states_of
from handzoo.solvers.chopsticks.horizon import PLACES, Values
from handzoo.solvers.chopsticks.occupancy import MOST_MOVES, occupancy
from handzoo.solvers.chopsticks.seating import Seating, draws_of, views

MAX_LISTED = 1000
MAX_WORK = 100_000_000  # Each exact reach takes a pass of its own.


class Listed(NamedTuple):
    """A card's blunders, and what its notes must say of them."""

    words: tuple[str, ...]
    records: tuple[Blunder, ...]
    notes: list[str]


class _Mistake(NamedTuple):
    review: Review  # Of a part of the agent that makes it.
    position: int  # An index into the graph.
    move: int


class _Matchup(NamedTuple):
    """One draw of the agent's against one of the reference's, with the agent in any of `seats`."""

    probability: float  # For each of the seats.
    profile: Profile
    seats: list[int]


class _Frequencies(NamedTuple):
    """How often each mistake is made."""

    reach: Values  # Of its position.
    probability: Values  # Of its move, on first arrival.
    exact_count: int  # So many of the first are exact. For the rest, `reach` is an upper bound.


def list_blunders(space: Reachable, reviews: Sequence[Review], own: Seating, reference: Seating) -> Listed:
    """For an agent that has blunders: the gravest first, with how often each comes against `reference`."""
    mistakes = _gravest(space, reviews)
    frequencies = _frequencies(space, _matchups(own, reference), mistakes)
    positions = space.positions[[mistake.position for mistake in mistakes]]
    observations, _ = space.game.encode(states_of(space.game, positions))
    records = tuple(
        Blunder(
            observation=observations[row].tolist(),
            action=int(space.graph.moves.action[mistake.move]),
            cost=float(mistake.review.cost[mistake.position]),
            reach=float(frequencies.reach[row]),
            probability=round(float(frequencies.probability[row]), PLACES),
        )
        for row, mistake in enumerate(mistakes)
    )

    notes = []
    if frequencies.exact_count < len(mistakes):
        note = (
            f"In blunder_records, reach is exact in the first {frequencies.exact_count:,}. In the rest it is "
            "an upper bound: the expected number of visits, or 1 if that is less."
        )
        if len(reviews) > 1:
            note += " The probability of an agent of several parts is then weighted by those visits."
        notes.append(note)
    if space.game.max_moves > MOST_MOVES:
        notes.append(f"In blunder_records, reach counts only an episode's first {MOST_MOVES:,} moves.")
    words = tuple(mistake.review.words(mistake.position) for mistake in mistakes)
    return Listed(words, records, notes)


def _gravest(space: Reachable, reviews: Sequence[Review]) -> list[_Mistake]:
    """By cost, and then by distance from the start. A move that several parts make is listed once."""
    each_lists = max(MAX_LISTED // len(reviews), 1)
    by_move = {}
    for review in reviews:
        for position in review.blunders[:each_lists].tolist():
            move = int(review.move[position])
            by_move[move] = _Mistake(review, position, move)

    def rank(mistake: _Mistake) -> tuple[int, int, int]:
        distance = space.table.distance[space.positions[mistake.position]]
        return -mistake.review.cost[mistake.position], distance, mistake.move

    return sorted(by_move.values(), key=rank)


def _matchups(own: Seating, reference: Seating) -> list[_Matchup]:
    return [
        _Matchup(draw.probability / len(own), draw.profile, view.seats)
        for view in views(own, reference)
        for draw in draws_of((view.own, *view.others))
    ]


def _frequencies(space: Reachable, matchups: list[_Matchup], mistakes: list[_Mistake]) -> _Frequencies:
    positions = [mistake.position for mistake in mistakes]
    prior = np.array([[matchup.probability * len(matchup.seats)] for matchup in matchups])

    # One pass gives the expected visits to every position, which bound the chance of at least one.
    reach = np.empty((len(matchups), len(mistakes)))
    for row, matchup in enumerate(matchups):
        visits = occupancy(space, matchup.profile, matchup.seats).visits
        reach[row] = np.minimum(matchup.probability * visits[positions, 0], prior[row])

    # Each exact chance takes a pass that stops at the position. One that is never visited needs none.
    work = 0
    exact_count = 0
    for column, position in enumerate(positions):
        visiting = np.flatnonzero(reach[:, column]).tolist()
        if work >= MAX_WORK and visiting:
            break
        for row in visiting:
            matchup = matchups[row]
            first_visits = occupancy(space, matchup.profile, matchup.seats, until=position)
            reach[row, column] = matchup.probability * first_visits.visits[position, 0]
            work += first_visits.work
        exact_count += 1

    moves = [mistake.move for mistake in mistakes]
    played = np.array([matchup.profile[0][moves] for matchup in matchups])
    probability = np.average(played, axis=0, weights=np.where(reach.any(axis=0), reach, prior))
    return _Frequencies(reach.sum(axis=0).clip(max=1), probability, exact_count)
