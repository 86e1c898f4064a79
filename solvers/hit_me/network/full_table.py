"""A position of three or four players as one seat's networks read it.

It begins as a position of two does, so that a network can go on from one for two. Opponents who may still
act come first, in turn order. They are also summed up as the chance that all are worse than a given total.
"""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.rules import MAX_RANK, ROUND, Rules, card_of, round_cost
from handzoo.solvers.hit_me.network.full_table_payoffs import (
    FREE_ROW,
    STAKES,
    SUMS,
    VIEWER,
    add_up_showdowns,
    hidden_deals,
    middle_and_scale,
    write_masses,
)
from handzoo.solvers.hit_me.network.hands import (
    DECK_AT,
    HAND_WIDTH,
    LANES,
    PAIR_WIDTH,
    Features,
    fast_inlined,
    slot_of,
    write_hand,
    write_own_hand,
    write_plausible_range,
    write_seating,
)
from handzoo.solvers.hit_me.public.standings import Values
from handzoo.solvers.hit_me.public.tree import MOST_SEATS, OVER, Node, is_asked

TABLE_LEVELS, HAND_LEVELS, LEAD, ROUNDS = 14, 8, 2, 3
BEATS_FINISHED_AT = PAIR_WIDTH
BEATS_ALL_AT = BEATS_FINISHED_AT + TABLE_LEVELS
ACTING_AT = BEATS_ALL_AT + TABLE_LEVELS
ROUNDS_AT = ACTING_AT + MOST_SEATS
SUMMARIES_AT = ROUNDS_AT + ROUNDS * MOST_SEATS
SUMMARY_WIDTH = HAND_LEVELS + ROUNDS * (2 * LEAD + 1)  # Of one opponent.
HANDS_AT = SUMMARIES_AT + (MOST_SEATS - 1) * SUMMARY_WIDTH
# Rows of the scratch array, by cost but for the last.
SHARES, BEATS_FINISHED, BEATS_ALL, MASSES = range(FREE_ROW, FREE_ROW + 4)


@fast_inlined
def _rank(rules: Rules, node: Node, viewer: int, distance: int) -> int:
    seat = seat_after(viewer, distance, rules.players)
    return distance + (0 if is_asked(rules, node, seat) else MOST_SEATS * (1 + abs(node.visible[seat])))


@fast_inlined
def _write_table(
    rules: Rules, node: Node, viewer: int, reach: Floats, out: Floats, slots: NDArray[np.int8], work: Floats
) -> None:
    """With no rows in `reach`, each opponent has its plausible range."""
    write_own_hand(rules, node, viewer, out, slots)
    for cost in range(LANES):
        work[BEATS_FINISHED, cost] = work[BEATS_ALL, cost] = 1
    acting = 0
    for distance in range(1, rules.players):
        seat, place = seat_after(viewer, distance, rules.players), 0
        for other in range(1, rules.players):
            place += _rank(rules, node, viewer, other) < _rank(rules, node, viewer, distance)
        hand = out[HANDS_AT + (place - 1) * HAND_WIDTH if place else HAND_WIDTH :]
        write_hand(rules, node, seat, hand)
        if len(reach):
            _write_range(rules, node, seat, reach[distance - 1], hand)
        else:
            write_plausible_range(rules, node, seat, hand)
        if place == 0:
            write_seating(rules, node, viewer, seat, out)
        acting += is_asked(rules, node, seat)
        _sum_up(rules, node, viewer, seat, hand, out[SUMMARIES_AT + place * SUMMARY_WIDTH :], work)
    for cost in range(TABLE_LEVELS):
        out[BEATS_FINISHED_AT + cost] = 2 * (1 - work[BEATS_FINISHED, cost])
        out[BEATS_ALL_AT + cost] = 2 * work[BEATS_ALL, cost]
    out[ACTING_AT + acting] = 1
    if rules.mode != ROUND:
        out[ROUNDS_AT + (min(node.rounds_left, ROUNDS) - 1) * MOST_SEATS + viewer] = 1


@fast_inlined
def _write_range(rules: Rules, node: Node, seat: int, reach: Floats, hand: Floats) -> None:
    everything = np.float32(0)
    for kind in range(2 * rules.max_rank):
        everything += node.left[kind] * reach[kind]
    scale = np.float32(8) / max(everything, np.float32(1e-30))
    for kind in range(2 * rules.max_rank):
        hand[slot_of(node.visible[seat], card_of(rules, kind))] += node.left[kind] * reach[kind] * scale


@fast_inlined
def _sum_up(
    rules: Rules, node: Node, viewer: int, seat: int, hand: Floats, out: Floats, work: Floats
) -> None:
    """One opponent's chance of each cost or less, and its lead. A finished hand needs no deck."""
    shares, everything, is_finished = work[SHARES], np.float32(1e-30), not is_asked(rules, node, seat)
    for cost in range(LANES):
        shares[cost] = 0
    for slot in range(DECK_AT):
        shares[min(round_cost(slot - MAX_RANK), LANES - 1)] += hand[slot]
        everything += hand[slot]
    so_far = np.float32(0)
    for cost in range(LANES):
        so_far += shares[cost] / everything
        work[BEATS_ALL, cost] *= max(1 - so_far, 0)
        work[BEATS_FINISHED, cost] *= max(1 - so_far * is_finished, 0)
        if cost < HAND_LEVELS:
            out[cost] = so_far
    if is_finished:
        for place in range(2 * MAX_RANK):
            hand[DECK_AT + place] = 0
    if rules.mode != ROUND:
        lead = min(max(node.figures[seat] - node.figures[viewer], -LEAD), LEAD)
        out[HAND_LEVELS + (min(node.rounds_left, ROUNDS) - 1) * (2 * LEAD + 1) + LEAD + lead] = 1


@fast_inlined
def _guess_showdown(rules: Rules, node: Node, viewer: int, work: Floats, out: Floats) -> None:
    """As if the hidden cards were independent, and every tie were with one seat."""
    stakes, tie, loss = work[STAKES], np.float32(0), np.float32(0)
    for distance in range(1, rules.players):
        tie += stakes[VIEWER | 1 << distance] / (rules.players - 1)
        loss += stakes[1 << distance] / (rules.players - 1)
    for kind in range(2 * rules.max_rank):
        cost = min(round_cost(node.visible[viewer] + card_of(rules, kind)), LANES - 1)
        wins, shares = work[BEATS_ALL, cost], work[BEATS_ALL, cost - 1] if cost else np.float32(1)
        out[kind] = wins * stakes[VIEWER] + (shares - wins) * tie + (1 - shares) * loss


@fast_inlined
def write_row(
    rules: Rules,
    node: Node,
    viewer: int,
    reaches: Floats,
    values: Values,
    chance: float,
    features: Features,
    row: int,
    work: Floats,
) -> None:
    showdown, masses, share = features.showdown[row], work[MASSES], chance / hidden_deals(rules, node)
    _write_table(rules, node, viewer, reaches, features.inputs[row], features.slots[row], work)
    middle_and_scale(rules, values, node, viewer, work)
    write_masses(rules, node, reaches, masses)
    for kind in range(2 * rules.max_rank):
        features.weight[row, kind] = masses[kind] * share
    features.is_over[row] = node.to_move == OVER
    if node.to_move != OVER:
        _guess_showdown(rules, node, viewer, work, showdown)
        return
    add_up_showdowns(rules, node, viewer, reaches, work)
    for kind in range(2 * rules.max_rank):
        showdown[kind] = min(max(work[SUMS, kind] / max(masses[kind], np.float32(1e-30)), -1), 1)


@fast_inlined
def write_policy_row(rules: Rules, node: Node, inputs: Floats, slots: NDArray[np.int8], work: Floats) -> None:
    _write_table(rules, node, node.to_move, work[:0], inputs, slots, work)
