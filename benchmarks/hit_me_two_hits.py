"""The 40-card round with two hits: solving it on one core and on two, and scoring a network on it.

    python benchmarks/hit_me_two_hits.py

Each solve is the whole game, to exploitability 1e-4, with no stored solution, in wall-clock time. The peak is
the process's resident memory so far. The network has two hidden layers of 64 and random weights, and runs
on one thread. Compilation is left out, by doing the same work on one hit first.
"""

import itertools
import os
import resource
import sys
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import handzoo
from handzoo.core.mlp import Network
from handzoo.envs.base.agent import as_agent
from handzoo.solvers.hit_me.exact.best_response import exploitability
from handzoo.solvers.hit_me.exact.equilibrium import find_equilibrium
from handzoo.solvers.hit_me.exact.policy import SolvedPolicy

GAME, WARM_UP = (handzoo.game("hit_me", max_hits=hits) for hits in (2, 1))
TARGET = 1e-4


class Timed:
    def __init__(self, policy):
        self.policy = policy
        self.seconds = 0.0

    def __call__(self, observations, masks):
        start = time.perf_counter()
        answer = self.policy(observations, masks)
        self.seconds += time.perf_counter() - start
        return answer


def network_policy():
    rng = np.random.default_rng(0)
    sizes = (GAME.observation_size, 64, 64, 2)
    weights = tuple(rng.normal(0, 0.1, shape).astype(np.float32) for shape in itertools.pairwise(sizes))
    network = Network(weights, tuple(np.zeros(size, np.float32) for size in sizes[1:]))

    def policy(observations, masks):
        odds = np.exp(network(observations))
        return odds / (odds[:, :1] + odds[:, 1:])

    return policy


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main():
    exploitability(SolvedPolicy(WARM_UP, find_equilibrium(WARM_UP, TARGET).table), WARM_UP)
    print("| cores | seconds | speed | exploitability | peak MiB |\n| --- | --- | --- | --- | --- |")
    times = []
    for cores in (1, 2):
        start = time.perf_counter()
        found = find_equilibrium(GAME, TARGET, cores)
        times.append(time.perf_counter() - start)
        gap = found.best_values.mean()
        print(f"| {cores} | {times[-1]:.1f} | {times[0] / times[-1]:.2f} | {gap:.1e} | {peak_mib():.0f} |")

    print(
        "\n| exact exploitability of | seconds | of which in the policy | result |\n| --- | --- | --- | --- |"
    )
    for name, policy in (("that solution", SolvedPolicy(GAME, found.table)), ("a network", network_policy())):
        timed = Timed(policy)
        start = time.perf_counter()
        gap = exploitability(as_agent(timed), GAME)
        print(f"| {name} | {time.perf_counter() - start:.1f} | {timed.seconds:.1f} | {gap:.6f} |")


if __name__ == "__main__":
    main()
