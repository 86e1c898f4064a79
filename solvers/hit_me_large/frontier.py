"""Positions at which a responder faces a fixed policy, and one step of look-ahead from them.

A *worth* is a payoff times its weight: the chance of the responder's hidden card, times the policy's reach
summed over the cards that it may hide. Worths add over chance and over the policy's actions.
"""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, HOLD
from handzoo.envs.policy import Mixture
from handzoo.solvers.hit_me_large.model import values
from handzoo.solvers.hit_me_large.nodes import HOLD_CHILD, Nodes, children_of
from handzoo.solvers.hit_me_large.questions import action_chances
from handzoo.solvers.hit_me_large.views import Floats, Views, blank_views, write_child_views, write_views
from handzoo.solvers.network import Network

Indices = NDArray[np.int64]

NODES_AT_A_TIME = 192
NEGLIGIBLE_REACH = 1e-15  # Far below float32's rounding of any result, and subnormal numbers are slow.


@dataclasses.dataclass(frozen=True)
class Frontier:
    game: HitMe
    mixture: Mixture
    nodes: Nodes
    responders: NDArray[np.int8]
    reach: Floats  # (nodes, the mixture's policies, kinds), with the mixture's weights

    @classmethod
    def at_start(cls, game: HitMe, mixture: Mixture, nodes: Nodes, responders: NDArray[np.integer]) -> Self:
        reach = np.empty((len(nodes), len(mixture.weights), 2 * game.max_rank), np.float32)
        reach[:] = np.array(mixture.weights)[:, None]
        return cls(game, mixture, nodes, responders.astype(np.int8), reach)

    @property
    def responder_moves(self) -> NDArray[np.bool_]:
        return np.asarray(self.nodes["to_move"] == self.responders)

    def views(self) -> Views:
        views = blank_views(self.game.rules, len(self.nodes))
        write_views(self.game.rules, self.nodes, self.responders, self.reach.sum(axis=1), views)
        return views

    def back_up(self, worths: Floats, guide: Floats) -> Floats:
        """Each node's worth from its actions' (nodes, 2, kinds). The responder picks what `guide` prefers."""
        chosen = np.where(guide[:, HIT] > guide[:, HOLD], worths[:, HIT], worths[:, HOLD])
        return np.where(self.responder_moves[:, None], chosen, worths.sum(axis=1))


@dataclasses.dataclass(frozen=True)
class Branches:
    """Every child of a frontier, valued by the model. Worths and weights include the card's chance."""

    frontier: Frontier
    reach_after: Floats  # (nodes, hold or hit, the mixture's policies, kinds)
    worths: Floats  # (nodes, children, kinds)
    weights: Floats  # (nodes, children)
    is_over: NDArray[np.bool_]  # (nodes, children)

    def action_worths(self) -> Floats:
        return np.stack([self.worths[:, HOLD_CHILD], self.worths[:, HOLD_CHILD + 1 :].sum(axis=1)], axis=1)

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


def expand(frontier: Frontier, model: Network) -> Branches:
    game, count, asked = frontier.game, len(frontier.nodes), ~frontier.responder_moves
    after = np.repeat(frontier.reach[:, None], 2, axis=1)
    after[asked] *= action_chances(game, frontier.mixture, frontier.nodes[asked])
    after[after < NEGLIGIBLE_REACH] = 0
    kinds = 2 * game.max_rank
    worths = np.empty((count, 1 + kinds, kinds), np.float32)
    weights, is_over = np.empty((count, 1 + kinds), np.float32), np.empty((count, 1 + kinds), np.bool_)
    for start in range(0, count, NODES_AT_A_TIME):
        part = slice(start, start + NODES_AT_A_TIME)
        views = blank_views(game.rules, weights[part].size)
        write_child_views(
            game.rules, frontier.nodes[part], frontier.responders[part], after[part].sum(axis=2), views
        )
        worths[part] = (values(model, views) * views.weight).reshape(-1, 1 + kinds, kinds)
        weights[part] = views.weight.sum(axis=1).reshape(-1, 1 + kinds)
        is_over[part] = views.is_over.reshape(-1, 1 + kinds)
    return Branches(frontier, after, worths, weights, is_over)
