"""Run by Tianshou's own Python: its wrapper sees the whole game, and every seat's reward."""

import numpy as np
from tianshou.env import PettingZooEnv

from handzoo.envs import chopsticks_v0

env, rng = PettingZooEnv(chopsticks_v0.raw_env(players=3, splits=False)), np.random.default_rng(0)
for _ in range(20):
    (seen, _), returns, terminated = env.reset(), np.zeros(3), False
    while not terminated:
        seen, rewards, terminated, _, _ = env.step(rng.choice(np.flatnonzero(seen["mask"])))
        returns += rewards
    assert sorted(returns) == [-0.5, -0.5, 1]
