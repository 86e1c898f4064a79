"""The model of a seat's values: a network within a round, and a table of what it makes of each standing."""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Network
from handzoo.envs.hit_me.rules import SIGNED_TOTAL, WINNER_DEALS, Rules
from handzoo.solvers.hit_me.network.features import adapted, blank_features, writers
from handzoo.solvers.hit_me.network.payoffs import scales_of
from handzoo.solvers.hit_me.network.value_net import predict
from handzoo.solvers.hit_me.public.standings import (
    Standings,
    Values,
    all_figures,
    final_values,
    largest_gain,
    standings_at,
)
from handzoo.solvers.hit_me.public.tree import Nodes, at_standings, openings
from handzoo.solvers.hit_me.public.usual_play import usual_reach

ROWS_AT_A_TIME = 8192
TABLE_OPENINGS = 1200  # The table averages over about so many at most, evenly spread.
# The network is asked about these leads or scores, and the table is interpolated between them.
KNOTS = np.array([*range(17), 19, 22, 26, 32, 40, 60])
SIGNED_KNOTS = np.array([*range(15), 16, 19, 22, 26, 32, 45])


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
            for position in range(rules.players):
                model.values[rounds_left, position] = model._table(rounds_left, position)
        return model

    def opening_values(self, nodes: Nodes, viewers: NDArray[np.int8]) -> NDArray[np.float64]:
        """The viewer's expected return from each of these openings."""
        rules, scaled = self.rules, np.empty(len(nodes))
        for start in range(0, len(nodes), ROWS_AT_A_TIME):
            part = slice(start, start + ROWS_AT_A_TIME)
            features = blank_features(rules, count := len(nodes[part]))
            reach = np.ones((count, rules.players - 1, 2 * rules.max_rank), np.float32)
            writers(rules).nodes(rules, nodes[part], viewers[part], reach, self.values, features)
            scaled[part] = (predict(self.network, features) * features.weight).sum(axis=1, dtype=np.float64)
        middle, scale = scales_of(rules, self.values, nodes, viewers)
        return np.asarray(middle + scale * scaled)

    def standing_values(
        self, standings: Standings, viewers: NDArray[np.integer], stride: int = 1
    ) -> NDArray[np.float64]:
        """The mean of `opening_values` at each standing. With a `stride` of 1 it is exact."""
        nodes, chances = openings(self.rules)[0][::stride], openings(self.rules)[1][::stride]
        means, step = np.empty(len(standings)), max(ROWS_AT_A_TIME // len(nodes), 1)
        for start in range(0, len(standings), step):
            part = slice(start, start + step)
            each = standings[part].repeat(len(nodes), axis=0)
            dealt = at_standings(np.tile(nodes, len(standings[part])), each)
            found = self.opening_values(dealt, viewers[part].repeat(len(nodes)).astype(np.int8))
            means[part] = found.reshape(-1, len(nodes)) @ chances / chances.sum()
        return means

    def _table(self, rounds_left: int, position: int) -> NDArray[np.float64]:
        rules, figures = self.rules, all_figures(self.rules)
        most = (rules.rounds - rounds_left) * largest_gain(rules)

        def ask(own: NDArray[np.int64], other: NDArray[np.int64]) -> NDArray[np.float64]:
            positions = np.full(len(own), position)
            places = np.full(len(own), rounds_left), positions, own - figures[0], other - figures[0]
            stride = len(openings(rules)[0]) // TABLE_OPENINGS | 1
            return self.standing_values(standings_at(rules, places), positions, stride)

        if rules.players > 2:
            table = usual_reach(rules, tuple(range(rules.players)))[rounds_left, position]
            table[table > 0] = ask(*np.nonzero(table))
            return np.asarray(table)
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
