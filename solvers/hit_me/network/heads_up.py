"""A position of two players as one seat's networks read it. Where a score is kept, the stakes come last."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import MATCH, MAX_RANK, RUNNING_TOTAL, SIGNED_TOTAL, Rules, card_of, round_cost
from handzoo.solvers.hit_me.network.hands import (
    HAND_WIDTH,
    PAIR_WIDTH,
    TOTALS,
    Features,
    fast_inlined,
    slot_of,
    write_hand,
    write_own_hand,
    write_plausible_range,
    write_seating,
)
from handzoo.solvers.hit_me.network.heads_up_payoffs import add_up_payoffs
from handzoo.solvers.hit_me.public.standings import Values
from handzoo.solvers.hit_me.public.tree import OVER, Node, is_asked, showing, unseen_cards

HORIZON = 4  # A longer game is read as one with this many rounds left, and a lead that is as safe.
LEAD_STEPS, HANDICAPPED = 16, 28
LEAD_AT = PAIR_WIDTH + HORIZON - 1
HANDICAPPED_AT = LEAD_AT + 2 * (LEAD_STEPS + 1)
WIDTH_WITH_STAKES = HANDICAPPED_AT + 2 * HANDICAPPED


@fast_inlined
def _write_public(rules: Rules, node: Node, viewer: int, out: Floats, slots: NDArray[np.int8]) -> None:
    """All but the opponent's range."""
    write_own_hand(rules, node, viewer, out, slots)
    write_hand(rules, node, 1 - viewer, out[HAND_WIDTH:])
    write_seating(rules, node, viewer, 1 - viewer, out)


@fast_inlined
def _write_stakes(rules: Rules, node: Node, viewer: int, out: Floats) -> None:
    """The rounds left and the viewer's lead. Both ranges must have been written."""
    if len(out) == PAIR_WIDTH:
        return
    if node.rounds_left > 1:
        out[PAIR_WIDTH + min(node.rounds_left, HORIZON) - 2] = 1
    ahead = (node.figures[viewer] - node.figures[1 - viewer]) * min(HORIZON / node.rounds_left, 1.0) ** 0.5
    lead = int(np.rint(ahead)) * (int(rules.mode == MATCH) - int(rules.mode == RUNNING_TOTAL))
    at = LEAD_AT + (LEAD_STEPS + 1) * (lead < 0)
    out[at] = min(abs(lead) / LEAD_STEPS, 3)
    for step in range(min(abs(lead), LEAD_STEPS)):
        out[at + 1 + step] = 1
    if rules.mode == RUNNING_TOTAL:
        # Each range again, by the distance from zero that the other hand must beat.
        for hand in range(2):
            for slot in range(TOTALS):
                to_beat = round_cost(slot - MAX_RANK) + (lead if hand else -lead)
                place = hand * HANDICAPPED + min(max(to_beat + 1, 0), HANDICAPPED - 1)
                out[HANDICAPPED_AT + place] += out[hand * HAND_WIDTH + slot] * np.float32(0.5)


@fast_inlined
def _write_own_range(rules: Rules, node: Node, reach: Floats, slots: NDArray[np.int8], out: Floats) -> None:
    """What an opponent that tracks ranges believes of the viewer, in place of the plausible range."""
    mass = np.float32(1e-36)
    for kind in range(2 * rules.max_rank):
        mass += node.left[kind] * reach[kind]
        out[slots[kind]] = 0
    for kind in range(2 * rules.max_rank):
        out[slots[kind]] += node.left[kind] * reach[kind] / mass * np.float32(8)


@fast_inlined
def _write_without_score(
    rules: Rules, node: Node, other: int, holdings: Floats, scale: np.floating[Any], out: Floats
) -> None:
    """The opponent's score apart from its cards, by which to foresee an agent that plays each round alone."""
    for kind in range(2 * rules.max_rank):
        distance = min(round_cost(node.visible[other] + card_of(rules, kind)), LEAD_STEPS)
        out[LEAD_AT + distance] += holdings[kind] * scale
    score = abs(node.figures[other])
    for step in range(min(score, HANDICAPPED)):
        out[HANDICAPPED_AT + step] = 0.5
    if score < HANDICAPPED and is_asked(rules, node, other):
        out[HANDICAPPED_AT + HANDICAPPED + score] = 4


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
    kinds, unseen, others = 2 * rules.max_rank, unseen_cards(rules, node), showing(rules, node, 1 - viewer)
    inputs, reach, holdings, payoffs = features.inputs[row], reaches[0], work[0], work[2]
    _write_public(rules, node, viewer, inputs, features.slots[row])
    features.is_over[row] = node.to_move == OVER
    add_up_payoffs(rules, values, node, viewer, reach, work)
    all_holdings, tiny = holdings.sum(), np.float32(1e-30)
    scale = np.float32(8) / max(all_holdings, tiny)
    for kind in range(kinds):
        inputs[HAND_WIDTH + slot_of(others, card_of(rules, kind))] += holdings[kind] * scale
        mass = max(all_holdings - reach[kind], np.float32(0))
        features.showdown[row, kind] = min(max(payoffs[kind] / max(mass, tiny), -1), 1)
        features.weight[row, kind] = node.left[kind] * mass * np.float32(chance / (unseen * (unseen - 1)))
    _write_stakes(rules, node, viewer, inputs)
    if rules.mode == SIGNED_TOTAL:
        _write_without_score(rules, node, 1 - viewer, holdings, scale, inputs)
    if len(reaches) > 1:
        _write_own_range(rules, node, reaches[1], features.slots[row], inputs)


@fast_inlined
def write_policy_row(rules: Rules, node: Node, inputs: Floats, slots: NDArray[np.int8], work: Floats) -> None:
    _write_public(rules, node, node.to_move, inputs, slots)
    write_plausible_range(rules, node, 1 - node.to_move, inputs[HAND_WIDTH:])
    _write_stakes(rules, node, node.to_move, inputs)
