"""Our Hit Me solver and best response beside OpenSpiel's C++, on one core each.

    python benchmarks/hit_me_openspiel.py

The game has max_rank 3 and one hit. OpenSpiel gets it as a tree through `load_efg_game`, so no Python runs
in its loops. Its time is that of CFR+ iterations alone; loading the tree and checking it are free. Checks are
slow, so they come after each fifth more of iterations, and it is charged only up to the last one that is
still short of 1e-4. Our time is a whole solve with no stored solution: growing the tree, iterating, checking
and packing the result. Compilation is left out. The best responses are against uniform play, and ours
includes writing the observations and asking the policy. Times are processor time; for short runs, a median.
"""

import statistics
import time
from collections.abc import Callable

import pyspiel
from open_spiel.python.algorithms.gambit import export_gambit

import handzoo
from handzoo.envs.openspiel import load_game
from handzoo.solvers.hit_me.exact.best_response import exploitability
from handzoo.solvers.hit_me.exact.equilibrium import find_equilibrium

GAME = handzoo.game("hit_me", max_rank=3, max_hits=1)
TARGET = 1e-4


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


def cfr_plus(tree: pyspiel.Game) -> tuple[float, int, float]:
    """Seconds, iterations and exploitability at the last check that is short of the target."""
    solver = pyspiel.CFRPlusSolver(tree)
    spent = 0.0
    iterations = 0
    last_short = (0.0, 0, 1.0)
    while (gap := pyspiel.exploitability(tree, solver.average_policy())) > TARGET:
        last_short = spent, iterations, gap
        for _ in range(5 + iterations // 5):
            spent += seconds(solver.evaluate_and_update_policy)
            iterations += 1
    return last_short


def main() -> None:
    tree = pyspiel.load_efg_game(export_gambit(load_game(GAME)))
    theirs, iterations, their_gap = cfr_plus(tree)
    ours = median_seconds(lambda: find_equilibrium(GAME, TARGET, cores=1), 200)
    found = find_equilibrium(GAME, TARGET, cores=1)
    print("| to exploitability 1e-4 | seconds | iterations | exploitability | speed |")
    print("| --- | --- | --- | --- | --- |")
    print(f"| OpenSpiel's C++ CFR+ | {theirs:.2f} | {iterations} | {their_gap:.1e} | 1 |")
    gap = found.best_values.mean()
    print(f"| handzoo | {ours:.5f} | {found.iterations:.0f} | {gap:.1e} | {theirs / ours:,.0f} |")

    uniform = pyspiel.UniformRandomPolicy(tree)
    random = handzoo.agents.load("random", GAME)
    theirs = median_seconds(lambda: pyspiel.exploitability(tree, uniform), 5)
    ours = median_seconds(lambda: exploitability(random, GAME), 200)
    print("\n| exact exploitability of `random` | seconds | result | speed |")
    print("| --- | --- | --- | --- |")
    print(
        f"| OpenSpiel's C++ best response | {theirs:.3f} | {pyspiel.exploitability(tree, uniform):.9f} | 1 |"
    )
    print(f"| handzoo | {ours:.5f} | {exploitability(random, GAME):.9f} | {theirs / ours:,.0f} |")


if __name__ == "__main__":
    main()
