"""Public positions as one seat's networks read them, at any size of table.

`reach` has a row for each opponent, from the viewer's left: its chance of having played so, by hidden card.
Against a policy that tracks ranges, a last row has the viewer's own, as that policy would have played.
"""

import functools
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats, Network
from handzoo.core.simd import copy_record
from handzoo.envs.hit_me.rules import ROUND, WINNER_DEALS, Rules
from handzoo.solvers.hit_me.network import full_table, heads_up
from handzoo.solvers.hit_me.network.hands import HAND_WIDTH, LANES, PAIR_WIDTH, WORK_ROWS, Features, fast
from handzoo.solvers.hit_me.public.standings import Values
from handzoo.solvers.hit_me.public.tree import HOLD_CHILD, Nodes, descend, unseen_cards

Viewers = NDArray[np.int8]


def width_of(rules: Rules) -> int:
    if rules.players > 2:
        return full_table.HANDS_AT + (rules.players - 2) * HAND_WIDTH
    return PAIR_WIDTH if rules.mode in (ROUND, WINNER_DEALS) else heads_up.WIDTH_WITH_STAKES


def adapted(network: Network, rules: Rules) -> Network:
    """The network for this game's features. It ignores those that it has not learnt to read."""
    first, width = network.weights[0], width_of(rules)
    first = np.pad(first[:width], ((0, max(width - len(first), 0)), (0, 0)))
    return Network((first, *network.weights[1:]), network.biases)


def blank_features(rules: Rules, rows: int) -> Features:
    by_kind = (rows, 2 * rules.max_rank)
    return Features(
        np.empty((rows, width_of(rules)), np.float32),
        np.empty(by_kind, np.int8),
        np.empty(by_kind, np.float32),
        np.empty(by_kind, np.float32),
        np.empty(rows, np.bool_),
    )


class Writers(NamedTuple):
    nodes: Any
    children: Any
    policy: Any


def writers(rules: Rules) -> Writers:
    return _writers(heads_up if rules.players == 2 else full_table)


@functools.cache
def _writers(table: ModuleType) -> Writers:
    @fast
    def of_nodes(
        rules: Rules, nodes: Nodes, viewers: Viewers, reach: Floats, values: Values, out: Features
    ) -> None:
        work = np.zeros((WORK_ROWS, LANES), np.float32)
        for index in range(len(nodes)):
            table.write_row(rules, nodes[index], viewers[index], reach[index], values, 1.0, out, index, work)

    @fast
    def of_children(
        rules: Rules, nodes: Nodes, viewers: Viewers, reach_after: Floats, values: Values, out: Features
    ) -> None:
        """Each is weighted by its card's chance. `reach_after` is the reach after a hold and after a hit."""
        work, scratch, row = np.zeros((WORK_ROWS, LANES), np.float32), nodes[:1].copy(), 0
        for index in range(len(nodes)):
            for child in range(1 + 2 * rules.max_rank):
                copy_record(scratch[0], nodes[index])
                node, is_hit = scratch[0], child != HOLD_CHILD
                chance = node.left[child - 1] / unseen_cards(rules, node) if is_hit else 1.0
                if chance > 0:
                    descend(rules, node, child)
                reach = reach_after[index, int(is_hit)]
                table.write_row(rules, node, viewers[index], reach, values, chance, out, row, work)
                row += 1

    @fast
    def of_policy(rules: Rules, nodes: Nodes, inputs: Floats, slots: NDArray[np.int8]) -> None:
        """The mover's, with plausible ranges for the opponents, so as to depend on the cards alone."""
        work = np.zeros((WORK_ROWS, LANES), np.float32)
        for index in range(len(nodes)):
            table.write_policy_row(rules, nodes[index], inputs[index], slots[index], work)

    return Writers(of_nodes, of_children, of_policy)
