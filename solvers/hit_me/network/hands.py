"""One seat's hand as the networks read it.

It is turned so that its visible sum is not negative, and is laid out by total rather than by hidden card. A
network then meets each situation in one form, whatever the colours and the flags. A seat's *range* is the
chance of each card that it may hide.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiler
from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import FIRST_UP, MAX_RANK, SIGNED_TOTAL, Rules, card_of
from handzoo.solvers.hit_me.public.tree import Node, copies_left

Slots = NDArray[np.int8]

MOST_SEATS = 4
LANES = 32  # The kinds of card, padded to a length that vectorises.
FAR = 8  # Hitting this far from zero says nothing about the hidden card.
FARTHEST_SCORE = 45  # The networks tell no larger signed scores apart.
RANGE_MASS = 8  # What the inputs of a range sum to.

TOTALS = 56  # Slots for the totals −MAX_RANK and up. The last takes all that are higher.
MOST_HITS_LEFT = 6
RAMPS = 5  # Each rises from 0 to 1 over four points of the visible sum.
REMEMBERED = 4  # Earlier visible sums.

# Where each part of a hand's inputs starts. The range comes first, by slot.
DECK_AT = TOTALS
HITS_LEFT_AT = DECK_AT + 2 * MAX_RANK
RAMPS_AT = HITS_LEFT_AT + MOST_HITS_LEFT + 1
EARLIER_AT = RAMPS_AT + RAMPS
VISIBLE_AT = EARLIER_AT + REMEMBERED
HELD_AT = VISIBLE_AT + 1
HITS_AT = HELD_AT + 1
TO_MOVE_AT = HITS_AT + 1
HAND_WIDTH = TO_MOVE_AT + 1

# A row starts with the viewer's hand, one opponent's, and how the two sit.
ORDER_AT = 2 * HAND_WIDTH
ALIKE_AT = ORDER_AT + 2
PAIR_WIDTH = ALIKE_AT + 2

# `inlined`, but free to reorder sums so that they vectorise. Only compiled code may call it.
fast_inlined = compiler(is_internal=True, fastmath=True, _nrt=False, forceinline=True)


class Features(NamedTuple):
    """A row for each node, as arrays or tensors. An axis of kinds is the viewer's hidden card."""

    inputs: Any  # (rows, width)
    slots: Any  # (rows, kinds): the slot of the viewer's total
    showdown: Any  # (rows, kinds): the mean scaled payoff if the cards were shown now
    weight: Any  # (rows, kinds): the chance of this hidden card, times the opponents' reach
    is_over: Any  # (rows,)


class FeatureRow(NamedTuple):
    """One row of `Features`."""

    inputs: Floats
    slots: Slots
    showdown: Floats
    weight: Floats


@fast_inlined
def showing(rules: Rules, node: Node, seat: int) -> int:
    """The public part of the sum that a seat wants near zero. In `signed_total` that includes its score."""
    hand = node.seats[seat]
    carried = min(max(hand.score, -FARTHEST_SCORE), FARTHEST_SCORE)
    return int(hand.visible + carried * (rules.mode == SIGNED_TOTAL))


@fast_inlined
def slot_of(visible: int, card: int) -> int:
    """The slot of the total that a hidden card makes."""
    return min(abs(visible) + (card if visible >= 0 else -card) + MAX_RANK, TOTALS - 1)


@fast_inlined
def write_hand(rules: Rules, node: Node, seat: int, out: Floats) -> None:
    """All but the range."""
    hand = node.seats[seat]
    visible = showing(rules, node, seat)
    kinds = 2 * rules.max_rank
    deck_at = DECK_AT + MAX_RANK - rules.max_rank
    for kind in range(kinds):
        turned = kind if visible >= 0 else kinds - 1 - kind
        out[deck_at + turned] = copies_left(rules, node, kind) * np.float32(1 / rules.copies)
    if not hand.held:
        out[HITS_LEFT_AT + min(rules.max_hits - hand.hits, MOST_HITS_LEFT)] = 1
    for ramp in range(RAMPS):
        out[RAMPS_AT + ramp] = min(max(abs(visible) / 4 - ramp, 0), 1)
    earlier = visible
    for back in range(min(hand.hits, REMEMBERED)):
        earlier -= hand.cards[FIRST_UP + hand.hits - back]
        out[EARLIER_AT + back] = min(abs(earlier) / 10, 2)
    out[VISIBLE_AT] = abs(visible) / 20
    out[HELD_AT] = hand.held
    out[HITS_AT] = min(hand.hits / 5, 1)
    out[TO_MOVE_AT] = node.to_move == seat


@fast_inlined
def write_plausible_range(rules: Rules, node: Node, seat: int, out: Floats) -> None:
    """A range that needs no policy: a seat seldom hits when it is near zero."""
    hand = node.seats[seat]
    visible = showing(rules, node, seat)
    scale = np.float32(1 / (rules.copies * (FAR + 2)))
    for kind in range(2 * rules.max_rank):
        card = card_of(rules, kind)
        total = visible + card
        nearest_hit = FAR  # The nearest to zero that the seat would have been when it hit.
        for back in range(hand.hits):
            total -= hand.cards[np.uint64(FIRST_UP + hand.hits - back)]
            nearest_hit = min(nearest_hit, abs(total))
        out[slot_of(visible, card)] += copies_left(rules, node, kind) * (nearest_hit + 2) * scale


@fast_inlined
def write_own_hand(rules: Rules, node: Node, viewer: int, out: Floats, slots: Slots) -> None:
    """Start a row, and say which slot each of the viewer's hidden cards has."""
    for place in range(len(out)):
        out[place] = 0
    write_hand(rules, node, viewer, out)
    write_plausible_range(rules, node, viewer, out)
    visible = showing(rules, node, viewer)
    for kind in range(2 * rules.max_rank):
        slots[kind] = slot_of(visible, card_of(rules, kind))


@fast_inlined
def write_own_range(rules: Rules, node: Node, reach: Floats, row: FeatureRow) -> None:
    """What an opponent that tracks ranges believes of the viewer, in place of the plausible range."""
    mass = np.float32(1e-36)
    for kind in range(2 * rules.max_rank):
        mass += copies_left(rules, node, kind) * reach[kind]
        row.inputs[row.slots[kind]] = 0
    for kind in range(2 * rules.max_rank):
        chance = copies_left(rules, node, kind) * reach[kind] / mass
        row.inputs[row.slots[kind]] += chance * np.float32(RANGE_MASS)


@fast_inlined
def write_seating(rules: Rules, node: Node, viewer: int, other: int, out: Floats) -> None:
    """Which of the pair is asked first, and whether their hands are turned alike."""
    out[ORDER_AT + (viewer > other)] = 1
    is_alike = (showing(rules, node, viewer) >= 0) == (showing(rules, node, other) >= 0)
    out[ALIKE_AT + is_alike] = 1
