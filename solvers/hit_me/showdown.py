"""What the ends of a round pay one seat, for all of its hidden cards at once.

A round's last card is never a node. Its average is folded into the showdown: the sum over a full deck
comes from a table, and the few cards that are out are taken off again.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from handzoo.envs.compiled import compiled, inlined
from handzoo.envs.hit_me.rules import HIT, HOLD, Rules
from handzoo.solvers.hit_me.lanes import Vector, Width, full, lane_count, load, store
from handzoo.solvers.hit_me.tree import Array, Node, sequence_of


class Deals(NamedTuple):
    """Every deal of hidden cards to the seats other than one."""

    cards: Array  # (deals, seats - 1)
    repeats: Array  # (deals, seats - 1): earlier seats that hold the same card
    offsets: Array  # (deals,): how far the cards move a place in the payoffs
    removed: Array  # (deals, lanes): copies held


class Stakes(NamedTuple):
    """Each seat's payoffs by the hands' totals, flat, with its own total changing fastest."""

    strides: Array  # (seat paid, seat whose total changes)
    payoffs: Array  # (seats, cells)
    drawn: Array  # (seat paid, seat that draws, cells, lanes): summed over a deck without the own hidden card
    deals: Deals


def reach_of_totals(rules: Rules) -> int:
    """Tables by total run from minus this to plus this."""
    return rules.max_rank * (2 + rules.max_hits)


@functools.cache
def _geometry(rules: Rules) -> tuple[Array, Deals]:
    steps = (2 * reach_of_totals(rules) + 1) ** np.arange(rules.players - 1, 0, -1)
    strides = np.array([np.insert(steps, seat, 1) for seat in range(rules.players)])
    kinds = [card for card in range(-rules.max_rank, rules.max_rank + 1) if card]
    cards = np.array(list(itertools.product(kinds, repeat=rules.players - 1)), np.int64)
    repeats = np.tril(cards[:, :, None] == cards[:, None, :], -1).sum(axis=2, dtype=np.float64)
    held = cards[:, :, None] + rules.max_rank == np.arange(lane_count(rules.max_rank))
    return strides, Deals(cards, repeats, cards @ steps, held.sum(axis=1, dtype=np.float64))


def make_stakes(rules: Rules, payoffs: Array) -> Stakes:
    """From payoffs of shape (seats, totals, totals, ...), with an axis of totals for each seat."""
    strides, deals = _geometry(rules)
    seats, cells, lanes = rules.players, payoffs[0].size, lane_count(rules.max_rank)
    flat = np.zeros((seats, cells + lanes))
    for seat in range(seats):
        flat[seat, :cells] = np.moveaxis(payoffs[seat], seat, -1).ravel()
    stakes = Stakes(strides, flat, np.zeros((seats, seats, cells, lanes)), deals)
    _sum_over_draws(rules, stakes, np.empty(cells + lanes))
    return stakes


@compiled
def _sum_over_draws(rules: Rules, stakes: Stakes, whole_deck: Array) -> None:
    for seat in range(rules.players):
        payoffs = stakes.payoffs[seat]
        for drawer in range(rules.players):
            stride, drawn = stakes.strides[seat, drawer], stakes.drawn[seat, drawer]
            for cell in range(len(payoffs)):
                whole_deck[cell] = 0.0
                for rank in range(1, rules.max_rank + 1):
                    whole_deck[cell] += _at(payoffs, cell - rank * stride) + _at(payoffs, cell + rank * stride)
            for cell in range(len(drawn)):
                for lane in range(2 * rules.max_rank + 1):
                    own_card = _at(payoffs, cell + lane + (lane - rules.max_rank) * stride)
                    drawn[cell, lane] = rules.copies * whole_deck[cell + lane] - own_card


@inlined
def _at(payoffs: Array, cell: int) -> float:
    return float(payoffs[cell]) if 0 <= cell < len(payoffs) else 0.0


@compiled
def pay_showdowns(
    rules: Rules, width: Width, stakes: Stakes, nodes: Array, seat: int, plans: Array, values: Array
) -> None:
    """Add each ending's worth to the `values` of the seat's last move, as the others' `plans` reach it."""
    reach = rules.max_rank * (2 + rules.max_hits)
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.ends_round[HOLD]:
            continue
        place = -rules.max_rank
        for other in range(rules.players):
            place += stakes.strides[seat, other] * (node.visible[other] + reach)
        for action in (HOLD, HIT):
            if node.ends_round[action]:
                last = sequence_of(index, action)
                worth = _ending(rules, width, stakes, node, seat, plans, place, last, action == HIT)
                own = last if node.mover == seat else node.sequence[seat]
                store(values, own, load(values, own, width) + worth)


@inlined
def _ending(
    rules: Rules,
    width: Width,
    stakes: Stakes,
    node: Node,
    seat: int,
    plans: Array,
    place: int,
    last: int,
    draws: bool,
) -> Vector:
    deals, left, worth = stakes.deals, load(node.left, 0, width), full(0.0, width)
    for deal in range(len(deals.offsets)):
        weight = 1.0
        for slot in range(rules.players - 1):
            other, lane = slot + (slot >= seat), np.uint64(deals.cards[deal, slot] + rules.max_rank)
            sequence = np.uint64(last if other == node.mover else node.sequence[other])
            weight *= plans[sequence, lane] * (node.left[lane] - deals.repeats[deal, slot])
        if weight > 0:
            at = place + deals.offsets[deal]
            if draws:
                payoff = _after_draw(rules, width, stakes, node, seat, deal, at)
            else:
                payoff = load(stakes.payoffs[seat], at, width)
            worth += weight * (left - load(deals.removed, deal, width)) * payoff
    return worth * (node.chance / node.stock if draws else node.chance)


@inlined
def _after_draw(rules: Rules, width: Width, stakes: Stakes, node: Node, seat: int, deal: int, at: int) -> Vector:
    payoffs, stride = stakes.payoffs[seat], stakes.strides[seat, node.mover]
    payoff = load(stakes.drawn[seat, node.mover], at, width)
    for kind in range(node.kinds_shown):
        card = node.shown[kind]
        copies_shown = rules.copies - node.left[np.uint64(card + rules.max_rank)]
        payoff -= copies_shown * load(payoffs, at + stride * card, width)
    for slot in range(rules.players - 1):
        payoff -= load(payoffs, at + stride * stakes.deals.cards[deal, slot], width)
    return payoff
