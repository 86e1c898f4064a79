"""The terminal payoffs of three or four players, which depend on who shares the round's first place.

Seats are counted from the viewer, and a set of winners has a bit for each.
"""

from typing import Any

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.core.simd import full, if_above, load, store, width_of
from handzoo.envs.base.seats import place_score, seat_after
from handzoo.envs.hit_me.rules import ROUND, Rules, card_of, round_cost
from handzoo.solvers.hit_me.network.hands import LANES, fast_inlined
from handzoo.solvers.hit_me.public.standings import LEAST_SCALE, Values
from handzoo.solvers.hit_me.public.tree import Node, unseen_cards

# Rows of the scratch array. The last three have one for each seat.
STAKES, LEFT, SUMS, LAST_REACH, COSTS, BELOW, UP_TO, FREE_ROW = 0, 1, 2, 3, 4, 8, 12, 16
VIEWER = 1
KINDS, COUNTING = width_of(LANES, np.float32), np.arange(LANES, dtype=np.float32)
NEVER_WINS = np.float32(1e6)


@fast_inlined
def _write_stakes(rules: Rules, values: Values, node: Node, viewer: int, pays: bool, out: Floats) -> None:
    """For each set of winners."""
    side, position = values.shape[2], seat_after(viewer, rules.players - 1, rules.players)
    for winners in range(1, 1 << rules.players):
        sharing, others = winners & VIEWER, 0
        for distance in range(1, rules.players):
            won = winners >> distance & 1
            others = others * side + node.figures[seat_after(viewer, distance, rules.players)] + won
            sharing += won
        if rules.mode == ROUND:
            out[winners] = pays * place_score(winners & VIEWER != 0, sharing, rules.players)
        else:
            out[winners] = values[
                node.rounds_left - 1, position, node.figures[viewer] + (winners & 1), others
            ]


@fast_inlined
def middle_and_scale(rules: Rules, values: Values, node: Node, viewer: int, work: Floats) -> tuple[Any, Any]:
    """It also leaves the scaled stakes in `work`."""
    stakes, half = work[STAKES], np.float32(0.5)
    _write_stakes(rules, values, node, viewer, True, stakes)
    high = low = stakes[VIEWER]
    for winners in range(1, 1 << rules.players):
        high, low = max(high, stakes[winners]), min(low, stakes[winners])
    middle, scale = (high + low) * half, max((high - low) * half, np.float32(LEAST_SCALE))
    for winners in range(1, 1 << rules.players):
        stakes[winners] = (stakes[winners] - middle) / scale
    return middle, scale


@fast_inlined
def hidden_deals(rules: Rules, node: Node) -> float:
    ways, unseen = 1.0, unseen_cards(rules, node)
    for seat in range(rules.players):
        ways *= unseen - seat
    return ways


@fast_inlined
def write_masses(rules: Rules, node: Node, reach: Floats, out: Floats) -> None:
    """For each of the viewer's hidden cards, the opponents' joint reach summed over the deals of theirs.

    No two seats hide the same copy, which inclusion–exclusion allows for.
    """
    is_four, last = rules.players == 4, rules.players - 2
    all_a = all_b = all_c = all_ab = all_ac = all_bc = all_abc = 0.0
    for kind in range(2 * rules.max_rank):
        left, a, b, c = np.float64(node.left[kind]), reach[0, kind], reach[1, kind], reach[last, kind]
        all_a, all_b, all_c = all_a + left * a, all_b + left * b, all_c + left * c
        all_ab, all_ac, all_bc = all_ab + left * a * b, all_ac + left * a * c, all_bc + left * b * c
        all_abc += left * a * b * c
    for kind in range(2 * rules.max_rank):
        x, y, z = np.float64(reach[0, kind]), np.float64(reach[1, kind]), np.float64(reach[last, kind])
        first_two = (all_a - x) * (all_b - y) - (all_ab - x * y)
        shared = (all_ac - x * z) * (all_b - y) + (all_bc - y * z) * (all_a - x) - 2 * (all_abc - x * y * z)
        out[kind] = node.left[kind] * max(first_two * (all_c - z) - shared if is_four else first_two, 0.0)


@fast_inlined
def _by_cost(cost: Any, rival: Any, if_lower: Any, if_equal: Any, if_higher: Any) -> Any:
    return if_above(cost, rival, if_higher, if_above(cost, rival - np.float32(0.5), if_equal, if_lower))


@fast_inlined
def _lay_out(rules: Rules, node: Node, viewer: int, reach: Floats, work: Floats) -> Any:
    """Each seat's costs, and the last opponent's weight below each and up to it. Returns all its weight."""
    kinds, last = 2 * rules.max_rank, rules.players - 1
    for kind in range(kinds):
        work[LEFT, kind], work[LAST_REACH, kind] = node.left[kind], reach[last - 1, kind]
        for seat in range(rules.players):
            visible = node.visible[seat_after(viewer, seat, rules.players)]
            work[COSTS + seat, kind] = round_cost(visible + card_of(rules, kind))
    everything = np.float32(0)
    for seat in range(last):
        costs, everything = load(work, COSTS + seat, KINDS), np.float32(0)
        below = up_to = full(0, KINDS)
        for kind in range(kinds):
            weight, cost = work[LEFT, kind] * work[LAST_REACH, kind], work[COSTS + last, kind]
            below, up_to = below + (cost < costs) * weight, up_to + (cost - 1 < costs) * weight
            everything += weight
        store(work, BELOW + seat, below)
        store(work, UP_TO + seat, up_to)
    return everything


@fast_inlined
def add_up_showdowns(rules: Rules, node: Node, viewer: int, reach: Floats, work: Floats) -> None:
    """Leave in `work[SUMS]`, for each of the viewer's hidden cards, the stakes summed over every deal.

    The viewer's cards are the lanes, the last opponent's are summed beforehand, and the rest are enumerated.
    """
    kinds, last, stakes, is_four = 2 * rules.max_rank, rules.players - 1, work[STAKES], rules.players == 4
    everything, joins = _lay_out(rules, node, viewer, reach, work), 1 << last
    own, kind, left = load(work, COSTS, KINDS), load(COUNTING, 0, KINDS), load(work, LEFT, KINDS)
    theirs, their_reach, sums = work[COSTS + last], work[LAST_REACH], full(0, KINDS)
    for a in range(kinds):
        for b in range(kinds if is_four else 1):
            weight = (
                work[LEFT, a] * reach[0, a] * ((work[LEFT, b] - (a == b)) * reach[1, b] if is_four else 1)
            )
            if weight <= 0:
                continue
            cost_a, cost_b = work[COSTS + 1, a], work[COSTS + 2, b] if is_four else NEVER_WINS
            best, winners = min(cost_a, cost_b), 2 * (cost_a <= cost_b) + 4 * (cost_b <= cost_a)
            seat, card = (1, a) if cost_a <= cost_b else (2, b)
            below = if_above(own, best, work[BELOW + seat, card], load(work, BELOW, KINDS))
            up_to = if_above(own, best, work[UP_TO + seat, card], load(work, UP_TO, KINDS))
            # What the viewer gets if the last opponent wins alone, ties with the best of the rest, or loses.
            lost, to_beat = stakes[joins], if_above(own, best, best, own)
            tied = _by_cost(
                own, best, stakes[VIEWER | joins], stakes[VIEWER | winners | joins], stakes[winners | joins]
            )
            clear = _by_cost(own, best, stakes[VIEWER], stakes[VIEWER | winners], stakes[winners])
            summed = below * lost + (up_to - below) * tied + (everything - up_to) * clear
            # It cannot hide a copy that another seat does.
            summed -= _by_cost(load(theirs, 0, KINDS), to_beat, lost, tied, clear) * load(
                their_reach, 0, KINDS
            )
            summed -= _by_cost(to_beat, theirs[a], clear, tied, lost) * their_reach[a]
            summed -= _by_cost(to_beat, theirs[b], clear, tied, lost) * (their_reach[b] * is_four)
            sums += summed * (left - (kind == a) - (kind == b) * np.float32(is_four)) * weight
    store(work, SUMS, sums)


@fast_inlined
def write_later_values(
    rules: Rules, values: Values, node: Node, viewer: int, reaches: Floats, work: Floats, out: Floats
) -> None:
    _write_stakes(rules, values, node, viewer, False, work[STAKES])
    add_up_showdowns(rules, node, viewer, reaches, work)
    for kind in range(2 * rules.max_rank):
        out[kind] = work[SUMS, kind] / hidden_deals(rules, node)
