"""Solving a whole episode: a round for each standing, with that standing's payoffs, on all cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from handzoo.core.progress import progress
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import SIGNED_TOTAL, Rules
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.exact import standings
from handzoo.solvers.hit_me.exact.cfr import Solved, solve_forest
from handzoo.solvers.hit_me.exact.showdown import terminal_payoffs
from handzoo.solvers.hit_me.exact.tree import ROOT, Array, Forest, all_openings, grow

NODES_IN_A_TASK = 2_000
BYTES_PER_CELL, WORKING_BYTES = 64, 1_200_000_000
MOST_ITERATIONS = 20_000
# With three seats or more nothing says that regret matching converges, so it is given this much work.
CROWDED_WORK = 20_000_000_000


class StrategyTable(NamedTuple):
    """A strategy for every standing, with the links that lead from the cards on the table to its rows."""

    strategies: Array  # (tables, nodes, 2 * max_rank + 1)
    keys: Array  # Of the standings, in ascending order.
    table_of: Array  # By standing.
    roots: Array  # By the opening's lanes as digits; -1 for none.
    fork_of: Array  # By node; -1 where every move ends the round.
    movers: Array  # By fork.
    children: Array  # (forks, 2 * max_rank + 1), by the lane of the card drawn, or the middle one for a hold.


class Equilibrium(NamedTuple):
    table: StrategyTable
    values: Array  # By seat.
    best_values: Array  # By seat, for a best response in the first round alone.
    iterations: float  # The mean over the subgames solved.


class _Round(NamedTuple):
    strategy: Array
    links: list[tuple[Array, ...]]
    values: Array
    best_values: Array
    iterations: float


def is_mirrored(rules: Rules) -> bool:
    """Whether swapping the colours changes nothing, so that only openings that start red are solved."""
    return rules.mode != SIGNED_TOTAL


def solved_openings(rules: Rules) -> Array:
    openings = all_openings(rules)
    return openings[: len(openings) // 2] if is_mirrored(rules) else openings


def cores_for(game: HitMe) -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(available, WORKING_BYTES // (BYTES_PER_CELL * counting.subgame_cells(game))))


def find_equilibrium(game: HitMe, target: float, cores: int | None = None) -> Equilibrium:
    """For two players, a strategy that is exploitable by at most `target` over the whole episode."""
    rules, keys = game.rules, standings.all_keys(game.rules)
    values, table_of = np.zeros((len(keys), game.players)), np.zeros(len(keys), np.int64)
    strategies: list[Array] = []
    known: dict[bytes, tuple[int, Array]] = {}
    iterations = []
    with progress(f"Solving {game}", len(keys) - 1) as bar:
        for place in range(1, len(keys)):
            payoffs = standings.payoffs_of(rules, standings.outcomes_at(rules, keys[place]), values)
            # Standings with the same lead share a strategy. The first round is solved for its figures.
            if (name := payoffs.tobytes()) not in known or place == len(keys) - 1:

                def report(share: float, gap: float, done: int = place - 1) -> None:
                    bar.update(done + share, f"exploitability {gap:.1e} in the deals solved so far")

                solved = _solve_round(game, payoffs, target / game.rounds, cores or cores_for(game), report)
                known[name] = len(strategies), solved.values
                strategies.append(solved.strategy)
                iterations.append(solved.iterations)
            table_of[place], values[place] = known[name]
    tables = strategies[0][None] if len(strategies) == 1 else np.stack(strategies)
    table = StrategyTable(tables, keys, table_of, *join_links(rules, solved.links, solved_openings(rules)))
    return Equilibrium(table, solved.values, solved.best_values, sum(iterations) / len(iterations))


def _solve_round(
    game: HitMe, payoffs: Array, target: float, cores: int, report: Callable[[float, float], None]
) -> _Round:
    rules, openings, most_nodes = game.rules, solved_openings(game.rules), counting.histories(game, 0)
    terminal, copies = terminal_payoffs(rules, payoffs), 2 if is_mirrored(rules) else 1
    patience = (
        MOST_ITERATIONS
        if game.players == 2
        else min(2_000, 60 + CROWDED_WORK // counting.traversal_work(game))
    )
    step = max(1, NODES_IN_A_TASK // most_nodes)

    def solve_part(start: int) -> tuple[Solved, tuple[Array, ...]]:
        forest = grow(rules, openings[start : start + step], most_nodes)
        return solve_forest(rules, terminal, forest, target, patience), links_of(rules, forest)

    strategy = np.empty((counting.histories(game, game.players) // copies, 2 * game.max_rank + 1), np.uint16)
    values, best_values, links = np.zeros(game.players), np.zeros(game.players), []
    starts, filled, iterations = range(0, len(openings), step), 0, 0
    pool = ThreadPoolExecutor(cores)
    try:
        for part, part_links in (pool.map if len(starts) > 1 else map)(solve_part, starts):
            strategy[filled : (filled := filled + len(part.strategy))] = part.strategy
            values += copies * part.values.sum(axis=0)
            best_values += copies * part.best_values.sum(axis=0)
            iterations += part.iterations.sum()
            links.append(part_links)
            share = len(links) / len(starts)
            report(share, (best_values - values).sum() / game.players / share)
    finally:
        pool.shutdown(cancel_futures=True)
    return _Round(strategy, links, values, best_values, iterations / len(openings))


def links_of(rules: Rules, forest: Forest) -> tuple[Array, ...]:
    """A forest's roots, forks, movers and children, counted from its own start."""
    nodes, firsts = forest.nodes, forest.starts[:-1]
    grown = np.flatnonzero(nodes["parent"] != ROOT)
    parents = (nodes["parent"] + np.repeat(firsts, np.diff(forest.starts)))[grown]
    is_fork = np.zeros(len(nodes), np.bool_)
    is_fork[parents] = True
    children = np.full((is_fork.sum(), 2 * rules.max_rank + 1), -1, np.int32)
    children[is_fork.cumsum()[parents] - 1, nodes["card"][grown] + rules.max_rank] = grown
    return firsts, is_fork, nodes["mover"][is_fork], children


def join_links(rules: Rules, links: list[tuple[Array, ...]], openings: Array) -> tuple[Array, ...]:
    start = 0
    for firsts, is_fork, _, children in links:
        firsts += start
        children[children >= 0] += start
        start += len(is_fork)
    firsts, is_fork, movers, children = map(np.concatenate, zip(*links, strict=True))
    roots = np.full((2 * rules.max_rank + 1,) * rules.players, -1, np.int64)
    roots[tuple(openings.T + rules.max_rank)] = firsts
    return roots.ravel(), np.where(is_fork, is_fork.cumsum(dtype=np.int32) - 1, -1), movers, children
