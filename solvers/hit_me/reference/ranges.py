"""Play for two that tracks a range: a seat's chance of hiding each card, given how it has played.

A network tells a range poorly from the cards. So the range is worked out by Bayes' rule from the network's
own play in that seat, and used in two ways.

- While the opponent can still answer, the mover *balances* its own range. The network names the share of
  holds that it wants within each of several distances of zero, and feedback moves its log-odds from the
  shares that they give toward those. That keeps bluffs in proportion, whichever cards are gone.
- In an endgame, the advantage of hitting against the opponent's range is added to the log-odds.
"""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import inlined, kernel
from handzoo.core.mlp import Floats
from handzoo.core.simd import Vector, full, if_above, load, store
from handzoo.envs.hit_me.rules import MAX_RANK, Rules
from handzoo.solvers.hit_me.arrays import Array, Bools, Doubles, Indices, Record
from handzoo.solvers.hit_me.network.hands import LANES, TOTALS, Slots, fast_inlined
from handzoo.solvers.hit_me.public.positions import Located
from handzoo.solvers.hit_me.public.standings import keeps_totals
from handzoo.solvers.hit_me.public.tree import Histories, Node, Nodes, copies_left, histories
from handzoo.solvers.hit_me.reference import endgame
from handzoo.solvers.hit_me.reference.endgame import WIDTH, advantage_of_hitting, is_endgame

TREMBLE = 1e-3  # Keeps a range defined after a move that the policy never makes.
DISTANCES = np.array([0, 1, 2, 3, 4, 6, 9, 13])
SHARES = len(DISTANCES)
BAND = np.searchsorted(DISTANCES, np.abs(np.arange(TOTALS) - MAX_RANK))  # By slot: the first it is within.
GROUP = np.maximum(BAND - 1, 0)  # By slot. Feedback moves the slots of a group together.
GAIN_UNIT = 4
FEEDBACK_STEPS = 2

# The network's outputs start with the log-odds of hitting, by slot.
WANTED_AT = TOTALS  # The logit of each wanted share.
GAINS_AT = WANTED_AT + SHARES  # The feedback's gains, as (shares, groups).
OUTPUTS = GAINS_AT + SHARES**2

AFTER_HOLD, AFTER_LAST_HIT = range(2)  # The two endgame weights, by how the opponent finished.

SCRATCH = np.dtype(
    [
        *endgame.SCRATCH_FIELDS,
        # By hidden card.
        ("reach", np.float32, (LANES,)),  # Of the seat that is tracked.
        ("log_odds", np.float32, (LANES,)),  # Of hitting.
        ("holding", np.float32, (LANES,)),  # The reach after a hold.
        # By band, or by group.
        ("wanted", np.float32, (LANES,)),
        ("holds", np.float32, (SHARES + 1,)),
        ("moves", np.float32, (SHARES + 1,)),
    ],
    align=True,
)


class Answers(NamedTuple):
    """What the policy network says at some nodes."""

    outputs: Floats
    slots: Slots


class EndgameTerms(NamedTuple):
    added: Floats  # (nodes, kinds): to the log-odds of hitting
    is_endgame: Bools


def can_track(rules: Rules) -> bool:
    """The endgames' program needs two players, and a round that pays by its result alone."""
    return rules.players == 2 and not keeps_totals(rules)


def tracked_histories(rules: Rules, nodes: Nodes) -> Histories:
    """Every node at which the network must be asked, in order to play at these."""
    seats = np.empty(len(nodes), np.int64)
    _write_tracked_seats(rules, nodes, seats)
    return histories(rules, nodes, seats)


def tracked_log_odds(
    rules: Rules, endgame_weights: Floats, located: Located, tracked: Histories, answers: Answers
) -> Doubles:
    """Of hitting, for each observation, from the network's answers at `tracked_histories`."""
    log_odds = np.empty(len(located.node_of))
    _write_log_odds(rules, endgame_weights, (located, tracked, answers), log_odds, np.zeros(1, SCRATCH))
    return log_odds


def endgame_terms(rules: Rules, endgame_weights: Floats, nodes: Nodes, reach: Floats) -> EndgameTerms:
    """For training, which knows the opponent's reach (nodes, kinds) without tracking it."""
    terms = EndgameTerms(np.zeros(reach.shape, np.float32), np.empty(len(nodes), np.bool_))
    _write_endgame_terms(rules, endgame_weights, nodes, reach, terms, np.zeros(1, SCRATCH))
    return terms


@inlined
def tracked_seat(rules: Rules, node: Node) -> int:
    """The opponent in an endgame, and before that the mover itself."""
    return int(np.int64(1 - node.to_move if is_endgame(rules, node) else node.to_move))


@fast_inlined
def track(rules: Rules, history: Nodes, answers: Answers, scratch: Record) -> None:
    """Work out the tracked seat's reach along one history, and prepare `scratch` for its last node."""
    store(scratch.reach, 0, full(1, WIDTH))
    for turn in range(len(history)):
        node = history[turn]
        is_last = turn == len(history) - 1
        if is_last and is_endgame(rules, node):
            break
        _balance(rules, node, answers.outputs[turn], answers.slots[turn], scratch)
        if not is_last:
            has_hit = history[turn + 1].seats[node.to_move].hits > node.seats[node.to_move].hits
            chance_of_move = _logistic(load(scratch.log_odds, 0, WIDTH) * np.float32(1 if has_hit else -1))
            store(scratch.reach, 0, load(scratch.reach, 0, WIDTH) * (chance_of_move + TREMBLE))


@fast_inlined
def final_log_odds(
    rules: Rules, endgame_weights: Floats, history: Nodes, answers: Answers, hidden: int, scratch: Record
) -> float:
    """At the last node of the history that `track` has just followed, for one kind of hidden card."""
    last = len(history) - 1
    if not is_endgame(rules, history[last]):
        return float(scratch.log_odds[hidden])
    added = _endgame_term(rules, endgame_weights, history[last], hidden, scratch)
    return float(answers.outputs[last, answers.slots[last, hidden]] + added)


@kernel
def _write_tracked_seats(rules: Rules, nodes: Nodes, seats: Indices) -> None:
    for index in range(len(nodes)):
        seats[index] = tracked_seat(rules, nodes[index])


@kernel
def _write_log_odds(
    rules: Rules,
    endgame_weights: Floats,
    asked: tuple[Located, Histories, Answers],
    out: Doubles,
    scratch: Array,
) -> None:
    located, tracked, all_answers = asked
    for row, index in enumerate(located.node_of):
        start, stop = tracked.starts[index], tracked.starts[index + 1]
        history = tracked.nodes[start:stop]
        answers = Answers(all_answers.outputs[start:stop], all_answers.slots[start:stop])
        if row == 0 or index != located.node_of[row - 1]:
            track(rules, history, answers, scratch[0])
        out[row] = final_log_odds(
            rules, endgame_weights, history, answers, located.hidden_kinds[row], scratch[0]
        )


@kernel
def _write_endgame_terms(
    rules: Rules, endgame_weights: Floats, nodes: Nodes, reach: Floats, out: EndgameTerms, scratch: Array
) -> None:
    for index in range(len(nodes)):
        out.is_endgame[index] = is_endgame(rules, nodes[index])
        if out.is_endgame[index]:
            for kind in range(2 * rules.max_rank):
                scratch[0].reach[kind] = reach[index, kind]
            for kind in range(2 * rules.max_rank):
                out.added[index, kind] = _endgame_term(rules, endgame_weights, nodes[index], kind, scratch[0])


@fast_inlined
def _balance(rules: Rules, node: Node, outputs: Floats, slots: Slots, scratch: Record) -> None:
    """Fill `scratch.log_odds`, given the mover's own reach."""
    kinds = 2 * rules.max_rank
    for kind in range(kinds):
        scratch.log_odds[kind] = outputs[slots[kind]]
    store(scratch.wanted, 0, _logistic(load(outputs, WANTED_AT, WIDTH)))
    for _ in range(FEEDBACK_STEPS):
        chance_of_hold = _logistic(0 - load(scratch.log_odds, 0, WIDTH))
        store(scratch.holding, 0, load(scratch.reach, 0, WIDTH) * (chance_of_hold + TREMBLE))
        for band in range(SHARES + 1):
            scratch.holds[band] = 0
            scratch.moves[band] = 0
        mass = np.float32(1e-36)
        for kind in range(kinds):
            held = copies_left(rules, node, kind) * scratch.holding[kind]
            scratch.holds[BAND[slots[kind]]] += held
            mass += held
        within = np.float32(0)
        for share in range(SHARES):
            within += scratch.holds[share] / mass
            shortfall = scratch.wanted[share] - within
            for group in range(SHARES):
                scratch.moves[group] += shortfall * outputs[GAINS_AT + share * SHARES + group]
        for kind in range(kinds):
            scratch.log_odds[kind] += GAIN_UNIT * scratch.moves[GROUP[slots[kind]]]


@fast_inlined
def _endgame_term(rules: Rules, weights: Floats, node: Node, hidden: int, scratch: Record) -> np.float32:
    weight = weights[AFTER_HOLD] if node.seats[1 - node.to_move].held else weights[AFTER_LAST_HIT]
    return np.float32(weight * advantage_of_hitting(rules, node, hidden, scratch.reach, scratch))


@fast_inlined
def _logistic(log_odds: Vector) -> Vector:
    """Of a vector, to a few parts in a million. The library's exponential takes one number at a time."""
    clipped = if_above(log_odds, 20, 20, if_above(log_odds, -20, log_odds, -20))
    # Taylor's series for exp(-x / 32), which is then squared five times.
    small = clipped * (-1 / 32)
    power = full(1, WIDTH)
    for order in range(8, 0, -1):
        power = 1 + power * small * (1 / order)
    for _ in range(5):
        power = power * power
    return 1 / (1 + power)
