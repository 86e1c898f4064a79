"""Fine-tune a small language model on Chopsticks, with each move's regret as its reward. Needs [text].

The model gives every legal move a probability, so the policy gradient is a sum over the moves.

    python examples/finetune_llm.py [STEPS]
"""

import sys

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import handzoo
from handzoo.envs import chopsticks_v0

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRAINED_ON, NEVER_SEEN = [{}, {"zombies": True}], [{"revive": False}, {"fingers": 4}]
STEPS, POSITIONS, TRAINED_LAYERS, RATE, ENTROPY = 100, 12, 8, 2e-4, 0.05


def decisions_that_matter(game):
    """Positions in which some move gives value away, and each move's regret."""
    observations = np.unique(
        chopsticks_v0.batch_env(5000, game=game, seed=0, random_start=True).reset().observation, axis=0
    )
    values = handzoo.action_values(observations, game)
    regrets = np.nan_to_num(np.nanmax(values, axis=1, keepdims=True) - values).astype(np.float32)
    return observations[regrets.any(axis=1)], torch.from_numpy(regrets[regrets.any(axis=1)])


def fine_tune(model, policies, steps):
    learnt = model.requires_grad_(False).model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    optimizer, rng = torch.optim.AdamW(learnt.parameters(), RATE), np.random.default_rng(0)
    lessons, losses = [decisions_that_matter(policy.game) for policy in policies], []
    for step in range(steps):
        policy, (observations, regrets) = policies[step % len(policies)], lessons[step % len(policies)]
        rows = rng.choice(len(observations), POSITIONS, replace=False)
        logs = policy.log_probabilities(observations[rows]).clamp(min=-30)
        optimizer.param_groups[0]["lr"] = RATE * min((step + 1) / 5, 1 - step / steps)
        optimizer.zero_grad()
        (logs.exp() * (regrets[rows] + ENTROPY * logs)).sum(1).mean().backward()
        torch.nn.utils.clip_grad_norm_(learnt.parameters(), 1.0)
        optimizer.step()
        losses.append((logs.exp() * regrets[rows]).sum(1).mean().item())
        print(f"step {step + 1}: regret {np.mean(losses[-10:]):.3f}", file=sys.stderr)


def blunder_rate(agent, game):
    return handzoo.evaluate(agent, game, baselines=False).to_dict()["blunder_rate"]


if __name__ == "__main__":
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(NAME, dtype="float32"),
        AutoTokenizer.from_pretrained(NAME),
    )
    policies = [
        handzoo.agents.from_transformers(model, tokenizer, "chopsticks", **flags)
        for flags in TRAINED_ON + NEVER_SEEN
    ]
    before = [blunder_rate(policy, policy.game) for policy in policies]
    fine_tune(model, policies[: len(TRAINED_ON)], int(sys.argv[1]) if sys.argv[1:] else STEPS)
    print("| rules | trained on | `random` | before | after |\n| --- | --- | --- | --- | --- |")
    for number, policy in enumerate(policies):
        rates = blunder_rate("random", policy.game), before[number], blunder_rate(policy, policy.game)
        print(
            f"| {policy.game} | {'yes' if number < len(TRAINED_ON) else 'no'} |",
            " | ".join(f"{x:.3f}" for x in rates),
            "|",
        )
