"""The public tree of a round: every decision as an onlooker knows it, grown by the env's own rules.

The opening up cards come before any decision, so each deal of them is a subgame of its own. Seats are
numbered by position here: 0 is asked first, and the last is the dealer.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import internal_inlined, kernel
from handzoo.core.simd import Width, copy_record, width_of
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.rules import FIRST_UP, HIT, HOLD, MAX_HITS, MAX_RANK, STATE, Rules, State
from handzoo.solvers.hit_me.counting import MAX_SEATS

Array = NDArray[Any]
Node = Any  # One record of NODE.

ROOT = -1
NO_MOVE_YET = 0  # The sequence of a seat that has not decided anything.


def width_for(max_rank: int) -> Width:
    """A SIMD vector over the hidden cards. A card's lane is `card + max_rank`, and no copy is in the rest."""
    return width_of(2 * max_rank + 1, np.float64)


def lane_count(max_rank: int) -> int:
    return 8 * len(width_for(max_rank))


NODE = np.dtype(
    [
        ("chance", np.float64),  # Of the cards shown together with any one deal of particular hidden cards.
        ("parent", np.int32),  # Like sequences, counted from the start of the subgame.
        ("sequence", np.int32, (MAX_SEATS,)),  # Each seat's last move.
        ("visible", np.int16, (MAX_SEATS,)),
        ("stock", np.int16),  # Cards that may still be drawn.
        ("card", np.int8),  # What the move from the parent drew, or 0 for a hold.
        ("mover", np.int8),
        ("ends_round", np.uint8, (2,)),  # By action.
        ("face_up", np.int8),
        ("left", np.uint8, (lane_count(MAX_RANK),)),  # Copies that are not face up, by lane.
        ("shown", np.int8, (MAX_SEATS * (1 + MAX_HITS),)),  # The `face_up` cards.
    ],
    align=True,
)


class Forest(NamedTuple):
    """Subgames side by side. Within each, a node comes after its parent."""

    openings: Array  # (subgames, seats): the up cards
    starts: Array  # (subgames + 1,): where each subgame's nodes begin
    nodes: Array


@functools.cache
def all_openings(rules: Rules) -> Array:
    """Every deal of up cards, in ascending order: read backwards, the list has its colours swapped."""
    cards = [card for card in range(-rules.max_rank, rules.max_rank + 1) if card]
    deals = itertools.product(cards, repeat=rules.players)
    return np.array([deal for deal in deals if max(map(deal.count, deal)) <= rules.copies], np.int8)


def grow(rules: Rules, openings: Array, most_nodes: int) -> Forest:
    """The subgames under these openings, none of which may have more than `most_nodes`."""
    nodes = np.zeros(len(openings) * most_nodes, NODE)
    forest = Forest(np.ascontiguousarray(openings), np.zeros(len(openings) + 1, np.int64), nodes)
    _grow(rules, forest, np.zeros(2, STATE), new_path())
    return forest._replace(nodes=nodes[: forest.starts[-1]])


def new_path() -> Array:
    return np.zeros(MAX_SEATS * MAX_HITS, np.int8)


@internal_inlined
def sequence_of(index: int, action: int) -> int:
    return 1 + 2 * index + action


@internal_inlined
def move(rules: Rules, state: State, card: int) -> bool:
    """Hit and draw `card`, or hold if it is 0. False when that ends the round."""
    state.next_card = card
    return logic.act(rules, state, HIT if card else HOLD)


@internal_inlined
def replay(rules: Rules, state: State, opening: Array, nodes: Array, index: int, path: Array) -> None:
    """Put `state` at a node of one subgame, with no hidden card dealt and its standing untouched."""
    state.dealer = rules.players - 1
    logic.gather_cards(rules, state)
    for seat in range(rules.players):
        logic.give(rules, state, seat, FIRST_UP, opening[seat])
    depth = 0
    while nodes[index].parent != ROOT:
        path[depth], index = nodes[index].card, nodes[index].parent
        depth += 1
    for made in range(depth):
        move(rules, state, path[depth - 1 - made])


@kernel
def _grow(rules: Rules, forest: Forest, states: Array, path: Array) -> None:
    for subgame in range(len(forest.openings)):
        opening, nodes = forest.openings[subgame], forest.nodes[forest.starts[subgame] :]
        _plant(rules, nodes[0], opening)
        # As literals, these would have the callees compiled twice.
        index: Any = np.intp(0)
        count: Any = np.intp(1)
        while index < count:
            replay(rules, states[0], opening, nodes, index, path)
            count = _branch(rules, nodes, index, count, states)
            index += 1
        forest.starts[subgame + 1] = forest.starts[subgame] + count


@internal_inlined
def _plant(rules: Rules, root: Node, opening: Array) -> None:
    root.parent, root.chance, root.stock = ROOT, 1.0, 2 * rules.max_rank * rules.copies
    for lane in range(2 * rules.max_rank + 1):
        root.left[lane] = rules.copies if lane != rules.max_rank else 0
    for seat in range(rules.players):
        _show(rules, root, seat, opening[seat])
        # The seat's hidden card leaves the stock too; the showdown counts the copies that it may be.
        root.chance /= root.stock
        root.stock -= 1


@internal_inlined
def _show(rules: Rules, node: Node, seat: int, card: int) -> None:
    lane = card + rules.max_rank
    node.shown[node.face_up] = card
    node.face_up += 1
    node.chance *= node.left[lane] / node.stock
    node.left[lane] -= 1
    node.stock -= 1
    node.visible[seat] += card


@internal_inlined
def _branch(rules: Rules, nodes: Array, index: int, count: int, states: Array) -> int:
    """Add the children of the node at which `states[0]` stands. Returns the new number of nodes."""
    node = nodes[index]
    node.ends_round[HOLD] = node.ends_round[HIT] = False
    for card in range(-rules.max_rank, rules.max_rank + 1):
        action = HIT if card else HOLD
        if node.ends_round[action] or (card and states[0].gone[logic.kind_of(rules, card)] == rules.copies):
            continue
        copy_record(states[1], states[0])
        if not move(rules, states[1], card):
            node.ends_round[action] = True
            continue
        nodes[count] = node
        child = nodes[count]
        child.parent, child.card, child.mover = index, card, states[1].to_move
        child.sequence[node.mover] = sequence_of(index, action)
        if card:
            _show(rules, child, node.mover, card)
        count += 1
    return count
