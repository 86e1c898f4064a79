"""Run by TorchRL's own Python: masked rollouts go on to the end after a seat is knocked out."""

import torch
from torchrl.envs import PettingZooWrapper

from handzoo.envs import chopsticks_v0, hit_me_v0


def rollout(env):
    wrapped = PettingZooWrapper(env, use_mask=True, categorical_actions=True, seed=0)
    steps = wrapped.rollout(200)["next"]
    assert steps["terminated"][-1].all()
    groups = [steps[group, "reward"].flatten(1) for group in wrapped.group_map]
    return torch.cat(groups, dim=1)


torch.manual_seed(0)
for make in (chopsticks_v0.env, chopsticks_v0.parallel_env):
    rewards = rollout(make(players=3, splits=False, illegal="raise"))
    assert rewards.any(dim=1).sum() == 2, "each of the two knock-outs pays"
    assert sorted(rewards.sum(dim=0).tolist()) == [-0.5, -0.5, 1]

for make in (hit_me_v0.env, hit_me_v0.parallel_env):
    assert rollout(make(players=3, mode="match", illegal="raise")).sum().abs() < 1e-6
