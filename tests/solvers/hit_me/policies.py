import numpy as np

from handzoo import agents
from handzoo.envs.base.agent import as_agent


def quirky(game, seed=0):
    """Depends on every entry of the observation, and so on the order and colour of the cards."""
    weights = np.random.default_rng(seed).normal(size=game.observation_size)

    def policy(observations, masks):
        hit = (1 + np.sin(observations.astype(np.float64) @ weights)) / 2
        return np.stack([1 - hit, hit], axis=1)

    return as_agent(policy)


def quirky_mixture(game):
    return agents.mixture(
        [quirky(game, 1), quirky(game, 2), agents.load("rule_of_thumb", game)], [0.5, 0.3, 0.2]
    )
