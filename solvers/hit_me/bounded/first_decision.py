"""What a policy's first decisions cost against the reference, by the model that was fitted to it."""

from typing import NamedTuple

import numpy as np

from handzoo.envs.base.policy import Mixture, as_mixture
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, HOLD, card_of
from handzoo.solvers.hit_me.bounded import reference, shipped
from handzoo.solvers.hit_me.bounded.frontier import Frontier, expand
from handzoo.solvers.hit_me.bounded.queries import action_chances
from handzoo.solvers.hit_me.bounded.tree import openings


class Mistake(NamedTuple):
    hidden: int
    own_card: int
    other_card: int
    should_hit: bool
    share: float  # How often the policy does the opposite.
    loss: float  # Each time that it does.


def costliest_first_decisions(game: HitMe, mixture: Mixture, count: int) -> list[Mistake]:
    nodes, chances = openings(game.rules)
    frontier = Frontier.at_start(game, as_mixture(reference.load()), nodes, nodes["to_move"])
    values, weights = expand(frontier, shipped.model()).action_values(), frontier.features().weight
    gains = values[:, HIT] - values[:, HOLD]
    hits = np.average(action_chances(game, mixture, nodes)[:, HIT], axis=1, weights=mixture.weights)
    shares = np.where(gains > 0, 1 - hits, hits)
    costs = chances[:, None] * shares * np.abs(gains)
    worst = np.unravel_index(np.argsort(-costs, axis=None, kind="stable")[:count], costs.shape)
    return [
        Mistake(
            card_of(game.rules, kind),
            int(nodes["cards"][row, 0, 0]),
            int(nodes["cards"][row, 1, 0]),
            bool(gains[row, kind] > 0),
            float(shares[row, kind]),
            float(abs(gains[row, kind]) / weights[row, kind]),
        )
        for row, kind in zip(*worst, strict=True)
        if costs[row, kind] > 0
    ]
