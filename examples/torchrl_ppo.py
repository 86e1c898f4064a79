"""TorchRL: PPO learns Chopsticks by playing itself in the Gymnasium env.

pip install -r examples/requirements/torchrl.txt
python examples/torchrl_ppo.py [SEED]
"""

import sys

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import DTypeCastTransform, GymWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import handzoo

seed = int(sys.argv[1]) if sys.argv[1:] else 0
torch.manual_seed(seed)
game = handzoo.game("chopsticks")


def network(outputs):
    return MLP(game.observation_size, outputs, num_cells=[64, 64], activation_class=torch.nn.ReLU)


logits = network(game.num_actions)
actor = ProbabilisticActor(
    TensorDictModule(logits, in_keys=["observation"], out_keys=["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(network(1))

# The wrapper follows the network as it learns, so the opponent is always the latest self.
policy = handzoo.agents.from_torch(logits)
one_seat = gymnasium.make("handzoo/Chopsticks-v0", opponent=policy, random_start=True, illegal="raise")
env = GymWrapper(one_seat, categorical_action_encoding=True)
env = env.append_transform(DTypeCastTransform(torch.int8, torch.bool, in_keys=["action_mask"]))
env.set_seed(seed)

advantage = GAE(gamma=0.9, lmbda=0.8, value_network=critic)
ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.1, normalize_advantage=True)
optimizer = torch.optim.Adam(ppo.parameters(), lr=0.005)

collector = Collector(
    env, actor, frames_per_batch=512, total_frames=16 * 512, auto_register_policy_transforms=True
)
for rollout in collector:
    with torch.no_grad():
        advantage(rollout)
    for _ in range(10):
        losses = ppo(rollout)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()

card = handzoo.evaluate(policy, game, greedy=True)
print(card)
