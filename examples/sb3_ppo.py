"""Stable-Baselines3: MaskablePPO learns Chopsticks by playing itself in the batched VecEnv.

python examples/sb3_ppo.py [SEED]
"""

import sys

import torch
from sb3_contrib import MaskablePPO

import handzoo

seed = int(sys.argv[1]) if sys.argv[1:] else 0

# Random starts show the learner positions that good play would never reach. An illegal move would raise.
env = handzoo.vec_env("chopsticks", num_envs=512, random_start=True)
model = MaskablePPO(
    "MlpPolicy",
    env,
    n_steps=8,
    batch_size=1024,
    n_epochs=2,
    learning_rate=lambda remaining: 0.01 * remaining,
    gamma=0.9,
    gae_lambda=0.8,
    ent_coef=0.3,
    policy_kwargs={"activation_fn": torch.nn.ReLU},
    seed=seed,
    device="cpu",
)

# The wrapper follows the model as it learns, so the opponent is always the latest self.
policy = handzoo.agents.from_sb3(model)
env.opponent = policy
model.learn(150_000)

card = handzoo.evaluate(policy, "chopsticks", greedy=True)
print(card)
