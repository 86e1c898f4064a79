"""How tight and how trustworthy the exploitability bounds are, and how fast the reference plays.

Name the parts to run, or none for all:

- coverage: many seeds of the whole procedure, fit included, on a size with an exact answer. The model starts
  from the shipped one, and then from a small random network, to show what a poor model does.
- two_hits: the exact two-hit solution and rule_of_thumb as black boxes, beside their exact figures.
- published: rule_of_thumb in the published round at the default effort, with the time that it takes.
- speed: the reference's decisions a second, in batches of 4,096 from its own play.
"""

import itertools
import sys
import time

import numpy as np

import handzoo
from handzoo.core.mlp import Network
from handzoo.envs import hit_me_v0
from handzoo.envs.base.policy import sample_actions
from handzoo.solvers.hit_me.bounded.bounds import bound_exploitability
from handzoo.solvers.hit_me.bounded.features import TOTALS, WIDTH
from handzoo.solvers.hit_me.exact.best_response import exploitability

SEEDS = 100


def coverage():
    game, rng = handzoo.game("hit_me", max_rank=3, max_hits=2), np.random.default_rng(0)
    shapes = list(itertools.pairwise((WIDTH, 24, 2 * TOTALS)))
    poor = Network(
        tuple(rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes),
        tuple(np.zeros(shape[1], np.float32) for shape in shapes),
    )
    starts = {"shipped": None, "random": poor}
    weights = rng.normal(size=game.observation_size)

    def by_order_and_colour(observations, masks):
        hit = (1 + np.sin(observations @ weights)) / 2
        return np.stack([1 - hit, hit], axis=1)

    policies = {name: handzoo.agents.load(name, game) for name in ("random", "rule_of_thumb", "solved")}
    policies["by order and colour"] = by_order_and_colour
    print(f"| model | policy on {game} | exact | enclosed | mean lower | mean upper |\n|{' --- |' * 6}")
    for (model, start), (name, policy) in itertools.product(starts.items(), policies.items()):
        exact = exploitability(policy, game)
        found = [
            bound_exploitability(game, policy, effort=0.02, seed=seed, start=start) for seed in range(SEEDS)
        ]
        lower, upper = np.array([(bounds.lower, bounds.upper) for bounds in found]).T
        enclosed = np.sum((lower <= exact) & (exact <= upper))
        print(f"| {model} | {name} | {exact:.4f} | {enclosed} | {lower.mean():.4f} | {upper.mean():.4f} |")


def report(name, game, effort):
    policy, began = handzoo.agents.load(name, game), time.perf_counter()
    bounds = bound_exploitability(game, policy, effort=effort)
    seconds = time.perf_counter() - began
    print(f"{name} on {game}, effort {effort}: {bounds.lower:.5f} to {bounds.upper:.5f} in {seconds:.0f} s")


def two_hits():
    game = handzoo.game("hit_me", max_hits=2)
    print(f"The solution's exact exploitability is {handzoo.solve(game).exploitability:.6f}.")
    report("solved", game, effort=3)
    report("rule_of_thumb", game, effort=0.3)


def published():
    report("rule_of_thumb", handzoo.game("hit_me"), effort=1)


def speed():
    solved, batch = handzoo.agents.load("solved", "hit_me"), hit_me_v0.batch_env(4096, seed=0)
    step, rng, seconds = batch.reset(), np.random.default_rng(0), []
    for _ in range(60):
        began = time.perf_counter()
        probabilities = solved(step.observation, step.action_mask)
        seconds.append(time.perf_counter() - began)
        step = batch.step(sample_actions(probabilities, rng))
    print(f"The reference makes {4096 / np.median(seconds):,.0f} decisions a second.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, two_hits, published, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
