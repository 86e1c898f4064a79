"""The passes over one subgame, in sequence form (von Stengel, 1996).

A *strategy* is the chance of a hit, by node and hidden card. A *realization plan* is the chance that a seat's
own moves lead to each sequence. Values are counterfactual: weighted by how likely the cards and the other
seats are to lead there.
"""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, internal, kernel
from handzoo.core.simd import Vector, Width, full, if_above, load, store
from handzoo.envs.hit_me.rules import HIT, HOLD, Rules
from handzoo.solvers.hit_me.arrays import Array, Doubles
from handzoo.solvers.hit_me.exact.forest import NO_MOVE_YET, Forest, sequence_of, width_for
from handzoo.solvers.hit_me.exact.showdown import Scratch, TerminalPayoffs, pay_showdowns


class OwnPlay(NamedTuple):
    """How a seat plays in `back_up`, and what is recorded there. An array that is not wanted has no rows."""

    is_best: bool  # Whether it takes the better action. If not, it follows `strategy`.
    strategy: Doubles
    hit_gains: Doubles  # Written: what a hit gains over a hold.
    hold_values: Doubles  # Written.


class Opposition(NamedTuple):
    """All that a seat's values in a forest depend on, but for its own play."""

    terminal: TerminalPayoffs
    forest: Forest
    strategy: Doubles  # Of all the other seats.


class BestResponse(NamedTuple):
    returns: Doubles  # By seat.
    hit_gains: Doubles
    hold_values: Doubles


def returns_of(rules: Rules, against: Opposition, strategy: Doubles, scratch: Scratch) -> Doubles:
    """Each seat's return, if it alone plays `strategy`."""
    unwanted = strategy[:0]
    returns = np.zeros(rules.players)
    _add_returns(
        rules,
        width_for(rules.max_rank),
        against,
        OwnPlay(False, strategy, unwanted, unwanted),
        scratch,
        returns,
    )
    return returns


def best_response(
    rules: Rules, against: Opposition, scratch: Scratch, *, with_hold_values: bool = False
) -> BestResponse:
    """Each seat's best return, and the values of its actions."""
    unwanted = against.strategy[:0]
    found = BestResponse(
        returns=np.zeros(rules.players),
        hit_gains=np.empty_like(against.strategy),
        hold_values=np.empty_like(against.strategy) if with_hold_values else unwanted,
    )
    own = OwnPlay(True, unwanted, found.hit_gains, found.hold_values)
    _add_returns(rules, width_for(rules.max_rank), against, own, scratch, found.returns)
    return found


def reach_of(rules: Rules, forest: Forest, scratch: Scratch, strategy: Doubles) -> Doubles:
    """The chance that the mover's own earlier moves lead to each decision."""
    reach = np.empty_like(strategy)
    _write_own_reach(width_for(rules.max_rank), forest, strategy, scratch.plans, reach)
    return reach


@inlined
def extend_plan(width: Width, plans: Array, before: int, index: int, hit: Vector) -> None:
    """From the sequence `before` to both actions at a node."""
    reach = load(plans, before, width)
    store(plans, sequence_of(index, HOLD), reach * (1.0 - hit))
    store(plans, sequence_of(index, HIT), reach * hit)


@internal
def make_plans(width: Width, nodes: Array, strategy: Array, plans: Array) -> None:
    """Every seat's realization plan."""
    store(plans, NO_MOVE_YET, full(1.0, width))
    for index in range(len(nodes)):
        node = nodes[index]
        extend_plan(width, plans, node.sequence[node.mover], index, load(strategy, index, width))


@inlined
def take(width: Width, values: Array, sequence: int) -> Vector:
    """A sequence's value, which is left at zero for the next pass."""
    value = load(values, sequence, width)
    store(values, sequence, full(0.0, width))
    return value


@inlined
def add(width: Width, values: Array, sequence: int, value: Vector) -> None:
    """Adds a vector over the hidden cards to one sequence's row."""
    store(values, sequence, load(values, sequence, width) + value)


@inlined
def take_total(values: Array) -> float:
    """The root's value summed over the hidden cards, which is left at zero too."""
    total = 0.0
    for lane in range(values.shape[1]):
        total += values[NO_MOVE_YET, lane]
        values[NO_MOVE_YET, lane] = 0.0
    return total


@internal
def back_up(width: Width, nodes: Array, seat: int, values: Array, own: OwnPlay) -> float:
    """Carry the seat's values from the showdowns up to the root, and return its value there."""
    for index in range(len(nodes) - 1, -1, -1):
        if nodes[index].mover == seat:
            hold = take(width, values, sequence_of(index, HOLD))
            gain = take(width, values, sequence_of(index, HIT)) - hold
            if len(own.hit_gains):
                store(own.hit_gains, index, gain)
            if len(own.hold_values):
                store(own.hold_values, index, hold)
            hit = if_above(gain, 0.0, 1.0, 0.0) if own.is_best else load(own.strategy, index, width)
            add(width, values, nodes[index].sequence[seat], hold + hit * gain)
    return take_total(values)


@kernel
def _add_returns(
    rules: Rules, width: Width, against: Opposition, own: OwnPlay, scratch: Scratch, returns: Doubles
) -> None:
    forest = against.forest
    for subgame in range(len(forest.openings)):
        start, stop = forest.starts[subgame], forest.starts[subgame + 1]
        nodes = forest.nodes[start:stop]
        own_here = OwnPlay(
            own.is_best, own.strategy[start:stop], own.hit_gains[start:stop], own.hold_values[start:stop]
        )
        make_plans(width, nodes, against.strategy[start:stop], scratch.plans)
        for seat in range(rules.players):
            pay_showdowns(rules, width, against.terminal, nodes, seat, scratch)
            returns[seat] += back_up(width, nodes, seat, scratch.values, own_here)


@kernel
def _write_own_reach(width: Width, forest: Forest, strategy: Array, plans: Array, reach: Array) -> None:
    for subgame in range(len(forest.openings)):
        start, stop = forest.starts[subgame], forest.starts[subgame + 1]
        make_plans(width, forest.nodes[start:stop], strategy[start:stop], plans)
        for index in range(start, stop):
            node = forest.nodes[index]
            store(reach, index, load(plans, node.sequence[node.mover], width))
