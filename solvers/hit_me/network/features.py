"""Batches of nodes as the networks read them, at any size of table."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, kernel
from handzoo.core.mlp import Floats, Network
from handzoo.core.simd import copy_record
from handzoo.envs.hit_me.rules import HIT, HOLD, ROUND, STATE, WINNER_DEALS, Rules
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.network import full_table, heads_up
from handzoo.solvers.hit_me.network.hands import (
    HAND_WIDTH,
    PAIR_WIDTH,
    FeatureRow,
    Features,
    Slots,
    write_own_range,
)
from handzoo.solvers.hit_me.network.stakes import scaled_stakes
from handzoo.solvers.hit_me.network.views import Reach, View, Views, stakes_at
from handzoo.solvers.hit_me.public.tree import (
    HOLD_CHILD,
    OVER,
    Nodes,
    copies_left,
    descend,
    standings_of,
    unseen_cards,
)
from handzoo.solvers.hit_me.public.value_table import Values


def layout_of(rules: Rules) -> ModuleType:
    """The module that writes this game's rows. Both have the same functions, and a `SCRATCH` for them."""
    return heads_up if rules.players == 2 else full_table


def width_of(rules: Rules) -> int:
    """The number of a network's inputs."""
    if rules.players > 2:
        return full_table.HANDS_AT + (rules.players - 2) * HAND_WIDTH
    return PAIR_WIDTH if rules.mode in (ROUND, WINNER_DEALS) else heads_up.WIDTH_WITH_STANDING


def adapted(network: Network, rules: Rules) -> Network:
    """The network for this game's features. It ignores those that it has not learnt to read."""
    kept = network.weights[0][: width_of(rules)]
    first = np.pad(kept, ((0, width_of(rules) - len(kept)), (0, 0)))
    return Network((first, *network.weights[1:]), network.biases)


def blank_features(rules: Rules, rows: int) -> Features:
    """Unfilled arrays for the features of this many nodes."""
    by_kind = (rows, 2 * rules.max_rank)
    return Features(
        inputs=np.empty((rows, width_of(rules)), np.float32),
        slots=np.empty(by_kind, np.int8),
        showdown=np.empty(by_kind, np.float32),
        weight=np.empty(by_kind, np.float32),
        is_over=np.empty(rows, np.bool_),
    )


def views_of(rules: Rules, values: Values, nodes: Nodes, viewers: Array) -> Views:
    """The nodes as seen from these positions, with `values` for the rounds that follow."""
    stakes = scaled_stakes(rules, values, standings_of(rules, nodes), viewers)
    return Views(nodes, np.ascontiguousarray(viewers, np.int8), stakes)


def write_policy_features(rules: Rules, nodes: Nodes, inputs: Floats, slots: Slots) -> None:
    """A row for each mover. The opponents have plausible ranges, so that it depends on the cards alone."""
    layout = layout_of(rules)
    _kernels(layout).policy(rules, nodes, inputs, slots, np.zeros(1, layout.SCRATCH))


def write_node_features(rules: Rules, views: Views, reach: Reach, out: Features) -> None:
    """A row for each node."""
    layout = layout_of(rules)
    _kernels(layout).nodes(rules, views, reach, out, np.zeros(1, layout.SCRATCH))


def write_child_features(rules: Rules, views: Views, reach_after: Reach, out: Features) -> None:
    """A row for each child of each node, weighted by the chance of its card."""
    layout = layout_of(rules)
    _kernels(layout).children(rules, views, reach_after, out, np.zeros(1, layout.SCRATCH), np.empty(1, STATE))


def counterfactual_values(rules: Rules, showdowns: Views, reach: Floats) -> Floats:
    """The stakes of nodes at which the round is over, times their weights, as (nodes, kinds)."""
    layout = layout_of(rules)
    values = np.empty((len(showdowns.nodes), 2 * rules.max_rank), np.float32)
    _kernels(layout).showdowns(rules, showdowns, reach, values, np.zeros(1, layout.SCRATCH))
    return values


class _Kernels(NamedTuple):
    policy: Callable[..., None]
    nodes: Callable[..., None]
    children: Callable[..., None]
    showdowns: Callable[..., None]


@inlined
def _row_of(features: Features, row: int) -> FeatureRow:
    return FeatureRow(features.inputs[row], features.slots[row], features.showdown[row], features.weight[row])


@functools.cache
def _kernels(layout: ModuleType) -> _Kernels:
    """Compiled for one layout, so that a game of two never waits for the code of a full table."""

    @kernel
    def of_policy(rules: Rules, nodes: Nodes, inputs: Floats, slots: Slots, scratch: Array) -> None:
        for index in range(len(nodes)):
            layout.write_policy_row(rules, nodes[index], inputs[index], slots[index], scratch[0])

    @kernel
    def of_nodes(rules: Rules, views: Views, reach: Reach, out: Features, scratch: Array) -> None:
        for index in range(len(views.nodes)):
            node = views.nodes[index]
            view = View(node, views.viewers[index], reach.opponents[index], stakes_at(views, index), 1.0)
            row = _row_of(out, index)
            layout.write_value_row(rules, view, row, scratch[0])
            if reach.is_own_tracked:
                write_own_range(rules, node, reach.own[index], row)
            out.is_over[index] = node.to_move == OVER

    @kernel
    def of_children(
        rules: Rules, views: Views, reach_after: Reach, out: Features, scratch: Array, spare: Nodes
    ) -> None:
        node = spare[0]
        children = 1 + 2 * rules.max_rank
        for index in range(len(views.nodes)):
            stakes = stakes_at(views, index)
            for child in range(children):
                copy_record(node, views.nodes[index])
                action = HOLD if child == HOLD_CHILD else HIT
                chance = 1.0
                if action == HIT:
                    chance = copies_left(rules, node, child - 1) / unseen_cards(rules, node)
                if chance > 0:  # A card that is gone gets its parent's row, with no weight.
                    descend(rules, node, child)
                view = View(node, views.viewers[index], reach_after.opponents[index, action], stakes, chance)
                row = _row_of(out, index * children + child)
                layout.write_value_row(rules, view, row, scratch[0])
                if reach_after.is_own_tracked:
                    write_own_range(rules, node, reach_after.own[index, action], row)
                out.is_over[index * children + child] = node.to_move == OVER

    @kernel
    def of_showdowns(rules: Rules, views: Views, reach: Floats, out: Floats, scratch: Array) -> None:
        for index in range(len(views.nodes)):
            view = View(views.nodes[index], views.viewers[index], reach[index], stakes_at(views, index), 1.0)
            layout.write_counterfactual_values(rules, view, scratch[0], out[index])

    return _Kernels(of_policy, of_nodes, of_children, of_showdowns)
