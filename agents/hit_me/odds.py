"""Looking ahead with the odds that a player can work out from the unseen cards."""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, kernel
from handzoo.envs.hit_me.fields import Places, places_in, score, up_card, whole
from handzoo.envs.hit_me.observation import Floats
from handzoo.envs.hit_me.rules import RUNNING_TOTAL, SIGNED_TOTAL, Rules, card_of, round_cost
from handzoo.solvers.hit_me.arrays import Bools, Doubles

# Far above the rounding of the sums, so that a tie is a hold for red and black hands alike.
MARGIN = 1e-9
# How much less likely a hand far from zero is, once its player has held.
HELD_FAR = 0.2


class _Scratch(NamedTuple):
    """Each is by a hand's distance from zero."""

    values: Doubles
    rival: Doubles  # One other seat's weight.
    before: Doubles  # The values with one hit fewer.


def better_to_hit(rules: Rules, rows: Floats) -> Bools:
    """For each observation, whether one more card is worth more than holding."""
    hits = np.empty(len(rows), np.bool_)
    scratch = _Scratch(*np.empty((3, rules.max_rank * (2 * rules.max_hits + 4))))
    _compare(rules, places_in(rules), rows, scratch, hits)
    return hits


@kernel
def _compare(rules: Rules, at: Places, rows: Floats, scratch: _Scratch, hits: Bools) -> None:
    plays_for_total = rules.players == 1 or rules.mode == RUNNING_TOTAL or rules.mode == SIGNED_TOTAL
    farthest = rules.max_rank * (rules.max_hits + 2)  # Once zero is out of reach, it does not matter how far.
    for index in range(len(rows)):
        row = rows[index]
        hits_left = 1
        for place in range(1, rules.max_hits):
            hits_left += up_card(rules, at, row, 0, place) == 0
        total = whole(row[at.total], rules.max_rank)
        if rules.mode == SIGNED_TOTAL:
            total += score(rules, at, row, 0)
        total = max(-farthest, min(total, farthest))

        values = scratch.values[: round_cost(total) + rules.max_rank * hits_left + 1]
        if plays_for_total:
            for cost in range(len(values)):
                values[cost] = -cost
        else:
            _write_chances_of_winning(rules, at, row, values, scratch.rival)
        hold = values[round_cost(total)]
        for allowed in range(hits_left - 1):
            _allow_a_hit(rules, values[: len(values) - rules.max_rank * allowed], scratch.before)

        gain = 0.0
        for kind in range(2 * rules.max_rank):
            copies = whole(row[at.unseen + kind], rules.copies)
            gain += copies * (values[round_cost(total + card_of(rules, kind))] - hold)
        hits[index] = gain > MARGIN


@inlined
def _write_chances_of_winning(
    rules: Rules, at: Places, row: Floats, winning: Doubles, rival: Doubles
) -> None:
    """By distance from zero, the chance of beating every other hand as it stands. A tie counts half."""
    for cost in range(len(winning)):
        winning[cost] = 1.0
    for seat in range(1, rules.players):
        visible = whole(row[at.visible + seat * at.seat], rules.max_rank)
        has_held = row[at.held + seat * at.seat] > 0
        for cost in range(len(winning)):
            rival[cost] = 0.0
        mass = 0.0
        for kind in range(2 * rules.max_rank):
            cost = round_cost(visible + card_of(rules, kind))
            weight = np.float64(whole(row[at.unseen + kind], rules.copies))
            weight *= HELD_FAR if has_held and 2 * cost > rules.max_rank else 1.0
            mass += weight
            if 0 <= cost < len(winning):
                rival[cost] += weight
        farther = mass
        share = 1 / mass
        for cost in range(len(winning)):
            farther -= rival[cost]
            winning[cost] *= (farther + rival[cost] / 2) * share


@inlined
def _allow_a_hit(rules: Rules, values: Doubles, before: Doubles) -> None:
    """Raise each distance's value to that of a draw from a full deck, where the table reaches far enough."""
    window = values[0]  # The sum of the values within one card of a distance, which slides along.
    for cost in range(len(values)):
        before[cost] = values[cost]
        window += 2 * values[cost] if 0 < cost <= rules.max_rank else 0.0
    for cost in range(len(values) - rules.max_rank):
        if cost:
            window += before[cost + rules.max_rank] - before[round_cost(cost - rules.max_rank - 1)]
        values[cost] = max(before[cost], (window - before[cost]) / (2 * rules.max_rank))
