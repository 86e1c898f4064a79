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
TRAINED_ON = [{}, {"zombies": True}]
NEVER_SEEN = [{"revive": False}, {"fingers": 4}]

STEPS = 100
WARM_UP_STEPS = 5
BATCH_SIZE = 12
TRAINED_LAYERS = 8
LEARNING_RATE = 2e-4
ENTROPY_WEIGHT = 0.05


def decisions_that_matter(game):
    """Positions in which some move gives value away, and each move's regret."""
    env = chopsticks_v0.batch_env(5000, game=game, seed=0, random_start=True)
    observations = np.unique(env.reset().observation, axis=0)
    values = np.asarray(handzoo.action_values(observations, game))
    regrets = np.nan_to_num(np.nanmax(values, axis=1, keepdims=True) - values).astype(np.float32)
    matters = regrets.any(axis=1)
    return observations[matters], torch.from_numpy(regrets[matters])


def fine_tune(model, policies, steps):
    """Train the model's last layers, on each policy's game in turn."""
    model.requires_grad_(False)
    trained = model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    optimizer = torch.optim.AdamW(trained.parameters(), LEARNING_RATE)
    rng = np.random.default_rng(0)
    datasets = [decisions_that_matter(policy.game) for policy in policies]
    history = []
    for step in range(steps):
        turn = step % len(policies)
        observations, regrets = datasets[turn]
        rows = rng.choice(len(observations), BATCH_SIZE, replace=False)
        # An illegal action has −inf, which would make the entropy NaN.
        log_probabilities = policies[turn].log_probabilities(observations[rows]).clamp(min=-30)
        probabilities = log_probabilities.exp()
        regret = (probabilities * regrets[rows]).sum(1).mean()
        entropy = -(probabilities * log_probabilities).sum(1).mean()

        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
        optimizer.zero_grad()
        (regret - ENTROPY_WEIGHT * entropy).backward()
        torch.nn.utils.clip_grad_norm_(trained.parameters(), 1.0)
        optimizer.step()
        history.append(regret.item())
        print(f"step {step + 1}: regret {np.mean(history[-10:]):.3f}", file=sys.stderr)


def blunder_rate(agent, game):
    return handzoo.evaluate(agent, game, baselines=False).to_dict()["blunder_rate"]


if __name__ == "__main__":
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    policies = [
        handzoo.agents.from_transformers(model, tokenizer, "chopsticks", **flags)
        for flags in TRAINED_ON + NEVER_SEEN
    ]
    trained_on = policies[: len(TRAINED_ON)]
    rates_before = [blunder_rate(policy, policy.game) for policy in policies]
    fine_tune(model, trained_on, int(sys.argv[1]) if sys.argv[1:] else STEPS)

    print("| rules | trained on | `random` | before | after |\n| --- | --- | --- | --- | --- |")
    for policy, before in zip(policies, rates_before, strict=True):
        was_seen = "yes" if policy in trained_on else "no"
        at_random = blunder_rate("random", policy.game)
        after = blunder_rate(policy, policy.game)
        print(f"| {policy.game} | {was_seen} | {at_random:.3f} | {before:.3f} | {after:.3f} |")
