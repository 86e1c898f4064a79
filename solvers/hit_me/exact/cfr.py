"""Discounted CFR (Brown and Sandholm, 2019) with predictive regret matching (Farina et al., 2021).

Each subgame is solved alone, with alternating updates. The discounts and `LEAST_REACH` are ours.
"""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import internal, internal_inlined, kernel
from handzoo.core.simd import Vector, Width, aligned_zeros, full, if_above, load, store
from handzoo.envs.hit_me.rules import HIT, HOLD, Rules
from handzoo.solvers.hit_me.exact.sequence_form import (
    Scratch,
    add,
    back_up,
    extend_plan,
    make_plans,
    new_scratch,
    take,
    take_total,
)
from handzoo.solvers.hit_me.exact.showdown import TerminalPayoffs, pay_showdowns
from handzoo.solvers.hit_me.exact.tree import NO_MOVE_YET, Array, Forest, sequence_of, width_for

CERTAIN = 65_535  # A stored strategy holds the chance of a hit in these parts.

# After t iterations a positive regret keeps t^p / (t^p + 1) of itself, and a negative one a fixed share.
POSITIVE_POWER, NEGATIVE_KEPT = 1.75, 0.25
OPTIMISM = 0.25  # The share of the latest regret that is expected to come again.
AVERAGE_POWER = 4
# Lets later iterations count where the seat's own play no longer leads, so that hints are sound there too.
LEAST_REACH = 1e-2
TRACE = 3.0  # A chance below this over t^2 is what the first iterations left behind, and is dropped.
FIRST_CHECK = 12


class Accumulators(NamedTuple):
    regrets: Array  # By sequence and lane.
    average: Array  # The weighted sum of past plans.
    current: Array  # A strategy, by node and lane.
    result: Array


class Solved(NamedTuple):
    """A forest's strategy, and its figures by subgame, each weighted by the subgame's chance."""

    strategy: Array  # (nodes, 2 * max_rank + 1), in parts of CERTAIN
    values: Array  # (subgames, seats)
    best_values: Array  # (subgames, seats)
    iterations: Array  # (subgames,)


def solve_forest(
    rules: Rules, terminal: TerminalPayoffs, forest: Forest, target: float, patience: int
) -> Solved:
    """Improve each subgame until it is exploitable by `target` at most, or for `patience` iterations."""
    scratch, shape = new_scratch(rules, forest), forest.openings.shape
    sequences, lanes = scratch.plans.shape
    sums = Accumulators(
        aligned_zeros((sequences, lanes), np.float32),
        aligned_zeros((sequences, lanes), np.float32),
        aligned_zeros((sequences // 2, lanes), np.float64),
        aligned_zeros((sequences // 2, lanes), np.float64),
    )
    strategy = np.empty((len(forest.nodes), 2 * rules.max_rank + 1), np.uint16)
    solved = Solved(strategy, np.zeros(shape), np.zeros(shape), np.zeros(shape[0], np.int64))
    _solve(rules, width_for(rules.max_rank), terminal, forest, scratch, sums, target, patience, solved)
    return solved


@kernel
def _solve(
    rules: Rules,
    width: Width,
    terminal: TerminalPayoffs,
    forest: Forest,
    scratch: Scratch,
    sums: Accumulators,
    target: float,
    patience: int,
    solved: Solved,
) -> None:
    for subgame in range(len(forest.openings)):
        start, stop = forest.starts[subgame], forest.starts[subgame + 1]
        nodes, iteration, next_check = forest.nodes[start:stop], 0, FIRST_CHECK
        allowed = target * _chance_of_root(rules, nodes)
        _reset(width, len(nodes), sums)
        while True:
            make_plans(width, nodes, sums.current, scratch.plans)
            while iteration < next_check:
                iteration += 1
                for seat in range(rules.players):
                    pay_showdowns(
                        rules, width, terminal, nodes, seat, scratch.plans, scratch.values, scratch.notes
                    )
                    _improve(width, nodes, seat, iteration, scratch.values, sums)
                    _accumulate(width, nodes, seat, iteration, scratch.plans, sums)
            _round_off(width, iteration, sums, solved.strategy[start:stop])
            gap = _measure(rules, width, terminal, nodes, scratch, sums.result, solved, subgame)
            if gap <= allowed or iteration >= patience:
                break
            # The gap falls about as a power of the iterations, and a check costs as much as one of them.
            growth = min(2.0, max(1.08, (gap / allowed) ** 0.25))
            next_check = min(patience, int(iteration * growth) + 1)
        solved.iterations[subgame] = iteration


@internal_inlined
def _chance_of_root(rules: Rules, nodes: Array) -> float:
    chance = nodes[0].chance
    for hidden in range(rules.players):
        chance *= nodes[0].stock + hidden + 1
    return float(chance)


@internal_inlined
def _reset(width: Width, count: int, sums: Accumulators) -> None:
    for index in range(count):
        store(sums.current, index, full(0.5, width))
        for action in (HOLD, HIT):
            store(sums.regrets, sequence_of(index, action), full(0.0, width))
            store(sums.average, sequence_of(index, action), full(0.0, width))


@internal_inlined
def _update_regret(width: Width, regrets: Array, sequence: int, latest: Vector, kept: float) -> Vector:
    """Discount a regret and add the latest. Returns its action's weight in the next strategy."""
    regret = load(regrets, sequence, width)
    regret = regret * if_above(regret, 0.0, kept, NEGATIVE_KEPT) + latest
    store(regrets, sequence, regret)
    expected = regret * if_above(regret, 0.0, 1.0, NEGATIVE_KEPT) + OPTIMISM * latest
    return if_above(expected, 0.0, expected, 0.0)


@internal
def _improve(
    width: Width, nodes: Array, seat: int, iteration: int, values: Array, sums: Accumulators
) -> None:
    """Match the seat's regrets from the leaves up, so that each decision sees the improved ones below it."""
    age = (iteration - 1) ** POSITIVE_POWER
    for index in range(len(nodes) - 1, -1, -1):
        if nodes[index].mover == seat:
            holds, hits = sequence_of(index, HOLD), sequence_of(index, HIT)
            hold = take(width, values, holds)
            gain, hit = take(width, values, hits) - hold, load(sums.current, index, width)
            for_hold = _update_regret(width, sums.regrets, holds, (0.0 - hit) * gain, age / (age + 1))
            for_hit = _update_regret(width, sums.regrets, hits, (1.0 - hit) * gain, age / (age + 1))
            hit = if_above(for_hold + for_hit, 0.0, for_hit / (for_hold + for_hit), hit)
            store(sums.current, index, hit)
            add(width, values, nodes[index].sequence[seat], hold + hit * gain)
    take_total(values)


@internal
def _accumulate(
    width: Width, nodes: Array, seat: int, iteration: int, plans: Array, sums: Accumulators
) -> None:
    """Bring the seat's plan up to date, and add it to the average."""
    weight = float(iteration) ** AVERAGE_POWER
    for index in range(len(nodes)):
        if nodes[index].mover == seat:
            hit, before = load(sums.current, index, width), nodes[index].sequence[seat]
            extend_plan(width, plans, before, index, hit)
            share = weight * (load(plans, before, width) + LEAST_REACH)
            add(width, sums.average, sequence_of(index, HOLD), share * (1.0 - hit))
            add(width, sums.average, sequence_of(index, HIT), share * hit)


@internal
def _round_off(width: Width, iteration: int, sums: Accumulators, stored: Array) -> None:
    """Make the average the result, rounded as it is stored, so that the figures are the stored strategy's."""
    trace = TRACE / iteration**2
    for index in range(len(stored)):
        hits = load(sums.average, sequence_of(index, HIT), width)
        hit = hits / (hits + load(sums.average, sequence_of(index, HOLD), width))
        store(sums.result, index, if_above(hit, 1 - trace, 1.0, if_above(hit, trace, hit, 0.0)))
        for lane in range(stored.shape[1]):
            stored[index, lane] = np.uint16(sums.result[index, lane] * CERTAIN + 0.5)
            sums.result[index, lane] = stored[index, lane] * (1 / CERTAIN)


@internal_inlined
def _measure(
    rules: Rules,
    width: Width,
    terminal: TerminalPayoffs,
    nodes: Array,
    scratch: Scratch,
    strategy: Array,
    solved: Solved,
    subgame: int,
) -> float:
    """Record what each seat gets and what it could get. Returns the mean difference."""
    make_plans(width, nodes, strategy, scratch.plans)
    gap = 0.0
    for seat in range(rules.players):
        pay_showdowns(rules, width, terminal, nodes, seat, scratch.plans, scratch.values, scratch.notes)
        value = _expected(width, nodes, seat, scratch)
        best = back_up(width, nodes, seat, scratch.values, strategy[:0], strategy[:0], np.bool_(True))  # type: ignore[arg-type]
        solved.values[subgame, seat], solved.best_values[subgame, seat] = value, best
        gap += best - value
    return gap / rules.players


@internal
def _expected(width: Width, nodes: Array, seat: int, scratch: Scratch) -> float:
    """The seat's value under its own plan, which leaves the values as they are."""
    total = full(0.0, width)
    for index in range(len(nodes)):
        if nodes[index].mover == seat:
            for sequence in (sequence_of(index, HOLD), sequence_of(index, HIT)):
                total += load(scratch.plans, sequence, width) * load(scratch.values, sequence, width)
    # Every seat moves in every round, so the place of no move is free to sum the lanes in.
    store(scratch.values, NO_MOVE_YET, total)
    return take_total(scratch.values)
