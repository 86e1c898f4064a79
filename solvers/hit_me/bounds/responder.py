"""Samples of a best response's return over a whole episode.

Rounds are joined by backward induction. A few standings of the last round are sampled and walked, which
corrects the model's table of them with Horvitz–Thompson weights; the corrected table pays the showdowns of
the round before, and so on back to the first.
"""

import dataclasses
import functools

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.bounds.estimator import Estimator
from handzoo.solvers.hit_me.bounds.frontier import Frontier, Opponents
from handzoo.solvers.hit_me.network.payoffs import scales_of
from handzoo.solvers.hit_me.public.standings import keeps_totals, standings_at
from handzoo.solvers.hit_me.public.tree import NODE, Nodes, at_standings, openings
from handzoo.solvers.hit_me.public.usual_play import usual_reach

Returns = NDArray[np.float64]

LOWER, UPPER, MODELLED = range(3)
MOST_EXPANDED = 1000  # Openings. With more, the control variate looks no step ahead.
MANY_STANDINGS = 3  # Times as many walks of each later round, where totals make hundreds of standings.
LEAST_STAKE = 0.1  # A round that seems decided is still sampled now and then.


@dataclasses.dataclass
class Responder:
    """Takes each of `seats` in turn, with `opponents` in the rest."""

    game: HitMe
    opponents: Opponents
    estimator: Estimator
    seats: tuple[int, ...]
    walks_at_a_time: int = 100

    def __post_init__(self) -> None:
        # What the model expects in each seat, averaged exactly over the openings. It is no walk's cost.
        nodes, chances = openings(self.game.rules)
        self._modelled_returns = chances @ self._guess(nodes, None)
        self._standing_means = np.full(self.estimator.model.values.shape, np.nan)
        self.estimator.nodes_expanded = 0

    def sample(self, walks: int) -> Returns:
        """Independent samples, as (samples, lower or upper, seats), from `walks` in each seat.

        A lone round gives one for each walk. Several give just one, since the walks share their tables.
        """
        later, count = (
            None,
            walks * len(self.seats) * (MANY_STANDINGS if keeps_totals(self.game.rules) else 1),
        )
        for rounds_left in range(1, self.game.rounds):
            later = self._corrected(later, rounds_left, count)
        returns = self._walk_in_each_seat(nodes := self._deal(walks), later)
        samples = np.moveaxis(returns[:MODELLED] - self._guess(nodes, returns), 0, 1) + self._modelled_returns
        return np.asarray(samples if later is None else samples.mean(axis=0, keepdims=True))

    def _guess(self, nodes: Nodes, walked: Returns | None) -> Returns:
        """The control variate for the luck of the first deal, as (nodes, seats)."""
        if len(openings(self.game.rules)[0]) > MOST_EXPANDED:
            value = self.estimator.model.opening_values
            return np.column_stack([value(nodes, np.full(len(nodes), seat, np.int8)) for seat in self.seats])
        return np.asarray(
            (self._walk_in_each_seat(nodes, None, False) if walked is None else walked)[MODELLED]
        )

    @functools.cached_property
    def _standing_chances(self) -> NDArray[np.float64]:
        """Of being sampled, in each round: by a guess at the reach, and by what the round puts at stake."""
        rules = self.game.rules
        chances = usual_reach(rules, self.seats)
        places = np.nonzero(chances)
        nodes = at_standings(np.zeros(len(places[0]), NODE), standings_at(rules, places))
        _, stakes = scales_of(rules, self.estimator.model.values, nodes, places[1].astype(np.int8))
        chances[places] *= np.maximum(stakes, LEAST_STAKE)
        chances[1:] /= chances[1:].sum(axis=(1, 2, 3), keepdims=True)
        return chances

    def _corrected(self, later: Floats | None, rounds_left: int, walks: int) -> Floats:
        """`later`, with the corrections to one more round's standings."""
        model, chances = self.estimator.model, self._standing_chances[rounds_left]
        edges = np.cumsum(chances)
        systematic = (np.arange(walks) + self.estimator.rng.random()) / walks * edges[-1]
        drawn = np.searchsorted(edges, systematic, "right")
        places = (np.full(walks, rounds_left), *np.unravel_index(drawn, chances.shape))
        standings, positions = standings_at(model.rules, places), places[1].astype(np.int8)
        nodes = at_standings(self._deal(walks), standings)
        # The network's mean over the openings is a control variate for the luck of the deal.
        means, (_, first) = self._standing_means[rounds_left].ravel(), np.unique(drawn, return_index=True)
        new = first[np.isnan(means[drawn[first]])]
        means[drawn[new]] = model.standing_values(standings[new], positions[new])
        luck = model.opening_values(nodes, positions) - means[drawn]
        errors = self._walk(nodes, positions, later)[:MODELLED] - luck - model.values[places]
        if later is None:
            later = np.zeros((2, *model.values.shape), np.float32)
        for table, error in zip(later, errors, strict=True):
            np.add.at(table, places, error / (walks * chances.ravel()[drawn]))
        return later

    def _deal(self, count: int) -> Nodes:
        nodes, chances = openings(self.game.rules)
        return nodes[self.estimator.rng.choice(len(nodes), count, p=chances)]

    def _walk_in_each_seat(self, nodes: Nodes, later: Floats | None, is_followed: bool = True) -> Returns:
        seats = np.tile(np.array(self.seats, np.int8), len(nodes))
        returns = self._walk(nodes.repeat(len(self.seats)), seats, later, is_followed)
        return returns.reshape(-1, len(nodes), len(self.seats))

    def _walk(
        self, nodes: Nodes, positions: NDArray[np.int8], later: Floats | None, is_followed: bool = True
    ) -> Returns:
        """From these openings, as (lower or upper or modelled, nodes)."""
        scaled, step = np.empty((3, len(nodes))), self.walks_at_a_time if is_followed else len(nodes)
        for start in range(0, len(nodes), step):
            part = slice(start, start + step)
            frontier = Frontier.at_start(self.game, self.opponents, nodes[part], positions[part])
            found = self.estimator.estimate(frontier, np.full(len(frontier.nodes), is_followed), later)
            scaled[:, part] = np.sum([found.lower, found.upper, found.modelled], axis=2, dtype=np.float64)
        middle, scale = scales_of(self.game.rules, self.estimator.model.values, nodes, positions)
        return np.asarray(middle + scale * scaled)
