"""What each action is worth against a policy, by a model of the best response to it.

These are a network's estimates, one step ahead. Unlike the bounds they carry no guarantee.
"""

import dataclasses
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors
from handzoo.core.mlp import Network
from handzoo.envs.base.agent import Agent, HasWeights, PolicyAgent, as_mixture
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.hit_me.fields import checked_rows, hit_or_hold
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, HOLD
from handzoo.solvers.hit_me.bounds.frontier import Branches, Frontier, Opponents, expand, reach_after
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.network.features import width_of
from handzoo.solvers.hit_me.network.hands import TOTALS
from handzoo.solvers.hit_me.network.payoffs import scales_of
from handzoo.solvers.hit_me.network.value_net import require_layers
from handzoo.solvers.hit_me.public.positions import read_positions
from handzoo.solvers.hit_me.public.standings import final_values
from handzoo.solvers.hit_me.public.tree import HOLD_CHILD, Nodes, children_of, replay

ROWS_AT_A_TIME = 4096


@dataclasses.dataclass(frozen=True, eq=False)
class ModelResponse(PolicyAgent, HasWeights):
    """Takes the action that `model` prefers against `opponents`."""

    kind: ClassVar[str] = "hit_me_model_response"
    is_trusted = True

    game: HitMe
    opponents: Opponents
    model: Model

    def tensors(self) -> Tensors:
        """The model's network, and its value of each standing."""
        return self.model.network.tensors("model.") | {"standing_values": self.model.values}

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: HitMe, /) -> Self:
        """The response that `tensors` wrote. `with_inner_agents` then gives it its opponents."""
        network = Network.from_tensors(tensors, "model.")
        require_layers(network, inputs=width_of(game.rules), outputs=2 * TOTALS)
        values = tensors["standing_values"].astype(np.float32)
        if values.shape != final_values(game.rules).shape:
            raise ValueError(f"its table of standings does not fit {game}")
        return cls(game, (), Model(game.rules, network, values))

    @property
    def inner_agents(self) -> tuple[Agent, ...]:
        """The opponents, whose probabilities tell it their ranges."""
        return self.opponents

    def with_inner_agents(self, agents: tuple[Agent, ...]) -> Self:
        """The same model, against these opponents."""
        return dataclasses.replace(self, opponents=tuple(map(as_mixture, agents)))

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        values = self.action_values(observations)
        return hit_or_hold(values[:, HIT] > values[:, HOLD])

    def action_values(self, observations: Observations) -> NDArray[np.float64]:
        """As (n, hold or hit). NaN where the opponents would never have played so."""
        if len(self.opponents) < self.game.players - 1:
            raise HandzooError(f"A response in {self.game} needs an opponent for every other seat.")
        rows = checked_rows(self.game.rules, observations)
        values = np.empty((len(rows), 2))
        for start in range(0, len(rows), ROWS_AT_A_TIME):
            part = slice(start, start + ROWS_AT_A_TIME)
            nodes, position, hidden = read_positions(self.game, rows[part])
            branches = expand(self._frontier_at(nodes), self.model)
            values[part] = mean_returns(branches, self.model)[position, :, hidden]
        return values

    def _frontier_at(self, targets: Nodes) -> Frontier:
        """Play the round again up to these positions, to find the opponents' reach."""
        rules, rows = self.game.rules, np.arange(len(targets))
        dealt = targets["cards"] * (np.arange(targets["cards"].shape[2]) == 0).astype(np.int8)
        standings = np.column_stack([targets["rounds_left"], targets["figures"][:, : rules.players]])
        nodes = replay(rules, dealt, np.zeros(dealt.shape[:2], np.bool_), standings)
        reach = Frontier.at_start(self.game, self.opponents, nodes, targets["to_move"]).reach
        moves = (targets["hits"] + targets["held"]).sum(axis=1)
        for move in range(moves.max()):
            going = rows[moves > move]
            at = Frontier(self.game, self.opponents, nodes[going], targets["to_move"][going], reach[going])
            movers = at.nodes["to_move"]
            cards = targets["cards"][going, movers, nodes["hits"][going, movers] + 1].astype(np.int64)
            children = np.where(cards == 0, HOLD_CHILD, 1 + cards + rules.max_rank - (cards > 0))
            reach[going] = reach_after(at)[np.arange(len(going)), np.where(cards == 0, HOLD, HIT)]
            nodes[going] = children_of(rules, at.nodes, children)
        return Frontier(self.game, self.opponents, targets, targets["to_move"].copy(), reach)


def mean_returns(branches: Branches, model: Model) -> NDArray[np.float64]:
    """Where the responder moves: its expected return from here on, as (nodes, hold or hit, kinds)."""
    frontier = branches.frontier
    weight = frontier.features(model).weight[:, None].astype(np.float64)
    middle, scale = scales_of(model.rules, model.values, frontier.nodes, frontier.responders)[..., None, None]
    return np.asarray(middle + scale * branches.action_values() / np.where(weight > 0, weight, np.nan))
