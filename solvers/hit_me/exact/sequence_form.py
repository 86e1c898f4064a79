"""The passes over one subgame, in sequence form (von Stengel, 1996).

A strategy is the chance of a hit, by node and hidden card. A realization plan is the chance that a seat's own
moves lead to each sequence. Values are counterfactual: weighted by how likely cards and others lead there.
"""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import internal, internal_inlined, kernel
from handzoo.core.simd import Vector, Width, aligned_zeros, full, if_above, load, store
from handzoo.envs.hit_me.rules import HIT, HOLD, Rules
from handzoo.solvers.hit_me.exact.showdown import Notes, TerminalPayoffs, new_notes, pay_showdowns
from handzoo.solvers.hit_me.exact.tree import NO_MOVE_YET, Array, Forest, lane_count, sequence_of


class Scratch(NamedTuple):
    """Working space for the largest subgame of a forest, by sequence and lane. `values` is left at zero."""

    plans: Array
    values: Array
    notes: Notes


def new_scratch(rules: Rules, forest: Forest) -> Scratch:
    shape = (1 + 2 * np.diff(forest.starts).max(), lane_count(rules.max_rank))
    return Scratch(aligned_zeros(shape, np.float64), aligned_zeros(shape, np.float64), new_notes())


@internal_inlined
def extend_plan(width: Width, plans: Array, before: int, index: int, hit: Vector) -> None:
    reach = load(plans, before, width)
    store(plans, sequence_of(index, HOLD), reach * (1.0 - hit))
    store(plans, sequence_of(index, HIT), reach * hit)


@internal
def make_plans(width: Width, nodes: Array, strategy: Array, plans: Array) -> None:
    store(plans, NO_MOVE_YET, full(1.0, width))
    for index in range(len(nodes)):
        node = nodes[index]
        extend_plan(width, plans, node.sequence[node.mover], index, load(strategy, index, width))


@internal_inlined
def take(width: Width, values: Array, sequence: int) -> Vector:
    value = load(values, sequence, width)
    store(values, sequence, full(0.0, width))
    return value


@internal_inlined
def add(width: Width, values: Array, sequence: int, value: Vector) -> None:
    store(values, sequence, load(values, sequence, width) + value)


@internal_inlined
def take_total(values: Array) -> float:
    total = 0.0
    for lane in range(values.shape[1]):
        total += values[NO_MOVE_YET, lane]
        values[NO_MOVE_YET, lane] = 0.0
    return total


@internal
def back_up(
    width: Width, nodes: Array, seat: int, values: Array, strategy: Array, holds: Array, is_best: bool
) -> float:
    """The seat's value under `strategy`. With `is_best`, its value at best: then what a hit gains over a
    hold is written to `strategy` instead, and a hold's own value to `holds`, if these have any rows.
    """
    for index in range(len(nodes) - 1, -1, -1):
        if nodes[index].mover == seat:
            hold = take(width, values, sequence_of(index, HOLD))
            gain = take(width, values, sequence_of(index, HIT)) - hold
            if is_best and len(strategy):
                store(strategy, index, gain)
            if len(holds):
                store(holds, index, hold)
            hit = if_above(gain, 0.0, 1.0, 0.0) if is_best else load(strategy, index, width)
            add(width, values, nodes[index].sequence[seat], hold + hit * gain)
    return take_total(values)


@kernel
def seat_values(
    rules: Rules,
    width: Width,
    terminal: TerminalPayoffs,
    forest: Forest,
    scratch: Scratch,
    others: Array,
    own: Array,
    holds: Array,
    is_best: bool,
    totals: Array,
) -> None:
    """Add to `totals` each seat's return against `others`; `own` and `holds` are as in `back_up`."""
    for subgame in range(len(forest.openings)):
        start, stop = forest.starts[subgame], forest.starts[subgame + 1]
        nodes = forest.nodes[start:stop]
        make_plans(width, nodes, others[start:stop], scratch.plans)
        for seat in range(rules.players):
            pay_showdowns(rules, width, terminal, nodes, seat, scratch.plans, scratch.values, scratch.notes)
            totals[seat] += back_up(
                width, nodes, seat, scratch.values, own[start:stop], holds[start:stop], is_best
            )


@kernel
def own_reach(width: Width, forest: Forest, strategy: Array, plans: Array, reach: Array) -> None:
    """Fill `reach` with the chance that the mover's own earlier moves lead to each decision."""
    for subgame in range(len(forest.openings)):
        start, stop = forest.starts[subgame], forest.starts[subgame + 1]
        make_plans(width, forest.nodes[start:stop], strategy[start:stop], plans)
        for index in range(start, stop):
            node = forest.nodes[index]
            store(reach, index, load(plans, node.sequence[node.mover], width))
