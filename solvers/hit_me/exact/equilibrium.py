"""Solving a whole episode by backward induction: CFR for each standing's round, on all cores."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from handzoo.core.progress import progress
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.exact.cfr import Solved, Stopping, solve_forest
from handzoo.solvers.hit_me.exact.forest import grow
from handzoo.solvers.hit_me.exact.payoffs import payoffs_of
from handzoo.solvers.hit_me.exact.showdown import terminal_payoffs
from handzoo.solvers.hit_me.exact.table import Links, StrategyTable, is_mirrored, linked_table, links_of
from handzoo.solvers.hit_me.public import standings, tree

NODES_IN_A_TASK = 2_000
BYTES_PER_CELL = 64
WORKING_BYTES = 1_200_000_000  # For all cores together.
MOST_ITERATIONS = 20_000
# With three seats or more nothing says that CFR converges, so it is given a fixed amount of work.
MULTIPLAYER_WORK = 20_000_000_000
FEWEST_MULTIPLAYER_ITERATIONS = 60
MOST_MULTIPLAYER_ITERATIONS = 2_000


class Equilibrium(NamedTuple):
    table: StrategyTable
    values: Array  # By seat.
    best_values: Array  # By seat, for a best response in the first round alone.
    iterations: float  # The mean over the subgames solved.


class _Round(NamedTuple):
    strategy: Array
    links: list[Links]
    values: Array
    best_values: Array
    iterations: float


def find_equilibrium(game: HitMe, target: float, cores: int | None = None) -> Equilibrium:
    """Solve a game by CFR, with no use of the cache.

    Args:
        game: One that `size.can_solve` allows, with two players or more.
        target: With two players, the most that the strategy is exploitable by over the whole episode.
        cores: How many threads to use. By default, as many as the cores and the memory allow.

    Returns:
        The strategy, with each seat's value.

    Example:
        >>> found = find_equilibrium(handzoo.game("hit_me", max_rank=2, max_hits=1), 1e-6)
        >>> round(float(found.values[0]), 4)
        -0.0312
    """
    rules = game.rules
    keys = standings.all_keys(rules)
    stopping = Stopping(target / game.rounds, _most_iterations(game))
    values = np.zeros((len(keys), game.players))
    table_of = np.zeros(len(keys), np.int64)
    strategies: list[Array] = []
    iterations = []
    place_by_payoffs: dict[bytes, int] = {}  # Standings with the same lead share a strategy.
    with progress(f"Solving {game}", len(keys) - 1) as bar:

        def report(rounds_done: int, share: float, gap: float) -> None:
            bar.update(rounds_done + share, f"exploitability {gap:.1e} in the deals solved so far")

        for place in range(1, len(keys)):
            payoffs = payoffs_of(rules, standings.outcomes_at(rules, keys[place]), values)
            same = place_by_payoffs.setdefault(payoffs.tobytes(), place)
            is_first_round = place == len(keys) - 1  # It is solved in any case, for its figures.
            if same != place and not is_first_round:
                table_of[place] = table_of[same]
                values[place] = values[same]
                continue
            on_progress = functools.partial(report, place - 1)
            solved = _solve_round(game, payoffs, stopping, cores or _cores_for(game), on_progress)
            table_of[place] = len(strategies)
            values[place] = solved.values
            strategies.append(solved.strategy)
            iterations.append(solved.iterations)

    # A lone strategy may be hundreds of megabytes, which stacking would copy.
    stacked = strategies[0][None] if len(strategies) == 1 else np.stack(strategies)
    table = linked_table(rules, stacked, keys, table_of, openings=_solved_openings(rules), links=solved.links)
    return Equilibrium(table, solved.values, solved.best_values, sum(iterations) / len(iterations))


def _solved_openings(rules: Rules) -> Array:
    openings = tree.openings(rules).cards
    return openings[: len(openings) // 2] if is_mirrored(rules) else openings


def _cores_for(game: HitMe) -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(available, WORKING_BYTES // (BYTES_PER_CELL * counting.subgame_cells(game))))


def _most_iterations(game: HitMe) -> int:
    if game.players == 2:
        return MOST_ITERATIONS
    affordable = MULTIPLAYER_WORK // counting.traversal_work(game)
    return min(FEWEST_MULTIPLAYER_ITERATIONS + affordable, MOST_MULTIPLAYER_ITERATIONS)


def _solve_round(
    game: HitMe, payoffs: Array, stopping: Stopping, cores: int, on_progress: Callable[[float, float], None]
) -> _Round:
    """`on_progress` is told the share of the subgames that are solved, and their exploitability."""
    rules = game.rules
    terminal = terminal_payoffs(rules, payoffs)
    openings = _solved_openings(rules)
    mirror_images = 2 if is_mirrored(rules) else 1
    most_nodes = counting.histories(game, 0)
    step = max(1, NODES_IN_A_TASK // most_nodes)
    tasks = [openings[start : start + step] for start in range(0, len(openings), step)]

    def solve_task(own_openings: Array) -> tuple[Solved, Links]:
        forest = grow(rules, own_openings, most_nodes)
        return solve_forest(rules, terminal, forest, stopping), links_of(rules, forest)

    nodes = counting.histories(game, game.players) // mirror_images
    strategy = np.empty((nodes, 2 * game.max_rank + 1), np.uint16)
    values = np.zeros(game.players)
    best_values = np.zeros(game.players)
    links = []
    filled = 0
    iterations = 0
    pool = ThreadPoolExecutor(cores)
    try:
        for part, part_links in (pool.map if len(tasks) > 1 else map)(solve_task, tasks):
            strategy[filled : filled + len(part.strategy)] = part.strategy
            filled += len(part.strategy)
            values += mirror_images * part.values.sum(axis=0)
            best_values += mirror_images * part.best_values.sum(axis=0)
            iterations += part.iterations.sum()
            links.append(part_links)
            share = len(links) / len(tasks)
            on_progress(share, (best_values - values).sum() / game.players / share)
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for the rest.
    return _Round(strategy, links, values, best_values, iterations / len(openings))
