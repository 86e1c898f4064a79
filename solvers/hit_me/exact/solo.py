"""The optimum for one player, by dynamic programming over hands: with no one watching, order tells nothing.

A hand is its count of each kind, and its rank is its place among the hands of as many cards. The last
decision is never stored, since it needs only the mean over one draw.
"""

import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from handzoo.core.jit import internal_inlined, kernel
from handzoo.core.progress import progress
from handzoo.core.simd import full, load, store
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import MAX_RANK, Rules, card_of
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.exact import standings
from handzoo.solvers.hit_me.exact.tree import Array, lane_count, width_for

HANDS_IN_A_TASK = 1 << 18
MARGIN = 1e-11  # Above rounding, so that a tie is a hold.
WIDTH, LANES = width_for(MAX_RANK), lane_count(MAX_RANK)


class SoloTable(NamedTuple):
    keys: Array  # Of the standings that matter, as in `standings.all_keys`.
    holds: Array  # (standings, totals): the value of ending the round there
    earlier: Array  # (kind, cards from this kind on, count): hands that have fewer of the kind
    layer_starts: Array  # By number of cards, in bytes of `hits`.
    hits: Array  # (standings, bytes): a bit for each hand


def find_optimum(game: HitMe) -> tuple[SoloTable, float]:
    """The best play and its expected return."""
    # Only a signed total makes the best play depend on earlier rounds.
    part = game if game.mode == "signed_total" else dataclasses.replace(game, mode="round", rounds=1)
    rules, keys = part.rules, standings.all_keys(part.rules)
    sizes = counting.hands(2 * game.max_rank, rules.copies, game.max_hits)
    table = blank_table(rules, keys)
    holds = table.holds
    values = np.zeros((len(keys), 1))
    with progress(f"Solving {game}", len(holds)) as bar:
        for standing, key in enumerate(keys[1:]):
            payoffs = standings.payoffs_of(rules, standings.outcomes_at(rules, key), values)[0]
            holds[standing, : len(payoffs)] = payoffs

            def report(share: float, done: int = standing) -> None:
                bar.update(done + share)

            values[standing + 1] = _solve_round(rules, table, standing, sizes, report)
    return table, float(values[-1, 0]) * (game.rounds // part.rounds)


def blank_table(rules: Rules, keys: Array) -> SoloTable:
    """A table for these standings that holds everywhere."""
    sizes = counting.hands(2 * rules.max_rank, rules.copies, rules.max_hits)
    layer_starts = np.cumsum([0, *((size + 7) // 8 for size in sizes)])
    holds = np.zeros((len(keys) - 1, 2 * rules.max_rank * (2 + rules.max_hits) + LANES))
    hits = np.zeros((len(holds), layer_starts[-1]), np.uint8)
    return SoloTable(keys, holds, _earlier(rules), layer_starts, hits)


def _earlier(rules: Rules) -> Array:
    kinds, most = 2 * rules.max_rank, rules.max_hits
    earlier = np.zeros((kinds, most + 1, most + 2), np.int64)
    for kind in range(kinds):
        later = counting.hands(kinds - kind - 1, rules.copies, most)
        for cards in range(most + 1):
            ways = [
                later[cards - count] if count <= min(cards, rules.copies) else 0 for count in range(most + 1)
            ]
            earlier[kind, cards, 1:] = np.cumsum(ways)
    return earlier


def _solve_round(
    rules: Rules, table: SoloTable, standing: int, sizes: list[int], report: Callable[[float], None]
) -> float:
    later, done = np.empty(0), 0
    for cards in reversed(range(len(sizes))):
        values = np.empty(sizes[cards])

        def solve_part(start: int, cards: int = cards, values: Array = values, later: Array = later) -> int:
            part = values[start : start + HANDS_IN_A_TASK]
            hits, hand = np.empty(len(part), np.bool_), np.empty(2 * rules.max_rank, np.int64)
            _value_hands(rules, table, standing, cards, start, later, hand, np.empty(LANES), part, hits)
            bits = np.packbits(hits, bitorder="little")
            table.hits[standing, table.layer_starts[cards] + start // 8 :][: len(bits)] = bits
            return len(part)

        starts = range(0, len(values), HANDS_IN_A_TASK)
        with ThreadPoolExecutor() as pool:
            for count in (pool.map if len(starts) > 1 else map)(solve_part, starts):
                report((done := done + count) / sum(sizes))
        later = values
    return float(later[0])


@kernel
def _value_hands(
    rules: Rules,
    table: SoloTable,
    standing: int,
    cards: int,
    start: int,
    later: Array,
    hand: Array,
    sums: Array,
    values: Array,
    hits: Array,
) -> None:
    """Value the hands from rank `start` on, given the `later` values of those with one card more."""
    holds, stock = table.holds[standing], 2 * rules.max_rank * rules.copies - cards
    for index in range(len(values)):
        _fill_hand(table.earlier, cards, start + index, hand)
        place = _place_of_total(rules, hand)
        if cards == rules.max_hits:
            draw = _sum_before_last_decision(rules, holds, place, hand, stock, sums) / stock
        else:
            draw = _sum_over_draws(rules, table.earlier, cards, start + index, hand, later) / stock
        hits[index] = cards < 2 or draw > holds[place] + MARGIN
        values[index] = draw if hits[index] else holds[place]


@internal_inlined
def _fill_hand(earlier: Array, cards: int, rank: int, hand: Array) -> None:
    for kind in range(len(hand)):
        count = 0
        while earlier[kind, cards, count + 1] <= rank:
            count += 1
        hand[kind] = count
        rank -= earlier[kind, cards, count]
        cards -= count


@internal_inlined
def _place_of_total(rules: Rules, hand: Array) -> int:
    place = rules.max_rank * (2 + rules.max_hits)
    for kind in range(len(hand)):
        place += hand[kind] * card_of(rules, kind)
    return place


@internal_inlined
def _sum_over_draws(rules: Rules, earlier: Array, cards: int, rank: int, hand: Array, later: Array) -> float:
    """A draw changes the rank's terms up to its own kind, and leaves those after it as they are."""
    total, changed, unchanged = 0.0, 0, rank
    for kind in range(len(hand)):
        count = hand[kind]
        unchanged -= earlier[kind, cards, count]
        if count < rules.copies:
            total += (rules.copies - count) * later[changed + earlier[kind, cards + 1, count + 1] + unchanged]
        changed += earlier[kind, cards + 1, count]
        cards -= count
    return total


@internal_inlined
def _sum_before_last_decision(
    rules: Rules, holds: Array, place: int, hand: Array, stock: int, sums: Array
) -> float:
    after_two = full(0.0, WIDTH)
    for kind in range(len(hand)):
        after_two += (rules.copies - hand[kind]) * load(
            holds, place + card_of(rules, kind) - rules.max_rank, WIDTH
        )
    store(sums, 0, after_two)
    total, share = 0.0, 1 / (stock - 1)
    for kind in range(len(hand)):
        card = card_of(rules, kind)
        draw = (sums[card + rules.max_rank] - holds[place + 2 * card]) * share
        total += (rules.copies - hand[kind]) * max(draw, holds[place + card])
    return total


@internal_inlined
def is_hit(rules: Rules, table: SoloTable, standing: int, hand: Array, cards: int) -> bool:
    if cards > rules.max_hits:
        holds, place, gain = table.holds[standing], _place_of_total(rules, hand), 0.0
        for kind in range(len(hand)):
            gain += (rules.copies - hand[kind]) * (holds[place + card_of(rules, kind)] - holds[place])
        return gain > MARGIN
    rank, rest = 0, cards
    for kind in range(len(hand)):
        rank += table.earlier[kind, rest, hand[kind]]
        rest -= hand[kind]
    return bool(table.hits[standing, table.layer_starts[cards] + rank // 8] >> (rank % 8) & 1)
