"""Looking ahead with the odds that a player can work out from the unseen cards."""

import numpy as np

from handzoo.core.jit import internal_inlined, kernel
from handzoo.envs.hit_me.fields import Places, places_in, score, up_card, whole
from handzoo.envs.hit_me.observation import Floats
from handzoo.envs.hit_me.rules import RUNNING_TOTAL, SIGNED_TOTAL, Rules, card_of, round_cost
from handzoo.solvers.hit_me.arrays import Array

# Far above the rounding of the sums, so that a tie is a hold for red and black hands alike.
MARGIN = 1e-9
# How much less likely a hand far from zero is, once its player has held.
HELD_FAR = 0.2


def better_to_hit(rules: Rules, rows: Floats) -> Array:
    hits = np.empty(len(rows), np.bool_)
    _compare(rules, places_in(rules), rows, np.empty((3, rules.max_rank * (2 * rules.max_hits + 4))), hits)
    return hits


@kernel
def _compare(rules: Rules, at: Places, rows: Floats, tables: Array, hits: Array) -> None:
    plays_for_total = rules.players == 1 or rules.mode == RUNNING_TOTAL or rules.mode == SIGNED_TOTAL
    for index in range(len(rows)):
        row, hits_left = rows[index], 1
        for place in range(1, rules.max_hits):
            hits_left += up_card(rules, at, row, 0, place) == 0
        total = whole(row[at.total], rules.max_rank)
        if rules.mode == SIGNED_TOTAL:
            total += score(rules, at, row, 0)
        # Once zero is out of reach, it no longer matters how far.
        limit = rules.max_rank * (rules.max_hits + 2)
        total = max(-limit, min(total, limit))
        value = tables[0, : round_cost(total) + rules.max_rank * hits_left + 1]
        if plays_for_total:
            for cost in range(len(value)):
                value[cost] = -cost
        else:
            _chances_of_winning(rules, at, row, value, tables[1])
        hold, gain = value[round_cost(total)], 0.0
        for later in range(1, hits_left):
            _allow_a_hit(rules, value[: len(value) - rules.max_rank * (later - 1)], tables[2])
        for kind in range(2 * rules.max_rank):
            better = value[round_cost(total + card_of(rules, kind))] - hold
            gain += whole(row[at.unseen + kind], rules.copies) * better
        hits[index] = gain > MARGIN


@internal_inlined
def _chances_of_winning(rules: Rules, at: Places, row: Floats, winning: Array, rival: Array) -> None:
    """By distance from zero, the chance of beating every other hand as it stands. A tie counts half."""
    for cost in range(len(winning)):
        winning[cost] = 1.0
    for seat in range(1, rules.players):
        visible = whole(row[at.visible + seat * at.seat], rules.max_rank)
        has_held, everything = row[at.held + seat * at.seat] > 0, 0.0
        for cost in range(len(winning)):
            rival[cost] = 0.0
        for kind in range(2 * rules.max_rank):
            cost = round_cost(visible + card_of(rules, kind))
            weight = np.float64(whole(row[at.unseen + kind], rules.copies))
            weight *= HELD_FAR if has_held and 2 * cost > rules.max_rank else 1.0
            everything += weight
            if 0 <= cost < len(winning):
                rival[cost] += weight
        farther, share = everything, 1 / everything
        for cost in range(len(winning)):
            farther -= rival[cost]
            winning[cost] *= (farther + rival[cost] / 2) * share


@internal_inlined
def _allow_a_hit(rules: Rules, value: Array, before: Array) -> None:
    """Raise each distance's value to that of a draw from a full deck, where the table reaches far enough."""
    window = value[0]
    for cost in range(len(value)):
        before[cost] = value[cost]
        window += 2 * value[cost] if 0 < cost <= rules.max_rank else 0.0
    for cost in range(len(value) - rules.max_rank):
        if cost:
            window += before[cost + rules.max_rank] - before[round_cost(cost - rules.max_rank - 1)]
        value[cost] = max(before[cost], (window - before[cost]) / (2 * rules.max_rank))
