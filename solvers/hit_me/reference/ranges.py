"""Play for two that tracks a range: a seat's chance of hiding each card, given how it has played.

A network tells a range poorly from the cards. So the range is worked out by Bayes' rule from the network's
own play in that seat, and used in two ways.

- While the opponent can still answer, the mover *balances* its own range. The network names the share of
  holds that it wants within each of several distances of zero, and feedback moves its log-odds from the
  shares that they give toward those. That keeps bluffs in proportion, whichever cards are gone.
- In an endgame, the advantage of hitting against the opponent's range is added to the log-odds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats
from handzoo.core.simd import copy_record, full, if_above, load, store
from handzoo.envs.hit_me.rules import MAX_RANK, Rules, kind_of
from handzoo.solvers.hit_me.network.hands import LANES, TOTALS, fast, fast_inlined
from handzoo.solvers.hit_me.public.standings import keeps_totals
from handzoo.solvers.hit_me.public.tree import HOLD_CHILD, NODE, Node, Nodes, descend, restart
from handzoo.solvers.hit_me.reference.endgame import ROOM, WIDTH, advantage_of_hitting, is_endgame

Indices = NDArray[np.int64]
Slots = NDArray[np.int8]

TREMBLE = 1e-3  # Keeps a range defined after a move that the policy never makes.
DISTANCES = np.array([0, 1, 2, 3, 4, 6, 9, 13])
SHARES = len(DISTANCES)
BAND = np.searchsorted(
    DISTANCES, np.abs(np.arange(TOTALS) - MAX_RANK)
)  # By slot: the first that it is within.
GROUP = np.maximum(BAND - 1, 0)  # Slots that feedback moves together.
# The network's outputs: log-odds by slot, the logit of each wanted share, and gains as (shares, groups).
WANTED_AT, GAINS_AT, OUTPUTS = TOTALS, TOTALS + SHARES, TOTALS + SHARES + SHARES**2
GAIN_UNIT, FEEDBACK_STEPS = 4, 2


def can_track(rules: Rules) -> bool:
    """The endgames' program needs two players, and a round that pays by its result alone."""
    return rules.players == 2 and not keeps_totals(rules)


@fast
def decisions_behind(rules: Rules, nodes: Nodes) -> tuple[Nodes, Indices]:
    """What the network must be asked for these positions, and where the share of each starts and ends."""
    decisions, ends = np.empty(len(nodes) * (rules.max_hits + 1), NODE), np.zeros(len(nodes) + 1, np.int64)
    for index in range(len(nodes)):
        ends[index + 1] = ends[index] + write_decisions(rules, nodes[index], decisions[ends[index] :])
    return decisions[: ends[-1]], ends


@fast
def tracked_log_odds(
    rules: Rules,
    weights: Floats,
    decisions: Nodes,
    ends: Indices,
    outputs: Floats,
    slots: Slots,
    position: Indices,
    hidden: Indices,
) -> NDArray[np.float64]:
    """Of hitting, for each position's index and hidden card, from the outputs at `decisions_behind`."""
    result, work, reach = np.empty(len(position)), np.zeros(ROOM, np.float32), np.empty(LANES, np.float32)
    for row, index in enumerate(position):
        last = ends[index + 1] - 1
        node = decisions[last]
        if row == 0 or index != position[row - 1]:
            reach[:] = 1
            for at in range(ends[index], last):
                update_reach(rules, decisions[at], node, outputs[at], slots[at], reach, work)
            if not is_endgame(rules, node):
                balance(rules, node, outputs[last], slots[last], reach, work)
        result[row] = final_log_odds(
            rules, weights, node, outputs[last], slots[last], hidden[row], reach, work
        )
    return result


@fast
def endgame_terms(
    rules: Rules, weights: Floats, nodes: Nodes, reach: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """What is added for each hidden card, given the opponent's reach, and which positions are endgames."""
    added, work = np.zeros((len(nodes), 2 * rules.max_rank), np.float32), np.zeros(ROOM, np.float32)
    is_one = np.zeros(len(nodes), np.bool_)
    for index, node in enumerate(nodes):
        is_one[index] = is_endgame(rules, node)
        for kind in range(2 * rules.max_rank if is_one[index] else 0):
            added[index, kind] = _endgame_term(rules, weights, node, kind, reach[index], work)
    return added, is_one


@fast_inlined
def tracked_seat(rules: Rules, node: Node) -> int:
    return int(1 - node.to_move if is_endgame(rules, node) else node.to_move)


@fast_inlined
def write_decisions(rules: Rules, node: Node, out: Nodes) -> int:
    """The earlier decisions of the seat that is tracked, and then `node`. Returns how many that makes."""
    seat, count = tracked_seat(rules, node), 0
    copy_record(out[0], node)
    restart(rules, out[0])
    while count < node.hits[seat] + node.held[seat]:
        mover = out[count].to_move
        if mover == seat:
            copy_record(out[count + 1], out[count])
            count += 1
        card = node.cards[mover, 1 + out[count].hits[mover]]
        descend(rules, out[count], 1 + kind_of(rules, card) if card else HOLD_CHILD)
    copy_record(out[count], node)
    return count + 1


@fast_inlined
def update_reach(
    rules: Rules, decision: Node, later: Node, outputs: Floats, slots: Slots, reach: Floats, work: Floats
) -> None:
    """By the move that `later` shows to have been made at `decision`."""
    balance(rules, decision, outputs, slots, reach, work)
    sign = np.float32(1 if later.hits[decision.to_move] > decision.hits[decision.to_move] else -1)
    store(reach, 0, load(reach, 0, WIDTH) * (_logistic(load(work[0], 0, WIDTH) * sign) + TREMBLE))


@fast_inlined
def balance(rules: Rules, node: Node, outputs: Floats, slots: Slots, reach: Floats, work: Floats) -> None:
    """Leave the log-odds of hitting, by hidden card, in `work[0]`."""
    kinds, log_odds, holds, moves = 2 * rules.max_rank, work[0], work[1], work[2]
    wanted, holding = work[3], work[3, LANES:]
    for kind in range(kinds):
        log_odds[kind] = outputs[slots[kind]]
    store(wanted, 0, _logistic(load(outputs, WANTED_AT, WIDTH)))
    for _ in range(FEEDBACK_STEPS):
        store(holding, 0, load(reach, 0, WIDTH) * (_logistic(0 - load(log_odds, 0, WIDTH)) + TREMBLE))
        for band in range(SHARES + 1):
            holds[band], moves[band] = 0, 0
        mass, within = np.float32(1e-36), np.float32(0)
        for kind in range(kinds):
            held = node.left[kind] * holding[kind]
            holds[BAND[slots[kind]]] += held
            mass += held
        for share in range(SHARES):
            within += holds[share] / mass
            for group in range(SHARES):
                moves[group] += (wanted[share] - within) * outputs[GAINS_AT + share * SHARES + group]
        for kind in range(kinds):
            log_odds[kind] += GAIN_UNIT * moves[GROUP[slots[kind]]]


@fast_inlined
def final_log_odds(
    rules: Rules,
    weights: Floats,
    node: Node,
    outputs: Floats,
    slots: Slots,
    hidden: int,
    reach: Floats,
    work: Floats,
) -> float:
    """Outside an endgame, `balance` must have been called for `node`."""
    if is_endgame(rules, node):
        return float(outputs[slots[hidden]] + _endgame_term(rules, weights, node, hidden, reach, work))
    return float(work[0, hidden])


@fast_inlined
def _endgame_term(
    rules: Rules, weights: Floats, node: Node, hidden: int, reach: Floats, work: Floats
) -> np.float32:
    weight = weights[0] if node.held[1 - node.to_move] else weights[1]
    return np.float32(weight * advantage_of_hitting(rules, node, hidden, reach, work))


@fast_inlined
def _logistic(log_odds: Any) -> Any:
    """Of a vector, to a few parts in a million. The library's exponential takes one number at a time."""
    clipped = if_above(log_odds, 20, 20, if_above(log_odds, -20, log_odds, -20))
    small, power = clipped * (-1 / 32), full(1, WIDTH)
    for order in range(8, 0, -1):  # Taylor's series, and then squaring.
        power = 1 + power * small * (1 / order)
    for _ in range(5):
        power = power * power
    return 1 / (1 + power)
