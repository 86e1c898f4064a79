"""Terminal payoffs: what a showdown pays at once, plus the value of the standing that it leads to.

Within a round they are scaled to lie in −1 to 1, which changes no decision, so that one network serves a
round on which everything hangs and one on which little does.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiler
from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import ROUND, WINNER_DEALS, Rules, card_of, round_cost, score_gain
from handzoo.solvers.hit_me.bounded.standings import Values, keeps_totals, place_of, value_after
from handzoo.solvers.hit_me.bounded.tree import Node, Nodes, unseen_cards

LANES = 32  # Hidden cards padded to a length that vectorises.
LEAST_SCALE = 1e-3

_fast = compiler(fastmath=True)
_inlined = compiler(
    fastmath=True, _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@_inlined
def _by_result(rules: Rules, values: Values, node: Node, viewer: int, pays: bool) -> tuple[Any, Any, Any]:
    """The payoffs of a win, a tie and a loss, where the totals do not matter."""
    paid = np.float32(pays & ((rules.mode == ROUND) | (rules.mode == WINNER_DEALS)))
    near, far = np.int64(0), np.int64(1)  # A literal would be compiled apart.
    return (
        value_after(rules, values, node, viewer, near, far) + paid,
        value_after(rules, values, node, viewer, near, near),
        value_after(rules, values, node, viewer, far, near) - paid,
    )


@_inlined
def _middle_and_scale(rules: Rules, values: Values, node: Node, viewer: int) -> tuple[Any, Any]:
    if keeps_totals(rules):
        return np.float32(0), np.float32(1)
    win, tie, loss = _by_result(rules, values, node, viewer, True)
    high, low, half = max(win, tie, loss), min(win, tie, loss), np.float32(0.5)
    return (high + low) * half, max((high - low) * half, np.float32(LEAST_SCALE))


@_inlined
def _add_up_by_totals(
    rules: Rules, values: Values, node: Node, viewer: int, reach: Floats, work: Floats
) -> None:
    holdings, columns, out, other = work[0], work[1], work[2], 1 - viewer
    table, kinds = values[node.rounds_left - 1, other], 2 * rules.max_rank
    for kind in range(kinds):
        holdings[kind] = node.left[kind] * reach[kind]
        gain = score_gain(rules, node.visible[other] + card_of(rules, kind), False)
        columns[kind] = place_of(rules, values, node.figures[other] + gain)
    for kind in range(kinds):
        gain = score_gain(rules, node.visible[viewer] + card_of(rules, kind), False)
        row = table[place_of(rules, values, node.figures[viewer] + gain)]
        summed = -reach[kind] * row[np.uint32(columns[kind])]
        for theirs in range(kinds):
            summed += holdings[theirs] * row[np.uint32(columns[theirs])]
        out[kind] = summed


@_inlined
def _pick(cost: Any, other_cost: Any, payoffs: tuple[Any, Any, Any]) -> Any:
    win, tie, loss = payoffs
    return win if cost < other_cost else loss if cost > other_cost else tie


@_inlined
def _add_up_by_result(
    rules: Rules, payoffs: tuple[Any, Any, Any], node: Node, viewer: int, reach: Floats, work: Floats
) -> None:
    holdings, costs, out = work[0], work[1], work[2]
    for kind in range(2 * rules.max_rank):
        holdings[kind] = node.left[kind] * reach[kind]
        costs[kind] = round_cost(node.visible[1 - viewer] + card_of(rules, kind))
    for kind in range(2 * rules.max_rank):
        cost = np.float32(round_cost(node.visible[viewer] + card_of(rules, kind)))
        summed = -reach[kind] * _pick(cost, costs[kind], payoffs)
        for lane in range(LANES):
            summed += holdings[lane] * _pick(cost, costs[lane], payoffs)
        out[kind] = summed


@_inlined
def add_up_payoffs(
    rules: Rules, values: Values, node: Node, viewer: int, reach: Floats, work: Floats
) -> None:
    """Leave the opponent's weight on each hidden card in `work[0]`, and in `work[2]` the weighted sum of the
    scaled payoffs for each of the viewer's, which is one copy that the opponent cannot hold.
    """
    if keeps_totals(rules):
        _add_up_by_totals(rules, values, node, viewer, reach, work)
    else:
        win, tie, loss = _by_result(rules, values, node, viewer, True)
        middle, scale = _middle_and_scale(rules, values, node, viewer)
        scaled = (win - middle) / scale, (tie - middle) / scale, (loss - middle) / scale
        _add_up_by_result(rules, scaled, node, viewer, reach, work)


@_fast
def scales_of(rules: Rules, values: Values, nodes: Nodes, viewers: NDArray[np.int8]) -> NDArray[np.float64]:
    """For each node a middle and a scale, as (2, nodes): a payoff is the first, plus the second scaled."""
    result = np.empty((2, len(nodes)))
    for row in range(len(nodes)):
        result[0, row], result[1, row] = _middle_and_scale(rules, values, nodes[row], viewers[row])
    return result


@_fast
def counterfactual_values(
    rules: Rules, values: Values, showdowns: Nodes, viewers: NDArray[np.int8], reach: Floats
) -> Floats:
    """Of the standings that follow these showdowns, unscaled, as (nodes, kinds)."""
    result, work = np.empty(reach.shape, np.float32), np.zeros((3, LANES), np.float32)
    for row in range(len(showdowns)):
        node, viewer = showdowns[row], viewers[row]
        if keeps_totals(rules):
            _add_up_by_totals(rules, values, node, viewer, reach[row], work)
        else:
            _add_up_by_result(
                rules, _by_result(rules, values, node, viewer, False), node, viewer, reach[row], work
            )
        unseen = unseen_cards(rules, node)
        for kind in range(2 * rules.max_rank):
            result[row, kind] = work[2, kind] * node.left[kind] / (unseen * (unseen - 1))
    return result
