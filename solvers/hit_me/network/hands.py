"""One seat's hand as the networks read it.

It is turned so that its visible sum is not negative, and is laid out by total rather than by hidden card. A
network then meets each situation in one form, whatever the colours and the flags. The shipped networks were
trained on exactly these features.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiler
from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import MAX_RANK, Rules, card_of
from handzoo.solvers.hit_me.public.tree import FAR, Node, showing

TOTALS = 56  # Slots for the totals −MAX_RANK and up; the last takes all that are higher.
MOST_HITS_LEFT, RAMPS, REMEMBERED = 6, 5, 4
DECK_AT = TOTALS
HITS_LEFT_AT = DECK_AT + 2 * MAX_RANK
RAMPS_AT = HITS_LEFT_AT + MOST_HITS_LEFT + 1
EARLIER_AT = RAMPS_AT + RAMPS
STATUS_AT = EARLIER_AT + REMEMBERED
HAND_WIDTH = STATUS_AT + 4
PAIR_WIDTH = 2 * HAND_WIDTH + 4  # The viewer's hand, one opponent's, and how they sit.
LANES = 32  # Hidden cards padded to a length that vectorises.
WORK_ROWS = 24  # Of that length, in a kernel's scratch array.

fast = compiler(fastmath=True)
fast_inlined = compiler(is_internal=True, fastmath=True, _nrt=False, forceinline=True)


class Features(NamedTuple):
    """One row for each position, and where there is a second axis of kinds, the viewer's hidden card."""

    inputs: Any  # (rows, width)
    slots: Any  # (rows, kinds): the slot of the viewer's total
    showdown: Any  # (rows, kinds): the mean scaled payoff if the cards were shown now
    weight: Any  # (rows, kinds): the chance of this hidden card, times the opponent's reach
    is_over: Any  # (rows,)


@fast_inlined
def slot_of(visible: int, card: int) -> int:
    return min(abs(visible) + (card if visible >= 0 else -card) + MAX_RANK, TOTALS - 1)


@fast_inlined
def write_hand(rules: Rules, node: Node, seat: int, out: Floats) -> None:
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


@fast_inlined
def write_plausible_range(rules: Rules, node: Node, seat: int, out: Floats) -> None:
    """A range that needs no policy: a seat seldom hits when it is near zero."""
    scale, visible = np.float32(1 / (rules.copies * (FAR + 2))), showing(rules, node, seat)
    for kind in range(2 * rules.max_rank):
        slot = slot_of(visible, card_of(rules, kind))
        out[slot] += node.left[kind] * (node.nearest_hit[seat, kind] + 2) * scale


@fast_inlined
def write_own_hand(rules: Rules, node: Node, viewer: int, out: Floats, slots: NDArray[np.int8]) -> None:
    """Start a row, and say which slot each of the viewer's hidden cards has."""
    for place in range(len(out)):
        out[place] = 0
    write_hand(rules, node, viewer, out)
    write_plausible_range(rules, node, viewer, out)
    visible = showing(rules, node, viewer)
    for kind in range(2 * rules.max_rank):
        slots[kind] = slot_of(visible, card_of(rules, kind))


@fast_inlined
def write_seating(rules: Rules, node: Node, viewer: int, other: int, out: Floats) -> None:
    """Which of the pair is asked first, and whether their hands are turned alike."""
    out[2 * HAND_WIDTH + (viewer > other)] = 1
    is_alike = (showing(rules, node, viewer) >= 0) == (showing(rules, node, other) >= 0)
    out[2 * HAND_WIDTH + 2 + is_alike] = 1
