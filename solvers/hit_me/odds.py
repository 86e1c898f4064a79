"""Looking one card ahead, with the odds that a player can work out from the unseen cards."""

import numpy as np

from handzoo.envs.compiled import compiled, inlined
from handzoo.envs.hit_me.observation import Floats
from handzoo.envs.hit_me.rules import (
    RUNNING_TOTAL,
    SIGNED_TOTAL,
    Rules,
    card_of,
    round_cost,
    score_gain,
    standing_cost,
)
from handzoo.solvers.hit_me.reading import Places, places_in, score, whole
from handzoo.solvers.hit_me.tree import Array

# Far above the rounding of the sums, so that a tie is a hold for red and black hands alike.
MARGIN = 1e-9


def better_to_hit(rules: Rules, rows: Floats) -> Array:
    hits = np.empty(len(rows), np.bool_)
    farthest = rules.max_rank * (rules.max_hits + 3)
    _compare(rules, places_in(rules), rows, np.empty(farthest + 1), np.empty(farthest + 1), hits)
    return hits


@compiled
def _compare(rules: Rules, at: Places, rows: Floats, winning: Array, rival: Array, hits: Array) -> None:
    plays_for_total = rules.players == 1 or rules.mode == RUNNING_TOTAL or rules.mode == SIGNED_TOTAL
    for index in range(len(rows)):
        row = rows[index]
        total, gain = whole(row[at.total], rules.max_rank), 0.0
        if plays_for_total:
            so_far = score(rules, at, row, 0) if rules.mode == SIGNED_TOTAL else 0
            for kind in range(2 * rules.max_rank):
                saved = _cost(rules, so_far, total) - _cost(rules, so_far, total + card_of(rules, kind))
                gain += whole(row[at.unseen + kind], rules.copies) * saved
        elif abs(total) < len(winning) - rules.max_rank:
            _chances_of_winning(rules, at, row, winning[: abs(total) + rules.max_rank + 1], rival)
            for kind in range(2 * rules.max_rank):
                better = winning[round_cost(total + card_of(rules, kind))] - winning[round_cost(total)]
                gain += whole(row[at.unseen + kind], rules.copies) * better
        hits[index] = gain > MARGIN


@inlined
def _cost(rules: Rules, so_far: int, total: int) -> int:
    if rules.mode == SIGNED_TOTAL:
        return standing_cost(rules, so_far + score_gain(rules, total, False))
    return round_cost(total)


@inlined
def _chances_of_winning(rules: Rules, at: Places, row: Floats, winning: Array, rival: Array) -> None:
    """By distance from zero, the chance of beating every other hand as it stands. A tie counts half."""
    winning[:] = 1.0
    for seat in range(1, rules.players):
        visible = whole(row[at.visible + seat * at.seat], rules.max_rank)
        has_held, everything = row[at.held + seat * at.seat] > 0, 0.0
        rival[: len(winning)] = 0.0
        for kind in range(2 * rules.max_rank):
            cost = round_cost(visible + card_of(rules, kind))
            weight = np.float64(whole(row[at.unseen + kind], rules.copies))
            # A hand that was held is likelier to be a good one.
            weight *= 0.2 if has_held and 2 * cost > rules.max_rank else 1.0
            everything += weight
            if cost < len(winning):
                rival[cost] += weight
        farther, share = everything, 1 / everything
        for cost in range(len(winning)):
            farther -= rival[cost]
            winning[cost] *= (farther + rival[cost] / 2) * share
