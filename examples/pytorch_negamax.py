"""Plain PyTorch: one Q-network learns both seats of Chopsticks from the batched env.

python examples/pytorch_negamax.py [SEED]
"""

import sys

import torch
from torch import nn

import handzoo
from handzoo.envs import chopsticks_v0

DISCOUNT = 0.9

seed = int(sys.argv[1]) if sys.argv[1:] else 0
torch.manual_seed(seed)

batch = chopsticks_v0.batch_env(num_envs=512, seed=seed, random_start=True)
network = nn.Sequential(
    nn.Linear(batch.game.observation_size, 128),
    nn.ReLU(),
    nn.Linear(128, 128),
    nn.ReLU(),
    nn.Linear(128, batch.game.num_actions),
)
optimizer = torch.optim.Adam(network.parameters(), lr=0.003)

before = batch.reset()
for _ in range(600):
    # Q-learning can learn from any play, so every move is a random legal one.
    moves = torch.multinomial(torch.tensor(before.action_mask).float(), 1)
    after = batch.step(moves[:, 0].numpy())

    with torch.no_grad():
        replies = network(torch.tensor(after.observation))
        is_illegal = torch.tensor(after.action_mask == 0)
        best_reply = replies.masked_fill(is_illegal, -torch.inf).amax(dim=1)
    reward = torch.tensor(after.rewards[range(batch.num_envs), before.player])
    # The next observation is the opponent's, so its value counts against the mover.
    target = torch.where(torch.tensor(after.terminated), reward, -DISCOUNT * best_reply)

    q_values = network(torch.tensor(before.observation))
    errors = q_values.gather(1, moves)[:, 0] - target
    # After a truncation the observation is of a new game. Such steps are rare, so they are left out.
    loss = errors[torch.tensor(~after.truncated)].square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    before = after

card = handzoo.evaluate(handzoo.agents.from_torch(network), batch.game, greedy=True)
print(card)
