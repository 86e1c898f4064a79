"""The terminal payoffs of two players."""

from typing import Any

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import ROUND, WINNER_DEALS, Rules, card_of, round_cost, score_gain
from handzoo.solvers.hit_me.network.hands import LANES, fast_inlined
from handzoo.solvers.hit_me.public.standings import LEAST_SCALE, Values, keeps_totals, place_of, value_after
from handzoo.solvers.hit_me.public.tree import Node, unseen_cards


@fast_inlined
def _by_result(rules: Rules, values: Values, node: Node, viewer: int, pays: bool) -> tuple[Any, Any, Any]:
    """The payoffs of a win, a tie and a loss, where the totals do not matter."""
    paid = np.float32(pays & ((rules.mode == ROUND) | (rules.mode == WINNER_DEALS)))
    near, far = np.int64(0), np.int64(1)  # A literal would be compiled apart.
    return (
        value_after(rules, values, node, viewer, near, far) + paid,
        value_after(rules, values, node, viewer, near, near),
        value_after(rules, values, node, viewer, far, near) - paid,
    )


@fast_inlined
def middle_and_scale(rules: Rules, values: Values, node: Node, viewer: int, work: Floats) -> tuple[Any, Any]:
    if keeps_totals(rules):
        return np.float32(0), np.float32(1)
    win, tie, loss = _by_result(rules, values, node, viewer, True)
    high, low, half = max(win, tie, loss), min(win, tie, loss), np.float32(0.5)
    return (high + low) * half, max((high - low) * half, np.float32(LEAST_SCALE))


@fast_inlined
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


@fast_inlined
def _pick(cost: Any, other_cost: Any, payoffs: tuple[Any, Any, Any]) -> Any:
    win, tie, loss = payoffs
    return win if cost < other_cost else loss if cost > other_cost else tie


@fast_inlined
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


@fast_inlined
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
        middle, scale = middle_and_scale(rules, values, node, viewer, work)
        scaled = (win - middle) / scale, (tie - middle) / scale, (loss - middle) / scale
        _add_up_by_result(rules, scaled, node, viewer, reach, work)


@fast_inlined
def write_later_values(
    rules: Rules, values: Values, node: Node, viewer: int, reaches: Floats, work: Floats, out: Floats
) -> None:
    if keeps_totals(rules):
        _add_up_by_totals(rules, values, node, viewer, reaches[0], work)
    else:
        _add_up_by_result(
            rules, _by_result(rules, values, node, viewer, False), node, viewer, reaches[0], work
        )
    unseen = unseen_cards(rules, node)
    for kind in range(2 * rules.max_rank):
        out[kind] = work[2, kind] * node.left[kind] / (unseen * (unseen - 1))
