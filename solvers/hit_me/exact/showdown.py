"""What the ends of a round pay one seat, for all of its hidden cards at once.

A round's last card is never a node. Its average is folded into the showdown: the sum over a full deck
comes from a table, and the few cards that are out are taken off again.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, internal, kernel
from handzoo.core.simd import Vector, Width, aligned_zeros, full, load, positive_lanes, store, trailing_zeros
from handzoo.envs.hit_me.rules import HIT, HOLD, MAX_HITS, MAX_RANK, Rules
from handzoo.solvers.hit_me.arrays import Array, Record
from handzoo.solvers.hit_me.counting import MAX_SEATS
from handzoo.solvers.hit_me.exact.forest import Forest, lane_count, sequence_of
from handzoo.solvers.hit_me.public.standings import reach_of_totals


class Deals(NamedTuple):
    """Every deal of hidden cards to all seats but two."""

    cards: Array  # (deals, seats - 2)
    repeats: Array  # (deals, seats - 2): earlier seats that hold the same card
    offsets: Array  # (deals,): how far the cards move a cell in the payoffs
    one_card: Array  # (lanes, lanes): the identity


class TerminalPayoffs(NamedTuple):
    """Each seat's payoffs by the hands' totals, in flat cells, with its own total changing fastest."""

    strides: Array  # (seat paid, seat whose total changes)
    payoffs: Array  # (seats, cells)
    drawn: Array  # (seat paid, seat that draws, cells, lanes): summed over a deck without the own hidden card
    deals: Deals


class Scratch(NamedTuple):
    """Working space for the largest subgame of a forest."""

    plans: Array  # (sequences, lanes): every seat's realization plan
    values: Array  # (sequences, lanes): one seat's counterfactual values. Each pass leaves them at zero.
    # For one ending.
    last_moves: Array  # Each seat's sequence.
    shifts: Array  # How far each card that is out would have moved a cell in the payoffs, if drawn.
    rival_weights: Array  # By lane.


class _Payee(NamedTuple):
    """All that stays the same while one seat is paid."""

    rules: Rules
    width: Width
    terminal: TerminalPayoffs
    seat: int
    scratch: Scratch


def new_scratch(rules: Rules, forest: Forest) -> Scratch:
    """Working arrays that fit the largest subgame of the forest."""
    by_sequence = (1 + 2 * np.diff(forest.starts).max(), lane_count(rules.max_rank))
    return Scratch(
        plans=aligned_zeros(by_sequence, np.float64),
        values=aligned_zeros(by_sequence, np.float64),
        last_moves=np.zeros(MAX_SEATS, np.int64),
        shifts=np.zeros(MAX_SEATS * (2 + MAX_HITS), np.int64),
        rival_weights=np.zeros(lane_count(MAX_RANK)),
    )


def terminal_payoffs(rules: Rules, payoffs: Array) -> TerminalPayoffs:
    """From payoffs of shape (seats, totals, totals, ...), with an axis of totals for each seat."""
    seats = rules.players
    cells = payoffs[0].size
    lanes = lane_count(rules.max_rank)
    flat = np.zeros((seats, cells + lanes))  # A vector may be loaded from the last cell.
    for seat in range(seats):
        flat[seat, :cells] = np.moveaxis(payoffs[seat], seat, -1).ravel()
    strides, deals = _geometry(rules)
    terminal = TerminalPayoffs(strides, flat, np.zeros((seats, seats, cells, lanes)), deals)
    _sum_over_draws(rules, terminal, np.empty(cells + lanes))
    return terminal


@functools.cache
def _geometry(rules: Rules) -> tuple[Array, Deals]:
    steps = (2 * reach_of_totals(rules) + 1) ** np.arange(rules.players - 1, 0, -1)
    strides = np.array([np.insert(steps, seat, 1) for seat in range(rules.players)])
    values = [card for card in range(-rules.max_rank, rules.max_rank + 1) if card]
    cards = np.array(list(itertools.product(values, repeat=max(rules.players - 2, 0))), np.int64)
    repeats = np.tril(cards[:, :, None] == cards[:, None, :], -1).sum(axis=2, dtype=np.float64)
    return strides, Deals(cards, repeats, cards @ steps[1:], np.eye(lane_count(rules.max_rank)))


@kernel
def _sum_over_draws(rules: Rules, terminal: TerminalPayoffs, one_of_each: Array) -> None:
    for seat in range(rules.players):
        payoffs = terminal.payoffs[seat]
        for drawer in range(rules.players):
            stride = terminal.strides[seat, drawer]
            drawn = terminal.drawn[seat, drawer]
            for cell in range(len(payoffs)):
                one_of_each[cell] = 0.0
                for rank in range(1, rules.max_rank + 1):
                    shift = rank * stride
                    one_of_each[cell] += _at(payoffs, cell - shift) + _at(payoffs, cell + shift)
            for cell in range(len(drawn)):
                for lane in range(2 * rules.max_rank + 1):
                    own_card = _at(payoffs, cell + lane + (lane - rules.max_rank) * stride)
                    drawn[cell, lane] = rules.copies * one_of_each[cell + lane] - own_card


@inlined
def _at(payoffs: Array, cell: int) -> float:
    return float(payoffs[cell]) if 0 <= cell < len(payoffs) else 0.0


@internal
def pay_showdowns(
    rules: Rules, width: Width, terminal: TerminalPayoffs, nodes: Array, seat: int, scratch: Scratch
) -> None:
    """Add each ending's value to that of the seat's last move, as the others' plans reach it."""
    payee = _Payee(rules, width, terminal, seat, scratch)
    reach = rules.max_rank * (2 + rules.max_hits)
    strides = terminal.strides[seat]
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.ends_round[HOLD]:
            continue
        cell = -rules.max_rank  # That of lane 0.
        for other in range(rules.players):
            cell += strides[other] * (node.visible[other] + reach)
            scratch.last_moves[other] = node.sequence[other]
        for action in range(1 + node.ends_round[HIT]):
            scratch.last_moves[node.mover] = sequence_of(index, action)
            value = _ending(payee, node, cell, action == HIT)
            own = scratch.last_moves[seat]
            store(scratch.values, own, load(scratch.values, own, width) + value)


@inlined
def _ending(payee: _Payee, node: Record, cell: int, draws: bool) -> Vector:
    """The first of the other seats is the rival, whose cards are taken together. The rest go deal by deal."""
    rules, width, terminal, seat, scratch = payee
    deals = terminal.deals
    stride = terminal.strides[seat, node.mover]
    cards_out = node.face_up + deals.cards.shape[1]
    if draws:
        for number in range(node.face_up):
            scratch.shifts[number] = stride * node.shown[number]
    value = full(0.0, width)
    for deal in range(len(deals.offsets)):
        left = load(node.left, 0, width)
        weight = node.chance / node.stock if draws else node.chance
        for slot in range(deals.cards.shape[1]):
            other = slot + 1 + (slot + 1 >= seat)
            card = deals.cards[deal, slot]
            lane = card + rules.max_rank
            copies = node.left[lane] - deals.repeats[deal, slot]
            weight *= scratch.plans[scratch.last_moves[other], lane] * copies
            left -= load(deals.one_card, lane, width)
            scratch.shifts[node.face_up + slot] = stride * card
        if weight > 0:
            value += weight * _against_rival(payee, node, left, cell + deals.offsets[deal], cards_out * draws)
    return value


@inlined
def _against_rival(payee: _Payee, node: Record, left: Vector, cell: int, cards_out: int) -> Vector:
    """`cards_out` is the number of `shifts` that the last draw cannot be, or 0 if there is no draw."""
    rules, width, terminal, seat, scratch = payee
    payoffs = terminal.payoffs[seat]
    drawn = terminal.drawn[seat, node.mover]
    shifts = scratch.shifts[:cards_out]
    if rules.players == 1:
        payoff = _after_draw(width, payoffs, drawn, shifts, cell) if cards_out else load(payoffs, cell, width)
        return left * payoff

    rival = int(seat == 0)
    rivals_stride = terminal.strides[seat, rival]
    movers_stride = terminal.strides[seat, node.mover]
    weights = left * load(scratch.plans, scratch.last_moves[rival], width)
    store(scratch.rival_weights, 0, weights)
    value = full(0.0, width)
    lanes = positive_lanes(weights)
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        card = lane - rules.max_rank
        at = cell + rivals_stride * card
        if cards_out:
            if_rivals_card_came = load(payoffs, at + movers_stride * card, width)
            payoff = _after_draw(width, payoffs, drawn, shifts, at) - if_rivals_card_came
        else:
            payoff = load(payoffs, at, width)
        own_copies = left - load(terminal.deals.one_card, lane, width)
        value += scratch.rival_weights[np.uint64(lane)] * own_copies * payoff
    return value


@inlined
def _after_draw(width: Width, payoffs: Array, drawn: Array, shifts: Array, cell: int) -> Vector:
    payoff = load(drawn, cell, width)
    for number in range(len(shifts)):
        payoff -= load(payoffs, cell + shifts[np.uint64(number)], width)
    return payoff
