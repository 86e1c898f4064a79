"""Scoring beside an earlier release, on one core.

    git worktree add ../release bce57c7
    python benchmarks/beside_release.py ../release [cold] [exact] [bounds]

Each measurement is a fresh process, and the two versions take turns. Times are processor time. The agent is a
`NetworkPolicy` with two hidden layers of 64 and seeded random weights, scored by `evaluate`.

- cold: the whole command `handzoo evaluate rule_of_thumb hit_me --max-hits 1`, on an empty cache.
- exact: two hits, once the game is solved and compiled.
- bounds: the published round at the default effort, once compiled.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SCORE = """
import itertools, sys, time
import numpy as np
import handzoo
from handzoo.agents.trained import Network, NetworkPolicy

def policy(game):
    rng, sizes = np.random.default_rng(0), (game.observation_size, 64, 64, 2)
    weights = tuple(rng.normal(0, 0.1, shape).astype(np.float32) for shape in itertools.pairwise(sizes))
    return NetworkPolicy(Network(weights, tuple(np.zeros(size, np.float32) for size in sizes[1:])))

game = handzoo.game("hit_me", max_hits=int(sys.argv[1]))
small = game if game.max_hits == 5 else handzoo.game("hit_me", max_hits=1)
handzoo.solve(game), handzoo.evaluate(policy(small), small, effort=0.002, baselines=False)
began = time.process_time()
gap = handzoo.evaluate(policy(game), game, baselines=False).to_dict()["exploitability"]
print(f"{time.process_time() - began:.1f} s, {gap['lower']:.5f} to {gap['upper']:.5f}")
"""


def run(root, *arguments, **variables):
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    variables = os.environ | threads | {"PYTHONPATH": str(root)} | variables
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=root, env=variables, check=True, capture_output=True, text=True).stdout


def cold(root):
    with tempfile.TemporaryDirectory() as empty:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run(root, "-m", "handzoo", "evaluate", "rule_of_thumb", "hit_me", "--max-hits=1", HANDZOO_CACHE=empty)
        return f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.1f} s"


def exact(root):
    return run(root, "-c", SCORE, "2").strip()


def bounds(root):
    return run(root, "-c", SCORE, "5").strip()


if __name__ == "__main__":
    roots = (Path(sys.argv[1]).resolve(), Path(__file__).resolve().parents[1])
    print("| | the release | this version |\n| --- | --- | --- |")
    for part in (cold, exact, bounds):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"| {part.__name__} | {' | '.join(map(part, roots))} |", flush=True)
