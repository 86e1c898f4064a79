"""The blunders of two-player Chopsticks, in words and as records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.evaluation.chopsticks.blunders import Review
from handzoo.evaluation.scorecard import Blunder
from handzoo.solvers.chopsticks.best_response import Reachable
from handzoo.solvers.chopsticks.graph import states_of
from handzoo.solvers.chopsticks.horizon import PLACES, Values
from handzoo.solvers.chopsticks.occupancy import MOST_MOVES, occupancy
from handzoo.solvers.chopsticks.seating import Seating, draws_of, views

MAX_LISTED = 1000
MAX_WORK = 100_000_000  # Each exact reach takes a pass of its own.


class Listed(NamedTuple):
    words: tuple[str, ...]
    records: tuple[Blunder, ...]
    notes: list[str]


def list_blunders(space: Reachable, reviews: Sequence[Review], own: Seating, reference: Seating) -> Listed:
    """The gravest first. A move that several of the agent's parts make is listed once."""
    each_lists = max(MAX_LISTED // len(reviews), 1)
    made = {
        (int(each.move[index]), int(index)): each for each in reviews for index in each.blunders[:each_lists]
    }
    if not made:
        return Listed((), (), [])
    keys = sorted(
        made, key=lambda key: (-made[key].cost[key[1]], space.table.distance[space.positions[key[1]]], key)
    )
    moves, indices = np.array(keys).T
    reach, probability, inexact = _chances(space, own, reference, moves.tolist(), indices.tolist())
    observations, _ = space.game.encode(states_of(space.game, space.positions[indices]))
    records = tuple(
        Blunder(
            observations[row].tolist(),
            int(space.graph.moves.action[move]),
            float(made[move, index].cost[index]),
            float(reach[row]),
            round(float(probability[row]), PLACES),
        )
        for row, (move, index) in enumerate(keys)
    )
    notes = []
    if inexact < len(keys):
        notes.append(
            f"In blunder_records, reach is exact in the first {inexact:,}. In the rest it is an upper bound: "
            "the expected number of visits, or 1 if that is less."
            + " The probability of an agent of several parts is then weighted by those visits."
            * (len(reviews) > 1)
        )
    if space.game.max_moves > MOST_MOVES:
        notes.append(f"In blunder_records, reach counts only an episode's first {MOST_MOVES:,} moves.")
    return Listed(tuple(made[key].words(key[1]) for key in keys), records, notes)


def _chances(
    space: Reachable, own: Seating, reference: Seating, moves: list[int], indices: list[int]
) -> tuple[Values, Values, int]:
    """Each position's reach, its move's probability on first arrival, and how many of them are exact."""
    lines = [
        (chance / len(own), line, view.seats)
        for view in views(own, reference)
        for chance, line in draws_of((view.own, *view.others))
    ]
    prior = np.array([chance * len(seats) for chance, _, seats in lines])[:, None]
    met = np.array(
        [chance * occupancy(space, line, seats).visits[indices, 0] for chance, line, seats in lines]
    )
    met, work, row = np.minimum(met, prior), 0, 0
    while row < len(indices) and (work < MAX_WORK or not met[:, row].any()):
        for which in np.flatnonzero(met[:, row]):
            chance, line, seats = lines[which]
            first = occupancy(space, line, seats, until=indices[row])
            met[which, row], work = chance * first.visits[indices[row], 0], work + first.work
        row += 1
    played = np.array([line[0][moves] for _, line, _ in lines])
    probability = np.average(played, axis=0, weights=np.where(met.any(axis=0), met, prior))
    return met.sum(axis=0).clip(max=1), probability, row
