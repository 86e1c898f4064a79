"""A showdown of three or four players, summed over the opponents' hidden cards.

Seats are counted from the viewer, so the opponents are `a`, `b` and, with four players, `c`.
"""

from typing import Any

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.core.simd import Vector, full, if_above, load, store, width_of
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.rules import Rules, card_of, round_cost
from handzoo.solvers.hit_me.arrays import Record
from handzoo.solvers.hit_me.network.hands import LANES, MOST_SEATS, fast_inlined
from handzoo.solvers.hit_me.network.stakes import VIEWER
from handzoo.solvers.hit_me.network.views import View
from handzoo.solvers.hit_me.public.tree import Node, copies_left, unseen_cards

KINDS = width_of(LANES, np.float32)
COUNTING = np.arange(LANES, dtype=np.float32)
NEVER_WINS = np.float32(1e6)

# Of a scratch record, each by hidden card. It starts blank, and `left` stays so past the last kind.
SCRATCH_FIELDS: list[Any] = [
    ("left", np.float32, (LANES,)),
    ("last_reach", np.float32, (LANES,)),  # Of the last opponent.
    ("costs", np.float32, (MOST_SEATS, LANES)),
    ("below", np.float32, (MOST_SEATS, LANES)),  # The last opponent's weight on costs below each of those,
    ("up_to", np.float32, (MOST_SEATS, LANES)),  # and on costs no higher.
    ("payoffs", np.float32, (LANES,)),
]


@fast_inlined
def hidden_deals(rules: Rules, node: Node) -> float:
    """The number of ways to deal every seat its hidden card."""
    unseen = unseen_cards(rules, node)
    ways = 1.0
    for seat in range(rules.players):
        ways *= unseen - seat
    return ways


@fast_inlined
def write_masses(rules: Rules, view: View, out: Floats) -> None:
    """For each of the viewer's hidden cards, the opponents' joint reach summed over the deals of theirs.

    No two seats hide the same copy, which inclusion–exclusion allows for.
    """
    reach = view.reach
    last = rules.players - 2
    all_a = all_b = all_c = all_ab = all_ac = all_bc = all_abc = 0.0
    for kind in range(2 * rules.max_rank):
        left = np.float64(copies_left(rules, view.node, kind))
        a, b, c = reach[0, kind], reach[1, kind], reach[last, kind]
        all_a += left * a
        all_b += left * b
        all_c += left * c
        all_ab += left * a * b
        all_ac += left * a * c
        all_bc += left * b * c
        all_abc += left * a * b * c
    for kind in range(2 * rules.max_rank):
        # What each opponent's reach would be for the copy that the viewer hides.
        x, y, z = np.float64(reach[0, kind]), np.float64(reach[1, kind]), np.float64(reach[last, kind])
        mass = (all_a - x) * (all_b - y) - (all_ab - x * y)
        if rules.players == 4:
            shared = (all_ac - x * z) * (all_b - y) + (all_bc - y * z) * (all_a - x)
            mass = mass * (all_c - z) - (shared - 2 * (all_abc - x * y * z))
        out[kind] = copies_left(rules, view.node, kind) * max(mass, 0.0)


@fast_inlined
def add_up_payoffs(rules: Rules, view: View, scratch: Record) -> None:
    """Fill `scratch.payoffs`, for each of the viewer's hidden cards, with the stakes summed over every deal.

    The viewer's cards are the lanes, the last opponent's are summed beforehand, and the rest are enumerated.
    """
    kinds = 2 * rules.max_rank
    is_four = rules.players == 4
    last_weight = _lay_out(rules, view, scratch)
    kind = load(COUNTING, 0, KINDS)
    left = load(scratch.left, 0, KINDS)
    sums = full(0, KINDS)
    for a in range(kinds):
        for b in range(kinds if is_four else 1):
            weight_of_b = (scratch.left[b] - (a == b)) * view.reach[1, b] if is_four else 1
            weight = scratch.left[a] * view.reach[0, a] * weight_of_b
            if weight > 0:
                own_copies = left - (kind == a) - (kind == b) * np.float32(is_four)
                summed = _against_last(rules, view.stakes.by_winners, (a, b), last_weight, scratch)
                sums += summed * own_copies * weight
    store(scratch.payoffs, 0, sums)


@fast_inlined
def write_counterfactual_values(rules: Rules, view: View, scratch: Record, out: Floats) -> None:
    """Of a showdown, for each of the viewer's hidden cards."""
    add_up_payoffs(rules, view, scratch)
    for kind in range(2 * rules.max_rank):
        out[kind] = scratch.payoffs[kind] / hidden_deals(rules, view.node)


@fast_inlined
def _lay_out(rules: Rules, view: View, scratch: Record) -> np.float32:
    """Fill all of `scratch` but the payoffs. Returns the last opponent's whole weight."""
    kinds = 2 * rules.max_rank
    last = rules.players - 1
    for kind in range(kinds):
        scratch.left[kind] = copies_left(rules, view.node, kind)
        scratch.last_reach[kind] = view.reach[last - 1, kind]
        for seat in range(rules.players):
            visible = view.node.seats[seat_after(view.viewer, seat, rules.players)].visible
            scratch.costs[seat, kind] = round_cost(visible + card_of(rules, kind))
    last_weight = np.float32(0)
    for seat in range(last):
        costs = load(scratch.costs, seat, KINDS)
        below = up_to = full(0, KINDS)
        last_weight = np.float32(0)
        for kind in range(kinds):
            weight = scratch.left[kind] * scratch.last_reach[kind]
            last_cost = scratch.costs[last, kind]
            below += (last_cost < costs) * weight
            up_to += (last_cost - 1 < costs) * weight
            last_weight += weight
        store(scratch.below, seat, below)
        store(scratch.up_to, seat, up_to)
    return last_weight


@fast_inlined
def _against_last(
    rules: Rules, stakes: Floats, hidden: tuple[int, int], last_weight: np.float32, scratch: Record
) -> Vector:
    """The stakes summed over the last opponent's hidden card, given the kinds that the others hide."""
    a, b = hidden
    is_four = rules.players == 4
    last = rules.players - 1
    last_bit = 1 << last
    own = load(scratch.costs, 0, KINDS)
    cost_a = scratch.costs[1, a]
    cost_b = scratch.costs[2, b] if is_four else NEVER_WINS
    best = min(cost_a, cost_b)
    winners = 2 * (cost_a <= cost_b) + 4 * (cost_b <= cost_a)

    # The last opponent has to beat the best of the rest, the viewer included.
    to_beat = if_above(own, best, best, own)
    seat, kind = (1, a) if cost_a <= cost_b else (2, b)
    below = if_above(own, best, scratch.below[seat, kind], load(scratch.below, 0, KINDS))
    up_to = if_above(own, best, scratch.up_to[seat, kind], load(scratch.up_to, 0, KINDS))

    # What the viewer gets if the last opponent wins alone, ties with the best of the rest, or loses.
    if_wins = stakes[last_bit]
    if_ties = _by_cost(
        own, best, stakes[VIEWER | last_bit], stakes[VIEWER | winners | last_bit], stakes[winners | last_bit]
    )
    if_loses = _by_cost(own, best, stakes[VIEWER], stakes[VIEWER | winners], stakes[winners])
    summed = below * if_wins + (up_to - below) * if_ties + (last_weight - up_to) * if_loses

    # It cannot hide a copy that another seat does.
    with_viewers_card = _by_cost(load(scratch.costs, last, KINDS), to_beat, if_wins, if_ties, if_loses)
    with_a = _by_cost(to_beat, scratch.costs[last, a], if_loses, if_ties, if_wins)
    with_b = _by_cost(to_beat, scratch.costs[last, b], if_loses, if_ties, if_wins)
    summed -= with_viewers_card * load(scratch.last_reach, 0, KINDS)
    summed -= with_a * scratch.last_reach[a]
    summed -= with_b * (scratch.last_reach[b] * is_four)
    return summed


@fast_inlined
def _by_cost(cost: Vector, rival: Any, if_lower: Any, if_equal: Any, if_higher: Any) -> Vector:
    return if_above(cost, rival, if_higher, if_above(cost, rival - np.float32(0.5), if_equal, if_lower))
