"""Endgames of two players, where the opponent has finished and the mover plays alone against its range.

Dynamic programming over the mover's total gives the advantage of hitting. It draws cards with replacement,
which takes a microsecond where the exact program takes milliseconds.
"""

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.core.simd import full, if_above, load, store, width_of
from handzoo.envs.hit_me.rules import MATCH, MAX_RANK, Rules, card_of, round_cost
from handzoo.solvers.hit_me.network.hands import LANES, fast_inlined
from handzoo.solvers.hit_me.public.tree import Node, is_asked, unseen_cards

DEEPEST = 5  # Hits that the program looks ahead.
MIDDLE = DEEPEST * MAX_RANK  # Where the present total lies in a row of values.
ROOM = (4, 2 * MIDDLE + 2 * LANES)  # Of the scratch array.
WIDTH = width_of(LANES, np.float32)
COUNTING = np.arange(LANES, dtype=np.float32)


@fast_inlined
def is_endgame(rules: Rules, node: Node) -> bool:
    return not is_asked(rules, node, 1 - node.to_move)


@fast_inlined
def _tie_payoff(rules: Rules, node: Node) -> np.float32:
    """In a match's last round a tie keeps the lead. Elsewhere it is about halfway to a win."""
    lead = node.figures[node.to_move] - node.figures[1 - node.to_move]
    return np.float32(min(max(lead, -1), 1) * ((rules.mode == MATCH) & (node.rounds_left == 1)))


@fast_inlined
def advantage_of_hitting(rules: Rules, node: Node, hidden: int, reach: Floats, work: Floats) -> np.float32:
    """For the mover with this hidden card, against an opponent with this reach. A win pays 1."""
    mover, kinds, tie = node.to_move, 2 * rules.max_rank, _tie_payoff(rules, node)
    total, depth = (
        node.visible[mover] + card_of(rules, hidden),
        min(rules.max_hits - node.hits[mover], DEEPEST),
    )
    belief, draws, mass = work[2], work[3], np.float32(1e-36)
    for kind in range(kinds):
        draws[kind] = max(node.left[kind] - (kind == hidden), 0)
        belief[kind] = draws[kind] * reach[kind]
        mass += belief[kind]
    share = np.float32(1 / (unseen_cards(rules, node) - 2))
    for kind in range(kinds):
        belief[kind] /= mass
        draws[kind] = (draws[kind] - belief[kind]) * share
    showdowns, values, span = work[0], work[1], depth * rules.max_rank
    for first in range(-span, span + 1, LANES):
        costs, payoffs = abs(load(COUNTING, 0, WIDTH) + (total + first)), full(0, WIDTH)
        for kind in range(kinds):
            theirs = round_cost(node.visible[1 - mover] + card_of(rules, kind))
            payoffs += if_above(costs, theirs, -1, (costs < theirs) + (costs == theirs) * tie) * belief[kind]
        store(showdowns, MIDDLE + first, payoffs)
        store(values, MIDDLE + first, payoffs)
    # Each pass is written further back, behind what it has still to read.
    at = MIDDLE
    for _ in range(depth - 1):
        span -= rules.max_rank
        for first in range(-span, span + 1, LANES):
            hit, hold = full(0, WIDTH), load(showdowns, MIDDLE + first, WIDTH)
            for kind in range(kinds):
                hit += load(values, at + first + card_of(rules, kind), WIDTH) * draws[kind]
            store(values, at - rules.max_rank + first, if_above(hit, hold, hit, hold))
        at -= rules.max_rank
    advantage = -showdowns[MIDDLE]
    for kind in range(kinds):
        card = card_of(rules, kind)
        advantage += values[at + card] * draws[kind]
        if values[at + card] == showdowns[MIDDLE + card]:
            # A card that is drawn is less likely to be the opponent's.
            cost, theirs = round_cost(total + card), round_cost(node.visible[1 - mover] + card)
            payoff = np.float32(1) if cost < theirs else np.float32(-1) if cost > theirs else tie
            advantage += belief[kind] * share * (showdowns[MIDDLE + card] - payoff)
    return np.float32(advantage)
