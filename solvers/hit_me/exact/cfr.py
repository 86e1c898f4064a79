"""Discounted CFR (Brown and Sandholm, 2019) with predictive regret matching (Farina et al., 2021).

Each subgame is solved alone, with alternating updates. The discounts and `LEAST_REACH` are ours.
"""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, internal, kernel
from handzoo.core.simd import Vector, Width, aligned_zeros, full, if_above, load, store
from handzoo.envs.hit_me.rules import HIT, HOLD, Rules
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.exact.forest import NO_MOVE_YET, Forest, sequence_of, width_for
from handzoo.solvers.hit_me.exact.sequence_form import (
    OwnPlay,
    add,
    back_up,
    extend_plan,
    make_plans,
    take,
    take_total,
)
from handzoo.solvers.hit_me.exact.showdown import Scratch, TerminalPayoffs, new_scratch, pay_showdowns
from handzoo.solvers.hit_me.exact.table import CERTAIN

POSITIVE_POWER = 1.75  # α: after t iterations a positive regret keeps t^α / (t^α + 1) of itself.
NEGATIVE_KEPT = 0.25  # A negative regret keeps this share.
AVERAGE_POWER = 4  # γ: iteration t has the weight t^γ in the average strategy.
OPTIMISM = 0.25  # The share of the latest regret that is expected to come again.
# Lets later iterations count where the seat's own play no longer leads, so that hints are sound there too.
LEAST_REACH = 1e-2
TRACE = 3.0  # A chance below this over t^2 is what the first iterations left behind, and is dropped.
FIRST_CHECK = 12  # The iteration at which exploitability is first measured.


class Stopping(NamedTuple):
    """A subgame is solved once either is reached."""

    exploitability: float
    iterations: int


class Solved(NamedTuple):
    """A forest's strategy, and its figures by subgame, each weighted by the subgame's chance."""

    strategy: Array  # (nodes, 2 * max_rank + 1), in parts of CERTAIN
    values: Array  # (subgames, seats)
    best_values: Array  # (subgames, seats)
    iterations: Array  # (subgames,)


class _Iterate(NamedTuple):
    """What CFR keeps while it solves one subgame."""

    regrets: Array  # By sequence and lane.
    average: Array  # By sequence and lane: the weighted sum of past plans.
    current: Array  # A strategy, by node and lane.
    rounded: Array  # The average strategy, as it would be stored.


class _Solver(NamedTuple):
    """All that stays the same from one subgame to the next."""

    rules: Rules
    width: Width
    terminal: TerminalPayoffs
    scratch: Scratch
    iterate: _Iterate


def solve_forest(rules: Rules, terminal: TerminalPayoffs, forest: Forest, stopping: Stopping) -> Solved:
    """Run CFR on each subgame."""
    scratch = new_scratch(rules, forest)
    sequences, lanes = scratch.plans.shape
    iterate = _Iterate(
        regrets=aligned_zeros((sequences, lanes), np.float32),
        average=aligned_zeros((sequences, lanes), np.float32),
        current=aligned_zeros((sequences // 2, lanes), np.float64),
        rounded=aligned_zeros((sequences // 2, lanes), np.float64),
    )
    solved = Solved(
        strategy=np.empty((len(forest.nodes), 2 * rules.max_rank + 1), np.uint16),
        values=np.zeros(forest.openings.shape),
        best_values=np.zeros(forest.openings.shape),
        iterations=np.zeros(len(forest.openings), np.int64),
    )
    _solve(_Solver(rules, width_for(rules.max_rank), terminal, scratch, iterate), forest, stopping, solved)
    return solved


@kernel
def _solve(solver: _Solver, forest: Forest, stopping: Stopping, solved: Solved) -> None:
    rules, width, terminal, scratch, iterate = solver
    for subgame in range(len(forest.openings)):
        start, stop = forest.starts[subgame], forest.starts[subgame + 1]
        nodes = forest.nodes[start:stop]
        allowed_gap = stopping.exploitability * _chance_of_root(rules, nodes)
        _reset(width, len(nodes), iterate)
        iteration = 0
        next_check = FIRST_CHECK
        while True:
            make_plans(width, nodes, iterate.current, scratch.plans)
            while iteration < next_check:
                iteration += 1
                for seat in range(rules.players):
                    pay_showdowns(rules, width, terminal, nodes, seat, scratch)
                    _match_regrets(width, nodes, seat, iteration, scratch.values, iterate)
                    _accumulate(width, nodes, seat, iteration, scratch.plans, iterate)
            _round_off(width, iteration, iterate, solved.strategy[start:stop])
            gap = _measure(solver, nodes, solved.values[subgame], solved.best_values[subgame])
            if gap <= allowed_gap or iteration >= stopping.iterations:
                break
            # The gap falls about as a power of the iterations, and a check costs as much as one of them.
            growth = min(2.0, max(1.08, (gap / allowed_gap) ** 0.25))
            next_check = min(stopping.iterations, int(iteration * growth) + 1)
        solved.iterations[subgame] = iteration


@inlined
def _chance_of_root(rules: Rules, nodes: Array) -> float:
    chance = nodes[0].chance
    for hidden in range(rules.players):
        chance *= nodes[0].stock + hidden + 1
    return float(chance)


@inlined
def _reset(width: Width, count: int, iterate: _Iterate) -> None:
    for index in range(count):
        store(iterate.current, index, full(0.5, width))
        for action in (HOLD, HIT):
            store(iterate.regrets, sequence_of(index, action), full(0.0, width))
            store(iterate.average, sequence_of(index, action), full(0.0, width))


@inlined
def _update_regret(width: Width, regrets: Array, sequence: int, latest: Vector, kept: float) -> Vector:
    """Discount a regret and add the latest. Returns its action's weight in the next strategy."""
    regret = load(regrets, sequence, width)
    regret = regret * if_above(regret, 0.0, kept, NEGATIVE_KEPT) + latest
    store(regrets, sequence, regret)
    predicted = regret * if_above(regret, 0.0, 1.0, NEGATIVE_KEPT) + OPTIMISM * latest
    return if_above(predicted, 0.0, predicted, 0.0)


@internal
def _match_regrets(
    width: Width, nodes: Array, seat: int, iteration: int, values: Array, iterate: _Iterate
) -> None:
    """From the leaves up, so that each of the seat's decisions sees the improved ones below it."""
    age = (iteration - 1) ** POSITIVE_POWER
    kept = age / (age + 1)
    for index in range(len(nodes) - 1, -1, -1):
        if nodes[index].mover == seat:
            holds, hits = sequence_of(index, HOLD), sequence_of(index, HIT)
            hold = take(width, values, holds)
            gain = take(width, values, hits) - hold
            hit = load(iterate.current, index, width)
            for_hold = _update_regret(width, iterate.regrets, holds, (0.0 - hit) * gain, kept)
            for_hit = _update_regret(width, iterate.regrets, hits, (1.0 - hit) * gain, kept)
            hit = if_above(for_hold + for_hit, 0.0, for_hit / (for_hold + for_hit), hit)
            store(iterate.current, index, hit)
            add(width, values, nodes[index].sequence[seat], hold + hit * gain)
    take_total(values)


@internal
def _accumulate(
    width: Width, nodes: Array, seat: int, iteration: int, plans: Array, iterate: _Iterate
) -> None:
    """Bring the seat's plan up to date, and add it to the average."""
    weight = float(iteration) ** AVERAGE_POWER
    for index in range(len(nodes)):
        if nodes[index].mover == seat:
            hit = load(iterate.current, index, width)
            before = nodes[index].sequence[seat]
            extend_plan(width, plans, before, index, hit)
            share = weight * (load(plans, before, width) + LEAST_REACH)
            add(width, iterate.average, sequence_of(index, HOLD), share * (1.0 - hit))
            add(width, iterate.average, sequence_of(index, HIT), share * hit)


@internal
def _round_off(width: Width, iteration: int, iterate: _Iterate, stored: Array) -> None:
    """Store the average strategy and read it back, so that the figures are those of what is stored."""
    trace = TRACE / iteration**2
    for index in range(len(stored)):
        hits = load(iterate.average, sequence_of(index, HIT), width)
        hit = hits / (hits + load(iterate.average, sequence_of(index, HOLD), width))
        store(iterate.rounded, index, if_above(hit, 1 - trace, 1.0, if_above(hit, trace, hit, 0.0)))
        for lane in range(stored.shape[1]):
            stored[index, lane] = np.uint16(iterate.rounded[index, lane] * CERTAIN + 0.5)
            iterate.rounded[index, lane] = stored[index, lane] * (1 / CERTAIN)


@inlined
def _measure(solver: _Solver, nodes: Array, values: Array, best_values: Array) -> float:
    """Write what each seat gets and what it could get, and return the mean difference."""
    rules, width, terminal, scratch, iterate = solver
    unwanted = iterate.rounded[:0]
    make_plans(width, nodes, iterate.rounded, scratch.plans)
    gap = 0.0
    for seat in range(rules.players):
        pay_showdowns(rules, width, terminal, nodes, seat, scratch)
        values[seat] = _expected(width, nodes, seat, scratch)
        best_values[seat] = back_up(
            width, nodes, seat, scratch.values, OwnPlay(True, unwanted, unwanted, unwanted)
        )
        gap += best_values[seat] - values[seat]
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
