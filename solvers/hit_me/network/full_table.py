"""A node of three or four players as one seat's networks read it.

It begins as a node of two does, so that a network can go on from one for two. Opponents who may still act
come first, in turn order. They are also summed up as the chance that all are worse than a given total.
"""

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.rules import MAX_RANK, ROUND, Rules, card_of, round_cost
from handzoo.solvers.hit_me.arrays import Record
from handzoo.solvers.hit_me.network import full_table_payoffs
from handzoo.solvers.hit_me.network.hands import (
    DECK_AT,
    HAND_WIDTH,
    LANES,
    MOST_SEATS,
    PAIR_WIDTH,
    RANGE_MASS,
    TOTALS,
    FeatureRow,
    Slots,
    fast_inlined,
    slot_of,
    write_hand,
    write_own_hand,
    write_plausible_range,
    write_seating,
)
from handzoo.solvers.hit_me.network.stakes import VIEWER
from handzoo.solvers.hit_me.network.views import View
from handzoo.solvers.hit_me.public.tree import OVER, Node, copies_left, is_asked

TABLE_COSTS = 14  # Costs at which the whole table is summed up.
HAND_COSTS = 8  # The same for each opponent.
MOST_LEAD = 2
MOST_ROUNDS = 3
LEADS = 2 * MOST_LEAD + 1

BEATS_FINISHED_AT = PAIR_WIDTH
BEATS_ALL_AT = BEATS_FINISHED_AT + TABLE_COSTS
ACTING_AT = BEATS_ALL_AT + TABLE_COSTS
ROUNDS_AT = ACTING_AT + MOST_SEATS
SUMMARIES_AT = ROUNDS_AT + MOST_ROUNDS * MOST_SEATS
SUMMARY_WIDTH = HAND_COSTS + MOST_ROUNDS * LEADS  # Of one opponent.
HANDS_AT = SUMMARIES_AT + (MOST_SEATS - 1) * SUMMARY_WIDTH  # Of the opponents after the first.

SCRATCH = np.dtype(
    [
        *full_table_payoffs.SCRATCH_FIELDS,
        ("masses", np.float32, (LANES,)),  # By the viewer's hidden card.
        # By cost.
        ("shares", np.float32, (LANES,)),  # One opponent's range.
        ("beats_finished", np.float32, (LANES,)),  # The chance that it beats every finished hand,
        ("beats_all", np.float32, (LANES,)),  # and every hand.
    ],
    align=True,
)
write_counterfactual_values = full_table_payoffs.write_counterfactual_values


@fast_inlined
def write_policy_row(rules: Rules, node: Node, inputs: Floats, slots: Slots, scratch: Record) -> None:
    """The mover's inputs to a policy network."""
    viewer = node.to_move
    write_own_hand(rules, node, viewer, inputs, slots)
    for distance in range(1, rules.players):
        hand = inputs[_hand_at(_place_of(rules, node, viewer, distance)) :]
        write_plausible_range(rules, node, seat_after(viewer, distance, rules.players), hand)
    _write_table(rules, node, viewer, inputs, scratch)


@fast_inlined
def write_value_row(rules: Rules, view: View, row: FeatureRow, scratch: Record) -> None:
    """The viewer's inputs to a value network, with the node's showdown and weight."""
    node = view.node
    write_own_hand(rules, node, view.viewer, row.inputs, row.slots)
    for distance in range(1, rules.players):
        hand = row.inputs[_hand_at(_place_of(rules, node, view.viewer, distance)) :]
        seat = seat_after(view.viewer, distance, rules.players)
        _write_range(rules, node, seat, view.reach[distance - 1], hand)
    _write_table(rules, node, view.viewer, row.inputs, scratch)

    full_table_payoffs.write_masses(rules, view, scratch.masses)
    chance_of_deal = view.chance / full_table_payoffs.hidden_deals(rules, node)
    for kind in range(2 * rules.max_rank):
        row.weight[kind] = scratch.masses[kind] * chance_of_deal

    if node.to_move != OVER:
        _guess_showdown(rules, view, scratch.beats_all, row.showdown)
        return
    full_table_payoffs.add_up_payoffs(rules, view, scratch)
    for kind in range(2 * rules.max_rank):
        mean = scratch.payoffs[kind] / max(scratch.masses[kind], np.float32(1e-30))
        row.showdown[kind] = min(max(mean, -1), 1)


@fast_inlined
def _place_of(rules: Rules, node: Node, viewer: int, distance: int) -> int:
    """Where among the opponents the one this far to the viewer's left is written."""
    own_rank = _rank(rules, node, viewer, distance)
    place = 0
    for other in range(1, rules.players):
        place += _rank(rules, node, viewer, other) < own_rank
    return place


@fast_inlined
def _rank(rules: Rules, node: Node, viewer: int, distance: int) -> int:
    """Finished hands come last, with the nearest to zero first."""
    seat = seat_after(viewer, distance, rules.players)
    if is_asked(rules, node, seat):
        return distance
    return int(distance + MOST_SEATS * (1 + abs(node.seats[seat].visible)))


@fast_inlined
def _hand_at(place: int) -> int:
    return HANDS_AT + (place - 1) * HAND_WIDTH if place else HAND_WIDTH


@fast_inlined
def _write_range(rules: Rules, node: Node, seat: int, reach: Floats, hand: Floats) -> None:
    mass = np.float32(0)
    for kind in range(2 * rules.max_rank):
        mass += copies_left(rules, node, kind) * reach[kind]
    scale = np.float32(RANGE_MASS) / max(mass, np.float32(1e-30))
    for kind in range(2 * rules.max_rank):
        slot = slot_of(node.seats[seat].visible, card_of(rules, kind))
        hand[slot] += copies_left(rules, node, kind) * reach[kind] * scale


@fast_inlined
def _write_table(rules: Rules, node: Node, viewer: int, out: Floats, scratch: Record) -> None:
    """All the rest, once the viewer's hand and the opponents' ranges are written."""
    for cost in range(LANES):
        scratch.beats_finished[cost] = 1
        scratch.beats_all[cost] = 1
    rounds = min(node.rounds_left, MOST_ROUNDS) - 1
    acting = 0
    for distance in range(1, rules.players):
        seat = seat_after(viewer, distance, rules.players)
        place = _place_of(rules, node, viewer, distance)
        hand = out[_hand_at(place) :]
        summary = out[SUMMARIES_AT + place * SUMMARY_WIDTH :]
        is_finished = not is_asked(rules, node, seat)
        acting += not is_finished

        write_hand(rules, node, seat, hand)
        if is_finished:  # It draws no more, so it needs no deck.
            for kind in range(2 * MAX_RANK):
                hand[DECK_AT + kind] = 0
        if place == 0:
            write_seating(rules, node, viewer, seat, out)
        _sum_up(hand, is_finished, summary, scratch)
        if rules.mode != ROUND:
            lead = min(max(node.seats[seat].score - node.seats[viewer].score, -MOST_LEAD), MOST_LEAD)
            summary[HAND_COSTS + rounds * LEADS + MOST_LEAD + lead] = 1

    for cost in range(TABLE_COSTS):
        out[BEATS_FINISHED_AT + cost] = 2 * (1 - scratch.beats_finished[cost])
        out[BEATS_ALL_AT + cost] = 2 * scratch.beats_all[cost]
    out[ACTING_AT + acting] = 1
    if rules.mode != ROUND:
        out[ROUNDS_AT + rounds * MOST_SEATS + viewer] = 1


@fast_inlined
def _sum_up(hand: Floats, is_finished: bool, summary: Floats, scratch: Record) -> None:
    """Write one opponent's chance of each cost or less, and count it in the table's."""
    for cost in range(LANES):
        scratch.shares[cost] = 0
    mass = np.float32(1e-30)
    for slot in range(TOTALS):
        scratch.shares[min(round_cost(slot - MAX_RANK), LANES - 1)] += hand[slot]
        mass += hand[slot]
    so_far = np.float32(0)
    for cost in range(LANES):
        so_far += scratch.shares[cost] / mass
        scratch.beats_all[cost] *= max(1 - so_far, 0)
        scratch.beats_finished[cost] *= max(1 - so_far * is_finished, 0)
        if cost < HAND_COSTS:
            summary[cost] = so_far


@fast_inlined
def _guess_showdown(rules: Rules, view: View, beats_all: Floats, out: Floats) -> None:
    """As if the hidden cards were independent, and every tie were with one seat."""
    stakes = view.stakes.by_winners
    tie = np.float32(0)
    loss = np.float32(0)
    for distance in range(1, rules.players):
        tie += stakes[VIEWER | 1 << distance] / (rules.players - 1)
        loss += stakes[1 << distance] / (rules.players - 1)
    for kind in range(2 * rules.max_rank):
        cost = min(round_cost(view.node.seats[view.viewer].visible + card_of(rules, kind)), LANES - 1)
        wins = beats_all[cost]
        wins_or_ties = beats_all[cost - 1] if cost else np.float32(1)
        out[kind] = wins * stakes[VIEWER] + (wins_or_ties - wins) * tie + (1 - wins_or_ties) * loss
