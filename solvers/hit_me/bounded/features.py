"""A public position as one seat's networks read it.

Each hand is turned so that its visible sum is not negative, and is laid out by total rather than by
hidden card. A network then meets each situation in one form, whatever the colours and the flags.
Where a score is kept, the stakes follow the rest.
The shipped networks were trained on exactly these features.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiler
from handzoo.core.mlp import Network
from handzoo.envs.hit_me.rules import (
    MATCH,
    MAX_RANK,
    ROUND,
    RUNNING_TOTAL,
    WINNER_DEALS,
    Rules,
    card_of,
    round_cost,
)
from handzoo.solvers.hit_me.bounded.payoffs import LANES, add_up_payoffs
from handzoo.solvers.hit_me.bounded.standings import Values
from handzoo.solvers.hit_me.bounded.tree import (
    FAR,
    HOLD_CHILD,
    OVER,
    Node,
    Nodes,
    descend,
    showing,
    unseen_cards,
)

Floats = NDArray[np.float32]

TOTALS = 56  # Slots for the totals −MAX_RANK and up; the last takes all that are higher.
MOST_HITS_LEFT, RAMPS, REMEMBERED = 6, 5, 4
DECK_AT = TOTALS
HITS_LEFT_AT = DECK_AT + 2 * MAX_RANK
RAMPS_AT = HITS_LEFT_AT + MOST_HITS_LEFT + 1
EARLIER_AT = RAMPS_AT + RAMPS
STATUS_AT = EARLIER_AT + REMEMBERED
HAND_WIDTH = STATUS_AT + 4
WIDTH = 2 * HAND_WIDTH + 4
HORIZON = 4  # A longer game is read as one with this many rounds left, and a lead that is as safe.
LEAD_STEPS, HANDICAPPED = 16, 28
LEAD_AT = WIDTH + HORIZON - 1
HANDICAPPED_AT = LEAD_AT + 2 * (LEAD_STEPS + 1)
WIDTH_WITH_STAKES = HANDICAPPED_AT + 2 * HANDICAPPED

_fast = compiler(fastmath=True)
_inlined = compiler(
    fastmath=True, _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


class Features(NamedTuple):
    """One row for each position, and where there is a second axis of kinds, the viewer's hidden card."""

    inputs: Any  # (rows, width)
    slots: Any  # (rows, kinds): the slot of the viewer's total
    showdown: Any  # (rows, kinds): the mean scaled payoff if the cards were shown now
    weight: Any  # (rows, kinds): the chance of this hidden card, times the opponent's reach
    is_over: Any  # (rows,)


def width_of(rules: Rules) -> int:
    return WIDTH if rules.mode in (ROUND, WINNER_DEALS) else WIDTH_WITH_STAKES


def adapted(network: Network, rules: Rules) -> Network:
    """The network for this game's features. It ignores stakes that it has not learnt to read."""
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


@_inlined
def _slot(visible: int, card: int) -> int:
    return min(abs(visible) + (card if visible >= 0 else -card) + MAX_RANK, TOTALS - 1)


@_inlined
def _write_hand(rules: Rules, node: Node, seat: int, out: Floats) -> None:
    """All but the range of totals."""
    visible, kinds = showing(rules, node, seat), 2 * rules.max_rank
    for kind in range(kinds):
        turned = kind if visible >= 0 else kinds - 1 - kind
        out[DECK_AT + MAX_RANK - rules.max_rank + turned] = node.left[kind] * np.float32(1 / rules.copies)
    if not node.held[seat]:
        out[HITS_LEFT_AT + min(rules.max_hits - node.hits[seat], MOST_HITS_LEFT)] = 1
    for ramp in range(RAMPS):
        out[RAMPS_AT + ramp] = min(max(abs(visible) / 4 - ramp, 0), 1)
    earlier = visible
    for back in range(min(node.hits[seat], REMEMBERED)):
        earlier -= node.cards[seat, node.hits[seat] - back]
        out[EARLIER_AT + back] = min(abs(earlier) / 10, 2)
    out[STATUS_AT] = abs(visible) / 20
    out[STATUS_AT + 1] = node.held[seat]
    out[STATUS_AT + 2] = min(node.hits[seat] / 5, 1)
    out[STATUS_AT + 3] = node.to_move == seat


@_inlined
def _write_plausible_range(rules: Rules, node: Node, seat: int, out: Floats) -> None:
    """A range that needs no policy: a seat seldom hits when it is near zero."""
    scale, visible = np.float32(1 / (rules.copies * (FAR + 2))), showing(rules, node, seat)
    for kind in range(2 * rules.max_rank):
        slot = _slot(visible, card_of(rules, kind))
        out[slot] += node.left[kind] * (node.nearest_hit[seat, kind] + 2) * scale


@_inlined
def _write_public(rules: Rules, node: Node, viewer: int, out: Floats, slots: NDArray[np.int8]) -> None:
    """All but the opponent's range."""
    for place in range(len(out)):
        out[place] = 0
    _write_hand(rules, node, viewer, out)
    _write_plausible_range(rules, node, viewer, out)
    _write_hand(rules, node, 1 - viewer, out[HAND_WIDTH:])
    out[2 * HAND_WIDTH + viewer] = 1
    visible = showing(rules, node, viewer)
    out[2 * HAND_WIDTH + 2 + ((visible >= 0) == (showing(rules, node, 1 - viewer) >= 0))] = 1
    for kind in range(2 * rules.max_rank):
        slots[kind] = _slot(visible, card_of(rules, kind))


@_inlined
def _write_stakes(rules: Rules, node: Node, viewer: int, out: Floats) -> None:
    """The rounds left and the viewer's lead. Both ranges must have been written."""
    if len(out) == WIDTH:
        return
    if node.rounds_left > 1:
        out[WIDTH + min(node.rounds_left, HORIZON) - 2] = 1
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


@_inlined
def _write_row(
    rules: Rules,
    node: Node,
    viewer: int,
    reach: Floats,
    values: Values,
    chance: float,
    features: Features,
    row: int,
    work: Floats,
) -> None:
    kinds, unseen, others = 2 * rules.max_rank, unseen_cards(rules, node), showing(rules, node, 1 - viewer)
    inputs, holdings, payoffs = features.inputs[row], work[0], work[2]
    _write_public(rules, node, viewer, inputs, features.slots[row])
    features.is_over[row] = node.to_move == OVER
    add_up_payoffs(rules, values, node, viewer, reach, work)
    all_holdings, tiny = holdings.sum(), np.float32(1e-30)
    scale = np.float32(8) / max(all_holdings, tiny)
    for kind in range(kinds):
        inputs[HAND_WIDTH + _slot(others, card_of(rules, kind))] += holdings[kind] * scale
        mass = max(all_holdings - reach[kind], np.float32(0))
        features.showdown[row, kind] = min(max(payoffs[kind] / max(mass, tiny), -1), 1)
        features.weight[row, kind] = node.left[kind] * mass * np.float32(chance / (unseen * (unseen - 1)))
    _write_stakes(rules, node, viewer, inputs)


@_fast
def write_features(
    rules: Rules, nodes: Nodes, viewers: NDArray[np.int8], reach: Floats, values: Values, features: Features
) -> None:
    """Each node's features, given the opponent's `reach` (nodes, kinds)."""
    work = np.zeros((3, LANES), np.float32)
    for index in range(len(nodes)):
        _write_row(rules, nodes[index], viewers[index], reach[index], values, 1.0, features, index, work)


@_fast
def write_child_features(
    rules: Rules,
    nodes: Nodes,
    viewers: NDArray[np.int8],
    reach_after: Floats,
    values: Values,
    features: Features,
) -> None:
    """Every child's features, weighted by its card's chance. `reach_after` is (nodes, hold or hit, kinds)."""
    work, scratch, children = np.zeros((3, LANES), np.float32), nodes[:1].copy(), 1 + 2 * rules.max_rank
    for index in range(len(nodes)):
        for child in range(children):
            scratch[0] = nodes[index]
            node, is_hit = scratch[0], child != HOLD_CHILD
            chance = node.left[child - 1] / unseen_cards(rules, node) if is_hit else 1.0
            if chance > 0:
                descend(rules, node, child)
            reach = reach_after[index, int(is_hit)]
            _write_row(
                rules, node, viewers[index], reach, values, chance, features, index * children + child, work
            )


@_fast
def write_policy_features(rules: Rules, nodes: Nodes, inputs: Floats, slots: NDArray[np.int8]) -> None:
    """The mover's features, with a plausible range for the opponent, to depend on the cards alone."""
    for index in range(len(nodes)):
        node = nodes[index]
        _write_public(rules, node, node.to_move, inputs[index], slots[index])
        _write_plausible_range(rules, node, 1 - node.to_move, inputs[index, HAND_WIDTH:])
        _write_stakes(rules, node, node.to_move, inputs[index])
