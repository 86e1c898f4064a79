"""Stable-Baselines3: RecurrentPPO learns Hit Me, and is scored as an actor that carries its LSTM's state.

python examples/sb3_recurrent.py [SEED]
"""

import sys

from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecNormalize

import handzoo

seed = int(sys.argv[1]) if sys.argv[1:] else 0

# RecurrentPPO knows no action masks, and Hit Me needs none: both moves are always legal.
game = handzoo.game("hit_me", max_rank=3, max_hits=2)
env = VecNormalize(handzoo.vec_env(game, num_envs=256, opponent="lookahead"), norm_reward=False)
model = RecurrentPPO(
    "MlpLstmPolicy",
    env,
    n_steps=8,
    batch_size=1024,
    n_epochs=2,
    learning_rate=lambda remaining: 0.01 * remaining,
    policy_kwargs={"lstm_hidden_size": 32, "net_arch": [32], "enable_critic_lstm": False},
    seed=seed,
    device="cpu",
)
model.learn(100_000)

# The actor sees through the normaliser, and each seat of each game gets a memory of its own.
actor = handzoo.agents.from_sb3(model)
card = handzoo.evaluate(actor, game)
print(card)
