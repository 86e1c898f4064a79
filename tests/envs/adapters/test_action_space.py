"""The PettingZoo envs' action space samples faster than Gymnasium's, and must otherwise be the same."""

import numpy as np
import pytest
from gymnasium import spaces

from handzoo.envs import chopsticks_v0


@pytest.fixture
def space():
    space = chopsticks_v0.env().action_space("player_0")
    space.seed(0)
    return space


def test_a_masked_sample_is_uniform_over_the_legal_actions(space):
    mask = np.array([1, 0, 0, 1, 0, 0, 0, 0, 1], np.int8)
    samples = [space.sample(mask) for _ in range(6000)]
    assert np.bincount(samples) / 6000 == pytest.approx(mask / 3, abs=0.02)
    assert mask[samples].all() and type(samples[0]) is np.int64
    space.seed(0)
    assert [space.sample(mask) for _ in range(50)] == samples[:50]


def test_all_else_is_left_to_gymnasium(space):
    assert space == spaces.Discrete(9) and spaces.Discrete(9) == space
    assert space.sample(np.zeros(9, np.int8)) == 0
    assert space.sample(probability=np.eye(9)[4]) == 4
    for wrong in (np.ones(8, np.int8), np.ones(9), np.full(9, 2, np.int8), np.full(9, -1, np.int8)):
        with pytest.raises(AssertionError):
            space.sample(wrong)
