"""A search of the first round for an agent's costliest decisions against a reference, priced by its model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.base.agent import Agent, Mixture, as_mixture, seat_agents
from handzoo.envs.hit_me.rules import HIT, HOLD
from handzoo.solvers.hit_me.bounds.certify import opponents_in
from handzoo.solvers.hit_me.bounds.frontier import Branches, Frontier, expand
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.bounds.pricing import mean_returns
from handzoo.solvers.hit_me.public.queries import action_chances
from handzoo.solvers.hit_me.public.tree import HOLD_CHILD, Nodes, openings
from handzoo.solvers.hit_me.reference.player import NetworkPlayer

BEAM = 700  # Positions kept after each move, drawn by their chance of arising. It holds every opening of two.
LEAST_COST, LEAST_PROBABILITY = 0.05, 0.01  # A smaller cost may be the model's own error.


class Mistake(NamedTuple):
    node: Nodes  # Just one.
    hidden_kind: int
    action: int
    cost: float  # Each time that the action is taken.
    reach: float  # The chance of meeting this decision, from the seat that does.
    probability: float


def costliest_mistakes(agent: Agent, reference: NetworkPlayer, count: int, seed: int) -> list[Mistake]:
    """By cost × reach × probability, which is what each gives away in an episode."""
    model, rng = Model.of(reference.game.rules, reference.stored.exploiter), np.random.default_rng(seed)
    found = [
        mistake
        for seat, playing in enumerate(seat_agents(agent, reference.game.players))
        for mistake in _search(as_mixture(playing), seat, reference, model, count, rng)
    ]
    return sorted(found, key=lambda each: -each.cost * each.reach * each.probability)[:count]


def _search(
    agent: Mixture, seat: int, reference: NetworkPlayer, model: Model, count: int, rng: np.random.Generator
) -> Iterator[Mistake]:
    game = reference.game
    nodes, chances = openings(game.rules)
    dealt = np.sort(rng.permutation(len(nodes))[:BEAM])
    nodes, chances, opponents = nodes[dealt], chances[dealt], opponents_in(reference, game, seat)
    frontier = Frontier.at_start(game, opponents, nodes, np.full(len(nodes), seat))
    # The agent's own reach, times the chance of the face-up cards: (nodes, its policies, kinds).
    own = Frontier.at_start(game, (agent,), nodes, frontier.responders).reach[:, 0] * chances[:, None, None]
    while len(own):
        branches, moves = expand(frontier, model), frontier.responder_moves
        after = np.repeat(own[:, None], 2, axis=1)
        after[moves] *= action_chances(game, agent, frontier.nodes[moves])
        played = after.sum(axis=2) * frontier.features(model).weight[:, None]
        yield from _costliest(branches, model, played * moves[:, None, None], count)
        actions = np.where(np.arange(branches.weights.shape[1]) == HOLD_CHILD, HOLD, HIT)
        odds = branches.weights * after.sum(axis=(2, 3))[:, actions] * ~branches.is_over
        parents, children = np.nonzero(odds)
        # Weighted sampling without replacement (Efraimidis and Spirakis, 2006).
        kept = np.argsort(rng.exponential(size=len(parents)) / odds[parents, children])[:BEAM]
        parents, children = parents[kept], children[kept]
        own = after[parents, actions[children]] * branches.chances(parents, children)[:, None, None]
        frontier = branches.follow(parents, children)


def _costliest(
    branches: Branches, model: Model, played: NDArray[np.float64], count: int
) -> Iterator[Mistake]:
    """`played` is the chance of meeting a decision and taking an action, as (nodes, hold or hit, kinds)."""
    returns, reach = np.nan_to_num(mean_returns(branches, model)), played.sum(axis=1, keepdims=True)
    costs = returns.max(axis=1, keepdims=True) - returns
    losses = costs * played * (costs >= LEAST_COST) * (played >= LEAST_PROBABILITY * reach)
    for place in np.argsort(-losses, axis=None, kind="stable")[:count]:
        at = row, action, kind = tuple(map(int, np.unravel_index(place, losses.shape)))
        if losses[at] > 0:
            met = float(reach[row, 0, kind])
            node = branches.frontier.nodes[row : row + 1]
            yield Mistake(node, kind, action, float(costs[at]), met, float(played[at]) / met)
