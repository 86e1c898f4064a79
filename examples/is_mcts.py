"""Information set MCTS (Cowling et al., 2012) on the published round of Hit Me, as an actor.

python examples/is_mcts.py
"""

import dataclasses

import numpy as np

import handzoo
from handzoo import agents

SIMULATIONS = 20  # From each root, in each wave.
WAVES = 6
EXPLORATION = 0.7

game = handzoo.game("hit_me")
rng = np.random.default_rng(0)
rule_of_thumb = agents.load("rule_of_thumb", game)  # For rollouts, and as the model of the opponent.


@dataclasses.dataclass
class Node:
    """An information set of the searcher, with its visits and total returns by action."""

    visits: list = dataclasses.field(default_factory=lambda: [0, 0])
    returns: list = dataclasses.field(default_factory=lambda: [0.0, 0.0])

    def upper_confidence_bound(self, action):
        visits = self.visits[action]
        if not visits:
            return np.inf
        return self.returns[action] / visits + EXPLORATION * (np.log(sum(self.visits)) / visits) ** 0.5

    def best_action(self):
        return np.divide(self.returns, self.visits).argmax()


def simulate(tree, roots):
    """Play one game from each root observation, with the hidden cards dealt afresh, and update the tree."""
    states = handzoo.sample_states(roots, game, against=rule_of_thumb, seed=int(rng.integers(2**62)))
    in_tree = np.ones(len(roots), bool)
    returns = np.zeros(len(roots))
    choices = []
    while not states["terminated"].all():
        observations, masks = game.encode(states)
        actions = rule_of_thumb(observations, masks).argmax(axis=1)
        is_searchers_turn = (states["to_move"] == 0) & ~states["terminated"]
        for row in np.flatnonzero(in_tree & is_searchers_turn):
            key = observations[row].tobytes()
            if key not in tree:  # A new node, from which the rollout goes on.
                tree[key] = Node()
                in_tree[row] = False
                continue
            node = tree[key]
            action = max((0, 1), key=node.upper_confidence_bound)
            node.visits[action] += 1
            actions[row] = action
            choices.append((row, node, action))
        states, rewards, _, _ = game.step(states, actions)
        returns += rewards[:, 0]
    for row, node, action in choices:
        node.returns[action] += returns[row]


def search(observations, action_masks, memory):
    """Search from all the observations at once."""
    tree = {observation.tobytes(): Node() for observation in observations}
    for _ in range(WAVES):
        simulate(tree, observations.repeat(SIMULATIONS, axis=0))
    actions = [tree[observation.tobytes()].best_action() for observation in observations]
    return np.array(actions), None


searcher = agents.from_actor(search)
table = handzoo.cross_play({"IS-MCTS": searcher, "random": "random"}, game, effort=0.015)
print(table)
