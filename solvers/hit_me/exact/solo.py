"""The optimum for one player, by dynamic programming over hands: with no one watching, order tells nothing.

A hand is its count of each kind, and its rank is its place among the hands of as many cards. The last
decision is never stored, since it needs only the mean over one draw.
"""

import dataclasses
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, kernel
from handzoo.core.progress import progress
from handzoo.core.simd import full, load, store
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import MAX_RANK, Rules, card_of
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.exact.forest import lane_count, width_for
from handzoo.solvers.hit_me.exact.payoffs import payoffs_of
from handzoo.solvers.hit_me.public import standings

HANDS_IN_A_TASK = 1 << 18
MARGIN = 1e-11  # Above rounding, so that a tie is a hold.
WIDTH = width_for(MAX_RANK)
LANES = lane_count(MAX_RANK)


class SoloTable(NamedTuple):
    """The optimal play. Its order of hands is part of the stored format."""

    keys: Array  # Of the standings that matter, as in `standings.all_keys`.
    holds: Array  # (standings, totals): the value of ending the round there
    earlier: Array  # (kind, cards from this kind on, count): hands that have fewer of the kind
    layer_starts: Array  # By number of cards, in bytes of `hits`.
    hits: Array  # (standings, bytes): a bit for each hand


class _Layer(NamedTuple):
    """The hands of one number of cards, at one standing."""

    standing: int
    cards: int
    values: Array  # By rank.
    later: Array  # The same, for the hands of one card more.


class _Scratch(NamedTuple):
    hand: Array  # Its count of each kind.
    sums: Array  # By lane.


def find_optimum(game: HitMe) -> tuple[SoloTable, float]:
    """The best play and its expected return."""
    # Only a signed total makes the best play depend on earlier rounds.
    solved = game if game.mode == "signed_total" else dataclasses.replace(game, mode="round", rounds=1)
    rules = solved.rules
    keys = standings.all_keys(rules)
    table = blank_table(rules, keys)
    values = np.zeros((len(keys), 1))
    with progress(f"Solving {game}", len(keys) - 1) as bar:

        def report(rounds_done: int, share: float) -> None:
            bar.update(rounds_done + share)

        for standing, key in enumerate(keys[1:]):
            payoffs = payoffs_of(rules, standings.outcomes_at(rules, key), values)[0]
            table.holds[standing, : len(payoffs)] = payoffs
            values[standing + 1] = _solve_round(rules, table, standing, functools.partial(report, standing))
    return table, float(values[-1, 0]) * (game.rounds // solved.rounds)


def blank_table(rules: Rules, keys: Array) -> SoloTable:
    """A table for these standings that holds everywhere."""
    layer_starts = np.cumsum([0, *((size + 7) // 8 for size in _layer_sizes(rules))])
    holds = np.zeros((len(keys) - 1, 2 * standings.reach_of_totals(rules) + LANES))
    hits = np.zeros((len(holds), layer_starts[-1]), np.uint8)
    return SoloTable(keys, holds, _earlier(rules), layer_starts, hits)


@functools.lru_cache(maxsize=8)
def _layer_sizes(rules: Rules) -> list[int]:
    return counting.hands(2 * rules.max_rank, rules.copies, rules.max_hits)


def _earlier(rules: Rules) -> Array:
    kinds = 2 * rules.max_rank
    most = rules.max_hits
    earlier = np.zeros((kinds, most + 1, most + 2), np.int64)
    for kind in range(kinds):
        of_later_kinds = counting.hands(kinds - kind - 1, rules.copies, most)
        for cards in range(most + 1):
            ways = np.zeros(most + 1, np.int64)
            for count in range(min(cards, rules.copies) + 1):
                ways[count] = of_later_kinds[cards - count]
            earlier[kind, cards, 1:] = np.cumsum(ways)
    return earlier


def _solve_round(
    rules: Rules, table: SoloTable, standing: int, on_progress: Callable[[float], None]
) -> float:
    """Fill one standing's `hits`, from the largest hands down, and return the value of the empty hand."""
    sizes = _layer_sizes(rules)
    later = np.empty(0)
    hands_done = 0
    for cards in reversed(range(len(sizes))):
        layer = _Layer(standing, cards, np.empty(sizes[cards]), later)
        solve_task = functools.partial(_solve_hands, rules, table, layer)
        starts = range(0, sizes[cards], HANDS_IN_A_TASK)
        with ThreadPoolExecutor() as pool:
            for count in (pool.map if len(starts) > 1 else map)(solve_task, starts):
                hands_done += count
                on_progress(hands_done / sum(sizes))
        later = layer.values
    return float(later[0])


def _solve_hands(rules: Rules, table: SoloTable, layer: _Layer, start: int) -> int:
    """One task's hands, from the rank `start` on. Returns how many there are."""
    hits = np.empty(min(HANDS_IN_A_TASK, len(layer.values) - start), np.bool_)
    _value_hands(
        rules, table, layer, start, hits, _Scratch(np.empty(2 * rules.max_rank, np.int64), np.empty(LANES))
    )
    bits = np.packbits(hits, bitorder="little")
    first_byte = table.layer_starts[layer.cards] + start // 8
    table.hits[layer.standing, first_byte : first_byte + len(bits)] = bits
    return len(hits)


@kernel
def _value_hands(
    rules: Rules, table: SoloTable, layer: _Layer, start: int, hits: Array, scratch: _Scratch
) -> None:
    holds = table.holds[layer.standing]
    stock = 2 * rules.max_rank * rules.copies - layer.cards
    for index in range(len(hits)):
        rank = start + index
        _fill_hand(table.earlier, layer.cards, rank, scratch.hand)
        place = _place_of_total(rules, scratch.hand)
        if layer.cards == rules.max_hits:
            draw = _sum_before_last_decision(rules, holds, place, stock, scratch) / stock
        else:
            draw = _sum_over_draws(rules, table.earlier, layer, rank, scratch.hand) / stock
        is_being_dealt = layer.cards < 2
        hits[index] = is_being_dealt or draw > holds[place] + MARGIN
        layer.values[rank] = draw if hits[index] else holds[place]


@inlined
def _fill_hand(earlier: Array, cards: int, rank: int, hand: Array) -> None:
    for kind in range(len(hand)):
        count = 0
        while earlier[kind, cards, count + 1] <= rank:
            count += 1
        hand[kind] = count
        rank -= earlier[kind, cards, count]
        cards -= count


@inlined
def _place_of_total(rules: Rules, hand: Array) -> int:
    place = rules.max_rank * (2 + rules.max_hits)
    for kind in range(len(hand)):
        place += hand[kind] * card_of(rules, kind)
    return place


@inlined
def _sum_over_draws(rules: Rules, earlier: Array, layer: _Layer, rank: int, hand: Array) -> float:
    """A draw changes the rank's terms up to its own kind, and leaves those after it as they are."""
    cards = layer.cards
    changed = 0
    unchanged = rank
    total = 0.0
    for kind in range(len(hand)):
        count = hand[kind]
        unchanged -= earlier[kind, cards, count]
        if count < rules.copies:
            rank_after = changed + earlier[kind, cards + 1, count + 1] + unchanged
            total += (rules.copies - count) * layer.later[rank_after]
        changed += earlier[kind, cards + 1, count]
        cards -= count
    return total


@inlined
def _sum_before_last_decision(rules: Rules, holds: Array, place: int, stock: int, scratch: _Scratch) -> float:
    """Over the next card, of the better of holding then and drawing the last card."""
    hand = scratch.hand
    after_two = full(0.0, WIDTH)
    for kind in range(len(hand)):
        by_other_card = load(holds, place + card_of(rules, kind) - rules.max_rank, WIDTH)
        after_two += (rules.copies - hand[kind]) * by_other_card
    store(scratch.sums, 0, after_two)
    share = 1 / (stock - 1)
    total = 0.0
    for kind in range(len(hand)):
        card = card_of(rules, kind)
        draw = (scratch.sums[card + rules.max_rank] - holds[place + 2 * card]) * share
        total += (rules.copies - hand[kind]) * max(draw, holds[place + card])
    return total


@inlined
def is_hit(rules: Rules, table: SoloTable, standing: int, hand: Array, cards: int) -> bool:
    """Whether the optimum hits with this hand, which holds so many cards."""
    if cards > rules.max_hits:
        holds = table.holds[standing]
        place = _place_of_total(rules, hand)
        gain = 0.0
        for kind in range(len(hand)):
            gain += (rules.copies - hand[kind]) * (holds[place + card_of(rules, kind)] - holds[place])
        return gain > MARGIN
    rank = 0
    rest = cards
    for kind in range(len(hand)):
        rank += table.earlier[kind, rest, hand[kind]]
        rest -= hand[kind]
    return bool(table.hits[standing, table.layer_starts[cards] + rank // 8] >> (rank % 8) & 1)
