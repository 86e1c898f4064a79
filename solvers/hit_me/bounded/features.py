"""A public position as one seat's networks read it.

Each hand is turned so that its visible sum is not negative, and is laid out by total rather than by
hidden card. A network then meets each situation in one form, whatever the colours and the flags.
The shipped networks were trained on exactly these features.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiler
from handzoo.envs.hit_me.rules import MAX_RANK, Rules, card_of, round_cost
from handzoo.solvers.hit_me.bounded.tree import FAR, HOLD_CHILD, OVER, Node, Nodes, descend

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
LANES = 32  # Hidden cards padded to a length that vectorises.

_fast = compiler(fastmath=True)
_inlined = compiler(fastmath=True, _nrt=False, forceinline=True)


class Features(NamedTuple):
    """One row for each position, and where there is a second axis of kinds, the viewer's hidden card."""

    inputs: Any  # (rows, WIDTH)
    slots: Any  # (rows, kinds): the slot of the viewer's total
    showdown: Any  # (rows, kinds): the mean payoff if the cards were shown now
    weight: Any  # (rows, kinds): the chance of this hidden card, times the opponent's reach
    is_over: Any  # (rows,)


def blank_features(rules: Rules, rows: int) -> Features:
    by_kind = (rows, 2 * rules.max_rank)
    return Features(
        np.empty((rows, WIDTH), np.float32),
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
    visible, kinds = node.visible[seat], 2 * rules.max_rank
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
    scale = np.float32(1 / (rules.copies * (FAR + 2)))
    for kind in range(2 * rules.max_rank):
        slot = _slot(node.visible[seat], card_of(rules, kind))
        out[slot] += node.left[kind] * (node.nearest_hit[seat, kind] + 2) * scale


@_inlined
def _write_public(rules: Rules, node: Node, viewer: int, out: Floats, slots: NDArray[np.int8]) -> None:
    """All but the opponent's range."""
    out[:] = 0
    _write_hand(rules, node, viewer, out)
    _write_plausible_range(rules, node, viewer, out)
    _write_hand(rules, node, 1 - viewer, out[HAND_WIDTH:])
    out[2 * HAND_WIDTH + viewer] = 1
    out[2 * HAND_WIDTH + 2 + ((node.visible[0] >= 0) == (node.visible[1] >= 0))] = 1
    for kind in range(2 * rules.max_rank):
        slots[kind] = _slot(node.visible[viewer], card_of(rules, kind))


@_inlined
def _unseen(rules: Rules, node: Node) -> int:
    return int(2 * rules.max_rank * rules.copies - 2 - node.hits[0] - node.hits[1])


@_inlined
def _payoff(own_cost: Any, their_cost: Any) -> Any:
    return np.float32(own_cost < their_cost) - np.float32(own_cost > their_cost)


@_inlined
def _write_row(
    rules: Rules,
    node: Node,
    viewer: int,
    reach: Floats,
    chance: float,
    features: Features,
    row: int,
    work: Floats,
) -> None:
    kinds, other, unseen = 2 * rules.max_rank, 1 - viewer, _unseen(rules, node)
    inputs, holdings, costs = features.inputs[row], work[0], work[1]
    _write_public(rules, node, viewer, inputs, features.slots[row])
    features.is_over[row] = node.to_move == OVER
    for kind in range(kinds):
        holdings[kind] = node.left[kind] * reach[kind]
        costs[kind] = round_cost(node.visible[other] + card_of(rules, kind))
    all_holdings, tiny = holdings.sum(), np.float32(1e-30)
    scale = np.float32(8) / max(all_holdings, tiny)
    for kind in range(kinds):
        card = card_of(rules, kind)
        inputs[HAND_WIDTH + _slot(node.visible[other], card)] += holdings[kind] * scale
        cost = np.float32(round_cost(node.visible[viewer] + card))
        # The viewer's own card is one copy that the opponent cannot hold.
        mass, payoff = (
            max(all_holdings - reach[kind], np.float32(0)),
            -reach[kind] * _payoff(cost, costs[kind]),
        )
        for lane in range(LANES):
            payoff += holdings[lane] * _payoff(cost, costs[lane])
        features.showdown[row, kind] = min(max(payoff / max(mass, tiny), -1), 1)
        features.weight[row, kind] = node.left[kind] * mass * np.float32(chance / (unseen * (unseen - 1)))


@_fast
def write_features(
    rules: Rules, nodes: Nodes, viewers: NDArray[np.int8], reach: Floats, features: Features
) -> None:
    """Each node's features, given the opponent's `reach` (nodes, kinds)."""
    work = np.zeros((2, LANES), np.float32)
    for index in range(len(nodes)):
        _write_row(rules, nodes[index], viewers[index], reach[index], 1.0, features, index, work)


@_fast
def write_child_features(
    rules: Rules, nodes: Nodes, viewers: NDArray[np.int8], reach_after: Floats, features: Features
) -> None:
    """Every child's features, weighted by its card's chance. `reach_after` is (nodes, hold or hit, kinds)."""
    work, scratch, children = np.zeros((2, LANES), np.float32), nodes[:1].copy(), 1 + 2 * rules.max_rank
    for index in range(len(nodes)):
        for child in range(children):
            scratch[0] = nodes[index]
            node, is_hit = scratch[0], child != HOLD_CHILD
            chance = node.left[child - 1] / _unseen(rules, node) if is_hit else 1.0
            if chance > 0:
                descend(rules, node, child)
            reach = reach_after[index, int(is_hit)]
            _write_row(rules, node, viewers[index], reach, chance, features, index * children + child, work)


@_fast
def write_policy_features(rules: Rules, nodes: Nodes, inputs: Floats, slots: NDArray[np.int8]) -> None:
    """The mover's features, with a plausible range for the opponent, to depend on the cards alone."""
    for index in range(len(nodes)):
        node = nodes[index]
        _write_public(rules, node, node.to_move, inputs[index], slots[index])
        _write_plausible_range(rules, node, 1 - node.to_move, inputs[index, HAND_WIDTH:])
