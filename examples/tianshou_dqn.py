"""Tianshou: DQN learns Chopsticks against the `lookahead` agent, in the Gymnasium env.

pip install -r examples/requirements/tianshou.txt
python examples/tianshou_dqn.py [SEED]
"""

import sys

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformObservation
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import handzoo

seed = int(sys.argv[1]) if sys.argv[1:] else 0
np.random.seed(seed)
torch.manual_seed(seed)
game = handzoo.game("chopsticks")


def renamed(seen):
    """The keys under which Tianshou looks for an observation and its mask."""
    return {"obs": seen["observation"], "mask": seen["action_mask"]}


def make_env():
    # One seat's episode includes the opponent's replies, so a loss dealt by a reply reaches the learner.
    env = gymnasium.make("handzoo/Chopsticks-v0", opponent="lookahead", random_start=True, illegal="raise")
    return TransformObservation(env, renamed, gymnasium.spaces.Dict(renamed(env.observation_space)))


network = Net(state_shape=game.observation_size, action_shape=game.num_actions, hidden_sizes=[64, 64])
policy = DiscreteQLearningPolicy(model=network, action_space=game.action_space, eps_training=0.5)
algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=0.003), gamma=0.9, target_update_freq=25)

envs = DummyVectorEnv([make_env] * 16)
envs.seed(seed)
buffer = VectorReplayBuffer(10_000, len(envs))
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, buffer, exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=6400,
        collection_step_num_env_steps=64,
        update_step_num_gradient_steps_per_sample=0.1,
        batch_size=128,
        verbose=False,
        show_progress=False,
    )
)

# Tianshou's Net also returns a hidden state; the model inside it gives the Q-values alone.
card = handzoo.evaluate(handzoo.agents.from_torch(network.model), game, greedy=True)
print(card)
