"""Endgames of two players, where the opponent has finished and the mover plays alone against its range.

Dynamic programming over the mover's total gives the advantage of hitting. It draws cards with replacement,
which takes a microsecond where the exact program takes milliseconds.
"""

from typing import Any

import numpy as np

from handzoo.core.jit import inlined
from handzoo.core.mlp import Floats
from handzoo.core.simd import full, if_above, load, store, width_of
from handzoo.envs.hit_me.rules import MATCH, MAX_RANK, Rules, card_of, round_cost
from handzoo.solvers.hit_me.arrays import Record
from handzoo.solvers.hit_me.network.hands import LANES, fast_inlined
from handzoo.solvers.hit_me.public.tree import Node, copies_left, is_asked, unseen_cards

DEEPEST = 5  # Hits that the program looks ahead.
MIDDLE = DEEPEST * MAX_RANK  # Where the mover's present total lies in an array by total.
WIDTH = width_of(LANES, np.float32)
COUNTING = np.arange(LANES, dtype=np.float32)

SCRATCH_FIELDS: list[Any] = [
    # By kind of card.
    ("belief", np.float32, (LANES,)),  # The chance that the opponent hides it.
    ("draws", np.float32, (LANES,)),  # The chance that a hit brings it.
    # By the mover's total, with room for a vector past the last.
    ("showdowns", np.float32, (2 * MIDDLE + 2 * LANES,)),
    ("values", np.float32, (2 * MIDDLE + 2 * LANES,)),
]


@inlined
def is_endgame(rules: Rules, node: Node) -> bool:
    """Whether the other seat has finished, so that only the mover still decides."""
    return not is_asked(rules, node, 1 - node.to_move)


@fast_inlined
def advantage_of_hitting(rules: Rules, node: Node, hidden: int, reach: Floats, scratch: Record) -> np.float32:
    """For the mover with a hidden card of this kind, against an opponent with this reach. A win pays 1."""
    own = node.seats[node.to_move]
    other = node.seats[1 - node.to_move]
    total = own.visible + card_of(rules, hidden)
    depth = min(rules.max_hits - own.hits, DEEPEST)
    tie = _tie_payoff(rules, node)
    chance_of_a_card = np.float32(1 / (unseen_cards(rules, node) - 2))

    _infer(rules, node, hidden, reach, chance_of_a_card, scratch)
    _write_showdowns(rules, total, other.visible, depth, tie, scratch)
    middle = _look_ahead(rules, depth, scratch)

    advantage = -scratch.showdowns[MIDDLE]
    for kind in range(2 * rules.max_rank):
        card = card_of(rules, kind)
        showdown = scratch.showdowns[MIDDLE + card]
        advantage += scratch.values[middle + card] * scratch.draws[kind]
        if scratch.values[middle + card] == showdown:
            # The mover would hold, and the card that it drew is then less likely to be the opponent's.
            cost = round_cost(total + card)
            their_cost = round_cost(other.visible + card)
            payoff = np.float32(1) if cost < their_cost else np.float32(-1) if cost > their_cost else tie
            advantage += scratch.belief[kind] * chance_of_a_card * (showdown - payoff)
    return np.float32(advantage)


@fast_inlined
def _tie_payoff(rules: Rules, node: Node) -> np.float32:
    """In a match's last round a tie keeps the lead. Elsewhere it is about halfway to a win."""
    lead = node.seats[node.to_move].score - node.seats[1 - node.to_move].score
    is_decisive = (rules.mode == MATCH) & (node.rounds_left == 1)
    return np.float32(min(max(lead, -1), 1) * is_decisive)


@fast_inlined
def _infer(
    rules: Rules, node: Node, hidden: int, reach: Floats, chance_of_a_card: np.float32, scratch: Record
) -> None:
    """Fill `belief` and `draws`."""
    mass = np.float32(1e-36)
    for kind in range(2 * rules.max_rank):
        scratch.draws[kind] = max(copies_left(rules, node, kind) - (kind == hidden), 0)
        scratch.belief[kind] = scratch.draws[kind] * reach[kind]
        mass += scratch.belief[kind]
    for kind in range(2 * rules.max_rank):
        scratch.belief[kind] /= mass
        scratch.draws[kind] = (scratch.draws[kind] - scratch.belief[kind]) * chance_of_a_card


@fast_inlined
def _write_showdowns(
    rules: Rules, total: int, their_visible: int, depth: int, tie: np.float32, scratch: Record
) -> None:
    """The payoff of holding at each total within `depth` hits, which is also its value with none left."""
    span = depth * rules.max_rank
    for first in range(-span, span + 1, LANES):
        costs = abs(load(COUNTING, 0, WIDTH) + (total + first))
        payoffs = full(0, WIDTH)
        for kind in range(2 * rules.max_rank):
            theirs = round_cost(their_visible + card_of(rules, kind))
            unless_lost = (costs < theirs) + (costs == theirs) * tie
            payoffs += if_above(costs, theirs, -1, unless_lost) * scratch.belief[kind]
        store(scratch.showdowns, MIDDLE + first, payoffs)
        store(scratch.values, MIDDLE + first, payoffs)


@fast_inlined
def _look_ahead(rules: Rules, depth: int, scratch: Record) -> int:
    """Make `values` those with `depth - 1` hits left, and return where the present total then lies.

    Each pass is written further back, behind what it has still to read.
    """
    middle = MIDDLE
    span = depth * rules.max_rank
    for _ in range(depth - 1):
        span -= rules.max_rank
        for first in range(-span, span + 1, LANES):
            hold = load(scratch.showdowns, MIDDLE + first, WIDTH)
            hit = full(0, WIDTH)
            for kind in range(2 * rules.max_rank):
                hit += (
                    load(scratch.values, middle + first + card_of(rules, kind), WIDTH) * scratch.draws[kind]
                )
            store(scratch.values, middle - rules.max_rank + first, if_above(hit, hold, hit, hold))
        middle -= rules.max_rank
    return middle
