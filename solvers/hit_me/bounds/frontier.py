"""Positions at which a responder faces fixed policies, and one step of look-ahead from them.

A counterfactual value is a scaled payoff times its weight: the chance of the responder's hidden card, times
the opponents' reach summed over the cards that they may hide. Values add over chance and their actions.
"""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats
from handzoo.core.sparse import SparseNetwork
from handzoo.envs.base.agent import Mixture
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, HOLD
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.network.features import blank_features, writers
from handzoo.solvers.hit_me.network.hands import Features
from handzoo.solvers.hit_me.network.value_net import predict
from handzoo.solvers.hit_me.public.queries import action_chances
from handzoo.solvers.hit_me.public.tree import HOLD_CHILD, Nodes, children_of
from handzoo.solvers.hit_me.reference.ranges import TREMBLE

Indices = NDArray[np.int64]
# From the responder's left. A policy that tracks ranges also comes last, to give its belief of the responder.
Opponents = tuple[Mixture, ...]

NODES_AT_A_TIME = 48
NEGLIGIBLE_REACH = 1e-15  # Far below float32's rounding of any result, and subnormal numbers are slow.


@dataclasses.dataclass(frozen=True)
class Frontier:
    game: HitMe
    opponents: Opponents
    nodes: Nodes
    responders: NDArray[np.int8]  # By position, with the dealer last.
    reach: Floats  # (nodes, opponents, a mixture's policies, kinds), with the mixtures' weights

    @classmethod
    def at_start(
        cls, game: HitMe, opponents: Opponents, nodes: Nodes, responders: NDArray[np.integer]
    ) -> Self:
        parts = max(len(mixture.weights) for mixture in opponents)
        reach = np.zeros((len(nodes), len(opponents), parts, 2 * game.max_rank), np.float32)
        for place, mixture in enumerate(opponents):
            reach[:, place, : len(mixture.weights)] = np.array(mixture.weights)[:, None]
        return cls(game, opponents, nodes, responders.astype(np.int8), reach)

    @property
    def responder_moves(self) -> NDArray[np.bool_]:
        return np.asarray(self.nodes["to_move"] == self.responders)

    def features(self, model: Model) -> Features:
        features = blank_features(self.game.rules, len(self.nodes))
        rules, reach = self.game.rules, self.reach.sum(axis=2)
        writers(rules).nodes(rules, self.nodes, self.responders, reach, model.values, features)
        return features

    def back_up(self, values: Floats, guide: Floats) -> Floats:
        """Each node's value from its actions' (nodes, 2, kinds). The responder picks what `guide` prefers."""
        chosen = np.where(guide[:, HIT] > guide[:, HOLD], values[:, HIT], values[:, HOLD])
        return np.where(self.responder_moves[:, None], chosen, values.sum(axis=1))


@dataclasses.dataclass(frozen=True)
class Branches:
    """Every child of a frontier, valued by the model. Values and weights include the card's chance."""

    frontier: Frontier
    reach_after: Floats  # (nodes, hold or hit, and then as a frontier's reach)
    values: Floats  # (nodes, children, kinds)
    weights: Floats  # (nodes, children)
    is_over: NDArray[np.bool_]  # (nodes, children)

    def action_values(self) -> Floats:
        return np.stack([self.values[:, HOLD_CHILD], self.values[:, HOLD_CHILD + 1 :].sum(axis=1)], axis=1)

    def chances(self, parents: Indices, children: Indices) -> Floats:
        left = self.frontier.nodes["left"][parents]
        drawn = left[np.arange(len(parents)), children - 1] / left.sum(axis=1)
        return np.where(children == HOLD_CHILD, 1, drawn).astype(np.float32)

    def follow(self, parents: Indices, children: Indices) -> Frontier:
        return dataclasses.replace(
            self.frontier,
            nodes=children_of(self.frontier.game.rules, self.frontier.nodes[parents], children),
            responders=self.frontier.responders[parents],
            reach=self.reach_after[parents, np.where(children == HOLD_CHILD, HOLD, HIT)],
        )


def reach_after(frontier: Frontier) -> Floats:
    game, after = frontier.game, np.repeat(frontier.reach[:, None], 2, axis=1)
    distances = (frontier.nodes["to_move"] - frontier.responders) % game.players
    for place, mixture in enumerate(frontier.opponents):
        asked = np.flatnonzero(distances == (place + 1) % game.players)
        chances, tremble = (
            action_chances(game, mixture, frontier.nodes[asked]),
            TREMBLE * (place + 1 == game.players),
        )
        after[asked, :, place, : len(mixture.weights)] *= chances + tremble
    after[after < NEGLIGIBLE_REACH] = 0
    return after


def expand(frontier: Frontier, model: Model) -> Branches:
    game, count, after = frontier.game, len(frontier.nodes), reach_after(frontier)
    kinds = 2 * game.max_rank
    values = np.empty((count, 1 + kinds, kinds), np.float32)
    weights, is_over = np.empty((count, 1 + kinds), np.float32), np.empty((count, 1 + kinds), np.bool_)
    network = SparseNetwork(model.network)
    for start in range(0, count, NODES_AT_A_TIME):
        part = slice(start, start + NODES_AT_A_TIME)
        features = blank_features(game.rules, weights[part].size)
        writers(game.rules).children(
            game.rules,
            frontier.nodes[part],
            frontier.responders[part],
            after[part].sum(axis=3),
            model.values,
            features,
        )
        values[part] = (predict(network, features) * features.weight).reshape(-1, 1 + kinds, kinds)
        weights[part] = features.weight.sum(axis=1).reshape(-1, 1 + kinds)
        is_over[part] = features.is_over.reshape(-1, 1 + kinds)
    return Branches(frontier, after, values, weights, is_over)
