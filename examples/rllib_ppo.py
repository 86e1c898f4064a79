"""RLlib: one PPO policy plays both seats of Chopsticks in the PettingZoo env.

pip install -r examples/requirements/rllib.txt
python examples/rllib_ppo.py [SEED]
"""

import os
import sys
from unittest import mock

# Left alone, Ray listens on every network interface and reports its usage. It reads these on import.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On Linux too, this means loopback.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

import handzoo
from handzoo.envs import chopsticks_v0

seed = int(sys.argv[1]) if sys.argv[1:] else 0


class RandomStarts(PettingZooEnv):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options={"random_start": True})


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
    )


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        (width,) = self.observation_space["observation"].shape
        self.actor = network(width, self.action_space.n)
        self.critic = network(width, 1)

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


config = (
    PPOConfig()
    # RLlib's own check plays without masks, and here an illegal move raises.
    .environment("chopsticks", disable_env_checking=True)
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *args, **kwargs: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
    .training(
        train_batch_size_per_learner=1024,
        minibatch_size=256,
        num_epochs=4,
        lr=0.003,
        gamma=0.9,
        lambda_=0.8,
        entropy_coeff=0.1,
        use_kl_loss=False,
    )
    .debugging(seed=seed)
)

# Even with the dashboard off, Ray starts its process, which asks the clouds' metadata servers where it is.
with mock.patch("ray._private.node.Node.start_api_server"):
    ray.init(address="local", num_cpus=1, include_dashboard=False)

register_env("chopsticks", lambda _: RandomStarts(chopsticks_v0.raw_env()))
algorithm = config.build_algo()
for _ in range(12):
    algorithm.train()
actor = algorithm.get_module("shared").actor
algorithm.stop()
ray.shutdown()

card = handzoo.evaluate(handzoo.agents.from_torch(actor), "chopsticks", greedy=True)
print(card)
