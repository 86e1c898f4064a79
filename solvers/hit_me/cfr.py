"""Counterfactual regret minimisation, one subgame at a time, with the seats updated in turn."""

from typing import NamedTuple

import numpy as np

from handzoo.envs.compiled import compiled, inlined
from handzoo.envs.hit_me.rules import HIT, HOLD, Rules
from handzoo.solvers.hit_me.lanes import Vector, Width, full, if_above, load, store, width_for
from handzoo.solvers.hit_me.passes import (
    Scratch,
    add,
    aligned_zeros,
    back_up,
    extend_plan,
    make_plans,
    new_scratch,
    take,
    take_total,
)
from handzoo.solvers.hit_me.showdown import Stakes, pay_showdowns
from handzoo.solvers.hit_me.tree import NO_MOVE_YET, Array, Forest, sequence_of

CERTAIN = 65_535  # A stored strategy holds the chance of a hit in these parts.

FIRST_CHECK = 12


class Tables(NamedTuple):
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


def solve_forest(rules: Rules, stakes: Stakes, forest: Forest, target: float, patience: int, tune) -> Solved:
    """Improve each subgame until it is exploitable by `target` at most, or for `patience` iterations."""
    scratch, shape = new_scratch(rules, forest), forest.openings.shape
    sequences, lanes = scratch.plans.shape
    tables = Tables(
        aligned_zeros((sequences, lanes), np.float32),
        aligned_zeros((sequences, lanes), np.float32),
        aligned_zeros((sequences // 2, lanes), np.float64),
        aligned_zeros((sequences // 2, lanes), np.float64),
    )
    strategy = np.empty((len(forest.nodes), 2 * rules.max_rank + 1), np.uint16)
    solved = Solved(strategy, np.zeros(shape), np.zeros(shape), np.zeros(shape[0], np.int64))
    _solve(rules, width_for(rules.max_rank), stakes, forest, scratch, tables, target, patience, solved, tune)
    return solved


@compiled
def _solve(
    rules: Rules,
    width: Width,
    stakes: Stakes,
    forest: Forest,
    scratch: Scratch,
    tables: Tables,
    target: float,
    patience: int,
    solved: Solved,
    tune,
) -> None:
    for subgame in range(len(forest.openings)):
        start, stop = forest.starts[subgame], forest.starts[subgame + 1]
        nodes, iteration, next_check = forest.nodes[start:stop], 0, FIRST_CHECK
        allowed = target * _chance_of_root(rules, nodes)
        _reset(width, len(nodes), tables)
        while True:
            make_plans(width, nodes, tables.current, scratch.plans)
            while iteration < next_check:
                iteration += 1
                for seat in range(rules.players):
                    pay_showdowns(rules, width, stakes, nodes, seat, scratch.plans, scratch.values)
                    _update(width, nodes, seat, iteration, scratch, tables, tune)
            _settle(width, tables, solved.strategy[start:stop], tune)
            gap = _measure(rules, width, stakes, nodes, scratch, tables.result, solved, subgame)
            if gap <= allowed or iteration >= patience:
                break
            # The gap falls about as a power of the iterations, and a check costs as much as one of them.
            growth = min(2.0, max(1.08, (gap / allowed) ** tune[7]))
            next_check = min(patience, int(iteration * growth) + 1)
        solved.iterations[subgame] = iteration


@inlined
def _chance_of_root(rules: Rules, nodes: Array) -> float:
    chance = nodes[0].chance
    for hidden in range(rules.players):
        chance *= nodes[0].stock + hidden + 1
    return float(chance)


@inlined
def _reset(width: Width, count: int, tables: Tables) -> None:
    for index in range(count):
        store(tables.current, index, full(0.5, width))
        for action in (HOLD, HIT):
            store(tables.regrets, sequence_of(index, action), full(0.0, width))
            store(tables.average, sequence_of(index, action), full(0.0, width))


@inlined
def _positive(vector: Vector) -> Vector:
    return if_above(vector, 0.0, vector, 0.0)


@compiled
def _update(width: Width, nodes: Array, seat: int, iteration: int, scratch: Scratch, tables: Tables, tune) -> None:
    alpha, neg, gamma, predict, floor = tune[0], tune[1], tune[2], tune[3], tune[4]
    keep = (iteration - 1)**alpha / ((iteration - 1)**alpha + tune[6])
    for index in range(len(nodes) - 1, -1, -1):
        if nodes[index].mover == seat:
            holds, hits = sequence_of(index, HOLD), sequence_of(index, HIT)
            hold = take(width, scratch.values, holds)
            gain, hit = take(width, scratch.values, hits) - hold, load(tables.current, index, width)
            a, b = load(tables.regrets, holds, width), load(tables.regrets, hits, width)
            a = a * if_above(a, 0.0, keep, neg) - hit * gain
            b = b * if_above(b, 0.0, keep, neg) + (1.0 - hit) * gain
            store(tables.regrets, holds, a)
            store(tables.regrets, hits, b)
            a = _positive(a * if_above(a, 0.0, 1.0, neg) - predict * hit * gain)
            b = _positive(b * if_above(b, 0.0, 1.0, neg) + predict * (1.0 - hit) * gain)
            new = if_above(a + b, 0.0, b / (a + b), hit)
            store(tables.current, index, new)
            add(width, scratch.values, nodes[index].sequence[seat], hold + (hit + tune[8] * (new - hit)) * gain)
    take_total(scratch.values)
    weight = iteration ** gamma
    for index in range(len(nodes)):
        if nodes[index].mover == seat:
            hit, before = load(tables.current, index, width), nodes[index].sequence[seat]
            extend_plan(width, scratch.plans, before, index, hit)
            share = weight * (load(scratch.plans, before, width) + floor)
            add(width, tables.average, sequence_of(index, HOLD), share * (1.0 - hit))
            add(width, tables.average, sequence_of(index, HIT), share * hit)


@compiled
def _settle(width: Width, tables: Tables, stored: Array, tune) -> None:
    """Make the average strategy the result, rounded as it is stored so that its figures are the stored one's."""
    for index in range(len(stored)):
        hits = load(tables.average, sequence_of(index, HIT), width)
        hit = hits / (hits + load(tables.average, sequence_of(index, HOLD), width))
        store(tables.result, index, if_above(hit, 1 - tune[5], 1.0, if_above(hit, tune[5], hit, 0.0)))
        for lane in range(stored.shape[1]):
            stored[index, lane] = np.uint16(tables.result[index, lane] * CERTAIN + 0.5)
            tables.result[index, lane] = stored[index, lane] * (1 / CERTAIN)


@inlined
def _measure(
    rules: Rules,
    width: Width,
    stakes: Stakes,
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
        pay_showdowns(rules, width, stakes, nodes, seat, scratch.plans, scratch.values)
        value = _expected(width, nodes, seat, scratch)
        best = back_up(width, nodes, seat, scratch.values, strategy[:0], True)
        solved.values[subgame, seat], solved.best_values[subgame, seat] = value, best
        gap += best - value
    return gap / rules.players


@compiled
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
