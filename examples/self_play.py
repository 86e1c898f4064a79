"""From your own learner to a verdict: self-play PPO for Hit Me, in plain torch. In this file's folder, run:

handzoo sweep v1_hit_me_one_hit --set budget=2_000_000 --learner self_play:learn --seeds 5 --out runs/mine
handzoo compare runs/mine published:mmd
"""

import torch
from torch import nn
from torch.distributions import Categorical

from handzoo.envs import hit_me_v0

ENVS = 1000
STEPS = 4  # Moves in each game between updates.


def learn(game, settings, seed, run):
    torch.manual_seed(seed)
    batch = hit_me_v0.batch_env(ENVS, game=game, seed=seed)
    trunk = nn.Sequential(nn.Linear(game.observation_size, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU())
    actor = nn.Sequential(trunk, nn.Linear(32, game.num_actions))  # One policy plays every seat.
    critic = nn.Sequential(trunk, nn.Linear(32, 1), nn.Flatten(0))
    optimizer = torch.optim.Adam(nn.ModuleList([actor, critic]).parameters())

    def policy(turn):
        return Categorical(logits=actor(turn["observation"]).masked_fill(turn["mask"] == 0, -1e9))

    updates = settings["budget"] // (ENVS * STEPS)
    step = batch.reset()
    turns = []
    for update in range(1, updates + 1):
        for _ in range(STEPS):
            turn = {"observation": torch.tensor(step.observation), "mask": torch.tensor(step.action_mask)}
            turn["seat"] = torch.tensor(step.player)
            with torch.no_grad():
                choices = policy(turn)
            turn["action"] = choices.sample()
            turn["log_probability"] = choices.log_prob(turn["action"])
            step = batch.step(turn["action"].numpy())
            turn["rewards"] = torch.tensor(step.rewards)  # For every seat, whoever moved.
            turn["is_last"] = torch.tensor(step.terminated | step.truncated)
            turn["is_waiting"] = torch.ones(ENVS, dtype=torch.bool)
            turns.append(turn)
        ready = credit(turns)
        turns = [turn for turn in turns if turn["is_waiting"].any()]

        choices = policy(ready)
        errors = ready["return"] - critic(ready["observation"])
        advantages = errors.detach()
        ratios = (choices.log_prob(ready["action"]) - ready["log_probability"]).exp()
        gains = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages)
        # The entropy bonus keeps self-play from cycling between pure strategies.
        loss = -gains.mean() - 0.02 * choices.entropy().mean() + 0.5 * errors.square().mean()
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - update / updates)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        is_point = update * settings["points"] % updates < settings["points"]
        run.log(update * ENVS * STEPS, actor if is_point else None, loss=loss.item())
    return actor


def credit(turns):
    """The decisions whose episodes have now ended, each with all that its own seat was paid from then on."""
    to_come = torch.zeros_like(turns[0]["rewards"])  # (games, seats)
    has_ended = torch.zeros(ENVS, dtype=torch.bool)
    ready = []
    for turn in reversed(turns):
        # A game restarts in the step that ends it, so later rewards belong to another episode.
        to_come[turn["is_last"]] = 0
        has_ended |= turn["is_last"]
        # A seat is often paid on another seat's move, so every seat has its own sum.
        to_come += turn["rewards"]
        turn["return"] = to_come[torch.arange(ENVS), turn["seat"]]
        # The rest wait for a later update. To drop them would bias the data against long episodes.
        is_ready = turn["is_waiting"] & has_ended
        turn["is_waiting"] &= ~has_ended
        ready.append({key: column[is_ready] for key, column in turn.items()})
    return {key: torch.cat([part[key] for part in ready]) for key in ready[0]}
