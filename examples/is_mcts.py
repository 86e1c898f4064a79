"""Information set MCTS (Cowling et al., 2012) on the published round of Hit Me, as an actor.

python examples/is_mcts.py
"""

import numpy as np

import handzoo
from handzoo import agents

game, rng = handzoo.game("hit_me"), np.random.default_rng(0)
thumb = agents.load("rule_of_thumb", game)  # For rollouts, and as the model of the opponent.
SIMULATIONS, WAVES, EXPLORATION = 20, 6, 0.7


def search(observations, action_masks, _):
    """Searches from all the observations at once. A node is an information set of the searcher."""
    roots, tree = np.arange(len(observations)).repeat(SIMULATIONS), {}  # Visits and returns, by action.
    for _ in range(WAVES):
        states = handzoo.sample_states(
            observations[roots], game, against=thumb, seed=int(rng.integers(2**62))
        )
        paths, returns, in_tree = [], np.zeros(len(roots)), np.ones(len(roots), bool)
        while not states["terminated"].all():
            seen, masks = game.encode(states)
            actions = thumb(seen, masks).argmax(axis=1)
            for row in np.flatnonzero(in_tree & (states["to_move"] == 0) & ~states["terminated"]):
                key = seen[row].tobytes()
                if key not in tree and paths:  # A new node, from which the rollout goes on.
                    tree[key], in_tree[row] = ([0, 0], [0.0, 0.0]), False
                    continue
                visits, totals = node = tree.setdefault(key, ([0, 0], [0.0, 0.0]))
                bounds = [
                    t / n + EXPLORATION * (np.log(sum(visits)) / n) ** 0.5 if n else 9
                    for n, t in zip(visits, totals, strict=True)
                ]
                actions[row] = action = int(bounds[1] > bounds[0])
                visits[action] += 1
                paths.append((row, node, action))
            states, rewards, _, _ = game.step(states, actions)
            returns += rewards[:, 0]
        for row, (_, totals), action in paths:
            totals[action] += returns[row]
    visits, totals = np.array([tree[seen.tobytes()] for seen in observations]).transpose(1, 0, 2)
    return (totals / visits).argmax(axis=1), None


searcher = agents.from_actor(search)
table = handzoo.cross_play({"IS-MCTS": searcher, "random": "random"}, game, effort=0.015)
print(table)
