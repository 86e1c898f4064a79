"""A showdown of two players, summed over the opponent's hidden card."""

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import Rules, card_of, round_cost, score_gain
from handzoo.solvers.hit_me.arrays import Record
from handzoo.solvers.hit_me.network.hands import LANES, fast_inlined
from handzoo.solvers.hit_me.network.stakes import VIEWER
from handzoo.solvers.hit_me.network.views import View
from handzoo.solvers.hit_me.public.standings import keeps_totals
from handzoo.solvers.hit_me.public.tree import copies_left, unseen_cards
from handzoo.solvers.hit_me.public.value_table import place_of

OPPONENT = 2  # Its bit in a set of winners.

# It starts blank, and the lanes past the last kind stay so.
SCRATCH = np.dtype(
    [
        # By the opponent's hidden card.
        ("holdings", np.float32, (LANES,)),  # The copies left, times its reach.
        ("costs", np.float32, (LANES,)),
        ("columns", np.uint32, (LANES,)),  # Of its next score, in `NodeStakes.by_scores`.
        # By the viewer's hidden card.
        ("payoffs", np.float32, (LANES,)),
    ],
    align=True,
)


@fast_inlined
def add_up_payoffs(rules: Rules, view: View, scratch: Record) -> None:
    """Fill `scratch.holdings`, and `scratch.payoffs` with the stakes weighted by them.

    The viewer's hidden card is one copy that the opponent cannot hold, so each sum leaves that one out.
    """
    for kind in range(2 * rules.max_rank):
        scratch.holdings[kind] = copies_left(rules, view.node, kind) * view.reach[0, kind]
    if keeps_totals(rules):
        _add_up_by_totals(rules, view, scratch)
    else:
        _add_up_by_result(rules, view, scratch)


@fast_inlined
def write_counterfactual_values(rules: Rules, view: View, scratch: Record, out: Floats) -> None:
    """Of a showdown, for each of the viewer's hidden cards."""
    add_up_payoffs(rules, view, scratch)
    unseen = unseen_cards(rules, view.node)
    for kind in range(2 * rules.max_rank):
        out[kind] = scratch.payoffs[kind] * copies_left(rules, view.node, kind) / (unseen * (unseen - 1))


@fast_inlined
def _add_up_by_totals(rules: Rules, view: View, scratch: Record) -> None:
    own = view.node.seats[view.viewer]
    other = view.node.seats[1 - view.viewer]
    kinds = 2 * rules.max_rank
    side = len(view.stakes.by_scores)
    for kind in range(kinds):
        gain = score_gain(rules, other.visible + card_of(rules, kind), False)
        scratch.columns[kind] = place_of(rules, side, other.score + gain)
    for kind in range(kinds):
        gain = score_gain(rules, own.visible + card_of(rules, kind), False)
        values = view.stakes.by_scores[place_of(rules, side, own.score + gain)]
        summed = -view.reach[0, kind] * values[scratch.columns[kind]]
        for theirs in range(kinds):
            summed += scratch.holdings[theirs] * values[scratch.columns[theirs]]
        scratch.payoffs[kind] = summed


@fast_inlined
def _add_up_by_result(rules: Rules, view: View, scratch: Record) -> None:
    own = view.node.seats[view.viewer]
    other = view.node.seats[1 - view.viewer]
    by_winners = view.stakes.by_winners
    stakes = by_winners[VIEWER], by_winners[VIEWER | OPPONENT], by_winners[OPPONENT]
    for kind in range(2 * rules.max_rank):
        scratch.costs[kind] = round_cost(other.visible + card_of(rules, kind))
    for kind in range(2 * rules.max_rank):
        cost = np.float32(round_cost(own.visible + card_of(rules, kind)))
        summed = -view.reach[0, kind] * _payoff(cost, scratch.costs[kind], stakes)
        for lane in range(LANES):
            summed += scratch.holdings[lane] * _payoff(cost, scratch.costs[lane], stakes)
        scratch.payoffs[kind] = summed


@fast_inlined
def _payoff(cost: np.float32, other_cost: np.float32, stakes: tuple[float, float, float]) -> float:
    win, tie, loss = stakes
    return win if cost < other_cost else loss if cost > other_cost else tie
