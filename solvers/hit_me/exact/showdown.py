"""What the ends of a round pay one seat, for all of its hidden cards at once.

A round's last card is never a node. Its average is folded into the showdown: the sum over a full deck
comes from a table, and the few cards that are out are taken off again.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import internal, internal_inlined, kernel
from handzoo.core.simd import Vector, Width, full, load, positive_lanes, store, trailing_zeros
from handzoo.envs.hit_me.rules import HIT, HOLD, MAX_HITS, MAX_RANK, Rules
from handzoo.solvers.hit_me.counting import MAX_SEATS
from handzoo.solvers.hit_me.exact.tree import Array, Node, lane_count, sequence_of


class Deals(NamedTuple):
    """Every deal of hidden cards to all seats but two."""

    cards: Array  # (deals, seats - 2)
    repeats: Array  # (deals, seats - 2): earlier seats that hold the same card
    offsets: Array  # (deals,): how far the cards move a place in the payoffs
    one_card: Array  # (lanes, lanes): the identity


class TerminalPayoffs(NamedTuple):
    """Each seat's payoffs by the hands' totals, flat, with its own total changing fastest."""

    strides: Array  # (seat paid, seat whose total changes)
    payoffs: Array  # (seats, cells)
    drawn: Array  # (seat paid, seat that draws, cells, lanes): summed over a deck without the own hidden card
    deals: Deals


class Notes(NamedTuple):
    """Working space for one ending."""

    sequences: Array  # Each seat's last move.
    shifts: Array  # How far each card that is out would have moved a place in the payoffs, if drawn.
    weights: Array


def new_notes() -> Notes:
    shifts = np.zeros(MAX_SEATS * (2 + MAX_HITS), np.int64)
    return Notes(np.zeros(MAX_SEATS, np.int64), shifts, np.zeros(lane_count(MAX_RANK)))


def reach_of_totals(rules: Rules) -> int:
    """Tables by total run from minus this to plus this."""
    return rules.max_rank * (2 + rules.max_hits)


@functools.cache
def _geometry(rules: Rules) -> tuple[Array, Deals]:
    steps = (2 * reach_of_totals(rules) + 1) ** np.arange(rules.players - 1, 0, -1)
    strides = np.array([np.insert(steps, seat, 1) for seat in range(rules.players)])
    kinds = [card for card in range(-rules.max_rank, rules.max_rank + 1) if card]
    cards = np.array(list(itertools.product(kinds, repeat=max(rules.players - 2, 0))), np.int64)
    repeats = np.tril(cards[:, :, None] == cards[:, None, :], -1).sum(axis=2, dtype=np.float64)
    return strides, Deals(cards, repeats, cards @ steps[1:], np.eye(lane_count(rules.max_rank)))


def terminal_payoffs(rules: Rules, payoffs: Array) -> TerminalPayoffs:
    """From payoffs of shape (seats, totals, totals, ...), with an axis of totals for each seat."""
    strides, deals = _geometry(rules)
    seats, cells, lanes = rules.players, payoffs[0].size, lane_count(rules.max_rank)
    flat = np.zeros((seats, cells + lanes))
    for seat in range(seats):
        flat[seat, :cells] = np.moveaxis(payoffs[seat], seat, -1).ravel()
    terminal = TerminalPayoffs(strides, flat, np.zeros((seats, seats, cells, lanes)), deals)
    _sum_over_draws(rules, terminal, np.empty(cells + lanes))
    return terminal


@kernel
def _sum_over_draws(rules: Rules, terminal: TerminalPayoffs, whole_deck: Array) -> None:
    for seat in range(rules.players):
        payoffs = terminal.payoffs[seat]
        for drawer in range(rules.players):
            stride, drawn = terminal.strides[seat, drawer], terminal.drawn[seat, drawer]
            for cell in range(len(payoffs)):
                whole_deck[cell] = 0.0
                for rank in range(1, rules.max_rank + 1):
                    whole_deck[cell] += _at(payoffs, cell - rank * stride) + _at(
                        payoffs, cell + rank * stride
                    )
            for cell in range(len(drawn)):
                for lane in range(2 * rules.max_rank + 1):
                    own_card = _at(payoffs, cell + lane + (lane - rules.max_rank) * stride)
                    drawn[cell, lane] = rules.copies * whole_deck[cell + lane] - own_card


@internal_inlined
def _at(payoffs: Array, cell: int) -> float:
    return float(payoffs[cell]) if 0 <= cell < len(payoffs) else 0.0


@internal
def pay_showdowns(
    rules: Rules,
    width: Width,
    terminal: TerminalPayoffs,
    nodes: Array,
    seat: int,
    plans: Array,
    values: Array,
    notes: Notes,
) -> None:
    """Add each ending's value to the `values` of the seat's last move, as the others' `plans` reach it."""
    reach, strides = rules.max_rank * (2 + rules.max_hits), terminal.strides[seat]
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.ends_round[HOLD]:
            continue
        place = -rules.max_rank
        for other in range(rules.players):
            place += strides[other] * (node.visible[other] + reach)
            notes.sequences[other] = node.sequence[other]
        for action in range(1 + node.ends_round[HIT]):
            notes.sequences[node.mover] = sequence_of(index, action)
            value = _ending(rules, width, terminal, node, seat, plans, notes, place, action == HIT)
            own = notes.sequences[seat]
            store(values, own, load(values, own, width) + value)


@internal_inlined
def _ending(
    rules: Rules,
    width: Width,
    terminal: TerminalPayoffs,
    node: Node,
    seat: int,
    plans: Array,
    notes: Notes,
    place: int,
    draws: bool,
) -> Vector:
    """The first of the other seats is the rival, whose cards are taken together; the rest go deal by deal."""
    deals, value, shift = terminal.deals, full(0.0, width), terminal.strides[seat, node.mover]
    out = node.face_up + deals.cards.shape[1]
    if draws:
        for number in range(node.face_up):
            notes.shifts[number] = shift * node.shown[number]
    for deal in range(len(deals.offsets)):
        left, weight = load(node.left, 0, width), node.chance / node.stock if draws else node.chance
        for slot in range(deals.cards.shape[1]):
            card, other = deals.cards[deal, slot], slot + 1 + (slot + 1 >= seat)
            lane = card + rules.max_rank
            weight *= plans[notes.sequences[other], lane] * (node.left[lane] - deals.repeats[deal, slot])
            left -= load(deals.one_card, lane, width)
            notes.shifts[node.face_up + slot] = shift * card
        if weight > 0:
            at = place + deals.offsets[deal]
            value += weight * _against_rival(
                rules, width, terminal, node, seat, plans, notes, left, at, out * draws
            )
    return value


@internal_inlined
def _against_rival(
    rules: Rules,
    width: Width,
    terminal: TerminalPayoffs,
    node: Node,
    seat: int,
    plans: Array,
    notes: Notes,
    left: Vector,
    place: int,
    out: int,
) -> Vector:
    """`out` is the number of `notes.shifts` that the last draw cannot be, or 0 if there is no draw."""
    payoffs, drawn = terminal.payoffs[seat], terminal.drawn[seat, node.mover]
    if rules.players == 1:
        return left * (
            _after_draw(width, payoffs, drawn, notes, place, out) if out else load(payoffs, place, width)
        )
    rival, value = int(seat == 0), full(0.0, width)
    stride, shift = terminal.strides[seat, rival], terminal.strides[seat, node.mover]
    weights = left * load(plans, notes.sequences[rival], width)
    store(notes.weights, 0, weights)
    lanes = positive_lanes(weights)
    while lanes:
        lane, lanes = trailing_zeros(lanes), lanes & (lanes - 1)
        card = lane - rules.max_rank
        at = place + stride * card
        if out:
            payoff = _after_draw(width, payoffs, drawn, notes, at, out) - load(
                payoffs, at + shift * card, width
            )
        else:
            payoff = load(payoffs, at, width)
        value += notes.weights[np.uint64(lane)] * (left - load(terminal.deals.one_card, lane, width)) * payoff
    return value


@internal_inlined
def _after_draw(width: Width, payoffs: Array, drawn: Array, notes: Notes, at: int, out: int) -> Vector:
    payoff = load(drawn, at, width)
    for number in range(out):
        payoff -= load(payoffs, at + notes.shifts[np.uint64(number)], width)
    return payoff
