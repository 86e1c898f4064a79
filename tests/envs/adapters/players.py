"""Small policies whose every move a test can predict."""

import numpy as np

from handzoo.envs.base.policy import sample_actions


def first_legal(observations, masks):
    """Taps in Chopsticks, and holds in Hit Me."""
    return np.eye(masks.shape[1])[masks.argmax(axis=1)]


def last_legal(observations, masks):
    """Splits in Chopsticks where it can, and hits in Hit Me."""
    return first_legal(observations, masks[:, ::-1])[:, ::-1]


def random_actions(masks, rng):
    return sample_actions(masks.astype(float), rng)
