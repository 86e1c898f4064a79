"""The model of a seat's values: a network within a round, and a table of what it makes of each standing."""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Network
from handzoo.envs.hit_me.rules import SIGNED_TOTAL, WINNER_DEALS, Rules
from handzoo.solvers.hit_me.bounded.features import adapted, blank_features, write_features
from handzoo.solvers.hit_me.bounded.payoffs import scales_of
from handzoo.solvers.hit_me.bounded.standings import (
    Standings,
    Values,
    all_figures,
    final_values,
    largest_gain,
    standings_at,
)
from handzoo.solvers.hit_me.bounded.tree import Nodes, at_standings, openings
from handzoo.solvers.hit_me.bounded.value_net import predict

STANDINGS_AT_A_TIME = 16
# The network is asked about these leads or scores, and the table is interpolated between them.
KNOTS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 19, 22, 26, 32, 40, 60])
SIGNED_KNOTS = np.array([0, 1, 2, 4, 6, 8, 10, 12, 15, 19, 24, 32, 45])


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    rules: Rules
    network: Network
    values: Values

    @classmethod
    def of(cls, rules: Rules, network: Network) -> Self:
        """Fill the table by backward induction, from the last round."""
        model = cls(rules, adapted(network, rules), final_values(rules))
        for rounds_left in range(1, rules.rounds):
            for position in range(2):
                model.values[rounds_left, position] = model._table(rounds_left, position)
        return model

    def opening_values(self, nodes: Nodes, viewers: NDArray[np.int8]) -> NDArray[np.float64]:
        """The viewer's expected return from each of these openings."""
        rules, features = self.rules, blank_features(self.rules, len(nodes))
        write_features(rules, nodes, viewers, np.ones_like(features.weight), self.values, features)
        middle, scale = scales_of(rules, self.values, nodes, viewers)
        scaled = (predict(self.network, features) * features.weight).sum(axis=1, dtype=np.float64)
        return np.asarray(middle + scale * scaled)

    def standing_values(self, standings: Standings, viewers: NDArray[np.integer]) -> NDArray[np.float64]:
        """The exact mean of `opening_values` at each standing."""
        (nodes, chances), means = openings(self.rules), []
        for start in range(0, len(standings), STANDINGS_AT_A_TIME):
            part = slice(start, start + STANDINGS_AT_A_TIME)
            each = standings[part].repeat(len(nodes), axis=0)
            dealt = at_standings(np.tile(nodes, len(standings[part])), each)
            found = self.opening_values(dealt, viewers[part].repeat(len(nodes)).astype(np.int8))
            means.append(found.reshape(-1, len(nodes)) @ chances)
        return np.concatenate(means)

    def _table(self, rounds_left: int, position: int) -> NDArray[np.float64]:
        rules, figures = self.rules, all_figures(self.rules)
        most = (rules.rounds - rounds_left) * largest_gain(rules)

        def ask(own: NDArray[np.int64], other: NDArray[np.int64]) -> NDArray[np.float64]:
            positions = np.full(len(own), position)
            places = np.full(len(own), rounds_left), positions, own - figures[0], other - figures[0]
            return self.standing_values(standings_at(rules, places), positions)

        if rules.mode == WINNER_DEALS:
            return ask(np.array([1 + position]), np.array([2 - position]))
        if rules.mode == SIGNED_TOTAL:
            knots = np.unique(SIGNED_KNOTS.clip(max=most))
            known = ask(knots.repeat(len(knots)), np.tile(knots, len(knots))).reshape(len(knots), -1)
            shares = np.array([np.interp(np.abs(figures), knots, row) for row in np.eye(len(knots))])
            return np.asarray(shares.T @ known @ shares)
        knots = np.union1d(KNOTS.clip(max=most), -KNOTS.clip(max=most))
        known = ask(knots.clip(min=0), (-knots).clip(min=0))
        return np.asarray(np.interp(figures[:, None] - figures, knots, known))
