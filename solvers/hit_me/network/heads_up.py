"""A node of two players as one seat's networks read it. Where a score is kept, the standing comes last."""

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import MATCH, MAX_RANK, RUNNING_TOTAL, SIGNED_TOTAL, Rules, card_of, round_cost
from handzoo.solvers.hit_me.arrays import Record
from handzoo.solvers.hit_me.network import heads_up_payoffs
from handzoo.solvers.hit_me.network.hands import (
    HAND_WIDTH,
    PAIR_WIDTH,
    RANGE_MASS,
    TOTALS,
    FeatureRow,
    Slots,
    fast_inlined,
    showing,
    slot_of,
    write_hand,
    write_own_hand,
    write_plausible_range,
    write_seating,
)
from handzoo.solvers.hit_me.network.views import View
from handzoo.solvers.hit_me.public.tree import Node, copies_left, is_asked, unseen_cards

HORIZON = 4  # A longer game is read as one with this many rounds left, and a lead that is as safe.
LEAD_STEPS = 16
HANDICAPS = 28

ROUNDS_AT = PAIR_WIDTH
LEAD_AT = ROUNDS_AT + HORIZON - 1
HANDICAPS_AT = LEAD_AT + 2 * (LEAD_STEPS + 1)
WIDTH_WITH_STANDING = HANDICAPS_AT + 2 * HANDICAPS

SCRATCH = heads_up_payoffs.SCRATCH
write_counterfactual_values = heads_up_payoffs.write_counterfactual_values


@fast_inlined
def write_policy_row(rules: Rules, node: Node, inputs: Floats, slots: Slots, scratch: Record) -> None:
    """The mover's inputs to a policy network."""
    _write_hands(rules, node, node.to_move, inputs, slots)
    write_plausible_range(rules, node, 1 - node.to_move, inputs[HAND_WIDTH:])
    _write_standing(rules, node, node.to_move, inputs)


@fast_inlined
def write_value_row(rules: Rules, view: View, row: FeatureRow, scratch: Record) -> None:
    """The viewer's inputs to a value network, with the node's showdown and weight."""
    node = view.node
    _write_hands(rules, node, view.viewer, row.inputs, row.slots)
    heads_up_payoffs.add_up_payoffs(rules, view, scratch)
    all_holdings = np.float32(0)
    for holding in scratch.holdings:
        all_holdings += holding

    tiny = np.float32(1e-30)
    scale = np.float32(RANGE_MASS) / max(all_holdings, tiny)
    unseen = unseen_cards(rules, node)
    chance_of_deal = np.float32(view.chance / (unseen * (unseen - 1)))
    other_showing = showing(rules, node, 1 - view.viewer)
    for kind in range(2 * rules.max_rank):
        row.inputs[HAND_WIDTH + slot_of(other_showing, card_of(rules, kind))] += (
            scratch.holdings[kind] * scale
        )
        mass = max(all_holdings - view.reach[0, kind], np.float32(0))
        row.showdown[kind] = min(max(scratch.payoffs[kind] / max(mass, tiny), -1), 1)
        row.weight[kind] = copies_left(rules, node, kind) * mass * chance_of_deal

    _write_standing(rules, node, view.viewer, row.inputs)
    if rules.mode == SIGNED_TOTAL:
        _write_without_score(rules, view, scratch.holdings, scale, row.inputs)


@fast_inlined
def _write_hands(rules: Rules, node: Node, viewer: int, out: Floats, slots: Slots) -> None:
    """All but the opponent's range."""
    write_own_hand(rules, node, viewer, out, slots)
    write_hand(rules, node, 1 - viewer, out[HAND_WIDTH:])
    write_seating(rules, node, viewer, 1 - viewer, out)


@fast_inlined
def _write_standing(rules: Rules, node: Node, viewer: int, out: Floats) -> None:
    """The rounds left and the viewer's lead, if the row has room. Both ranges must have been written."""
    if len(out) == PAIR_WIDTH:
        return
    if node.rounds_left > 1:
        out[ROUNDS_AT + min(node.rounds_left, HORIZON) - 2] = 1

    # The spread of what is still to come grows as the square root of the rounds.
    shrinking = min(HORIZON / node.rounds_left, 1.0) ** 0.5
    more_points = (node.seats[viewer].score - node.seats[1 - viewer].score) * shrinking
    worth_of_point = int(rules.mode == MATCH) - int(rules.mode == RUNNING_TOTAL)
    lead = int(np.rint(more_points)) * worth_of_point
    lead_at = LEAD_AT + (LEAD_STEPS + 1) * (lead < 0)
    out[lead_at] = min(abs(lead) / LEAD_STEPS, 3)
    for step in range(min(abs(lead), LEAD_STEPS)):
        out[lead_at + 1 + step] = 1

    if rules.mode == RUNNING_TOTAL:
        # Each range again, by the distance from zero that the other hand must beat.
        for hand in range(2):
            for slot in range(TOTALS):
                to_beat = round_cost(slot - MAX_RANK) + (lead if hand else -lead)
                place = hand * HANDICAPS + min(max(to_beat + 1, 0), HANDICAPS - 1)
                out[HANDICAPS_AT + place] += out[hand * HAND_WIDTH + slot] * np.float32(0.5)


@fast_inlined
def _write_without_score(rules: Rules, view: View, holdings: Floats, scale: np.float32, out: Floats) -> None:
    """The opponent's score apart from its cards, by which to foresee an agent that plays each round alone.

    A signed total has no lead, so these take the places of the lead and the handicaps.
    """
    other = view.node.seats[1 - view.viewer]
    for kind in range(2 * rules.max_rank):
        distance = min(round_cost(other.visible + card_of(rules, kind)), LEAD_STEPS)
        out[LEAD_AT + distance] += holdings[kind] * scale
    score = abs(other.score)
    for step in range(min(score, HANDICAPS)):
        out[HANDICAPS_AT + step] = 0.5
    if score < HANDICAPS and is_asked(rules, view.node, 1 - view.viewer):
        out[HANDICAPS_AT + HANDICAPS + score] = 4
