"""The public tree of a round, listed in flat arrays for passes that visit every node.

The opening up cards come before any decision, so each deal of them is a *subgame* of its own. A pass touches
millions of nodes, so each has a small row with only what the pass reads. `public_nodes` gives the whole node
again, by making its moves in `public.tree`.
"""

from typing import Any, NamedTuple

import numpy as np

from handzoo.core.jit import inlined, kernel
from handzoo.core.simd import Width, copy_record, width_of
from handzoo.envs.hit_me.rules import HIT, HOLD, MAX_HITS, MAX_RANK, STATE, Rules
from handzoo.solvers.hit_me.arrays import Array, Record
from handzoo.solvers.hit_me.counting import MAX_SEATS
from handzoo.solvers.hit_me.public.tree import NO_CARD, OVER, Node, Nodes, deal, move

ROOT = -1  # The parent of a subgame's first node.
NO_MOVE_YET = 0  # The sequence of a seat that has not decided anything.


def width_for(max_rank: int) -> Width:
    """A SIMD vector over the hidden cards. A card's lane is `card + max_rank`, and no copy is in the rest."""
    return width_of(2 * max_rank + 1, np.float64)


def lane_count(max_rank: int) -> int:
    """The length of a vector over the hidden cards, padded for SIMD."""
    return 8 * len(width_for(max_rank))


ROW = np.dtype(
    [
        ("chance", np.float64),  # Of the cards shown together with any one deal of particular hidden cards.
        ("parent", np.int32),  # Like sequences, counted from the start of the subgame.
        ("sequence", np.int32, (MAX_SEATS,)),  # Each seat's last move.
        ("visible", np.int16, (MAX_SEATS,)),
        ("stock", np.int16),  # Cards that may still be drawn.
        ("card", np.int8),  # What the move from the parent drew.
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

    openings: Array  # (subgames, positions): the up cards
    starts: Array  # (subgames + 1,): where each subgame's nodes begin
    nodes: Array  # A ROW for each node at which someone decides.


@inlined
def sequence_of(index: int, action: int) -> int:
    """The number of an action at a subgame's node, among all its sequences."""
    return 1 + 2 * index + action


def grow(rules: Rules, openings: Array, most_nodes: int) -> Forest:
    """The subgames under these openings, none of which may have more than `most_nodes`."""
    forest = Forest(
        openings=np.ascontiguousarray(openings),
        starts=np.zeros(len(openings) + 1, np.int64),
        nodes=np.zeros(len(openings) * most_nodes, ROW),
    )
    _grow(rules, forest, deal(rules, openings), np.empty(2, STATE), _new_path())
    return forest._replace(nodes=forest.nodes[: forest.starts[-1]])


def public_nodes(rules: Rules, forest: Forest, roots: Nodes, start: int, stop: int) -> Nodes:
    """The nodes in these rows, given the root of each subgame at some standing."""
    nodes = np.empty(stop - start, STATE)
    _write_nodes(rules, forest, roots, start, nodes, _new_path())
    return nodes


def _new_path() -> Array:
    return np.empty(MAX_SEATS * MAX_HITS, np.int8)


@kernel
def _write_nodes(rules: Rules, forest: Forest, roots: Nodes, start: int, out: Nodes, path: Array) -> None:
    subgame = 0
    for row in range(start, start + len(out)):
        while forest.starts[subgame + 1] <= row:
            subgame += 1
        first = forest.starts[subgame]
        copy_record(out[row - start], roots[subgame])
        _go_down(rules, out[row - start], forest.nodes[first:], row - first, path)


@inlined
def _go_down(rules: Rules, node: Node, rows: Array, index: int, path: Array) -> None:
    """Move `node` from a subgame's root to the node in `rows[index]`."""
    depth = 0
    while rows[index].parent != ROOT:
        path[depth] = rows[index].card
        index = rows[index].parent
        depth += 1
    for made in range(depth):
        move(rules, node, np.int64(path[depth - 1 - made]))  # type: ignore[arg-type]


@kernel
def _grow(rules: Rules, forest: Forest, roots: Nodes, scratch: Nodes, path: Array) -> None:
    """Breadth first."""
    parent, child = scratch[0], scratch[1]
    for subgame in range(len(forest.openings)):
        rows = forest.nodes[forest.starts[subgame] :]
        _write_root(rules, rows[0], forest.openings[subgame])
        # As literals, these would have the callees compiled twice.
        index: Any = np.intp(0)
        count: Any = np.intp(1)
        while index < count:
            copy_record(parent, roots[subgame])
            _go_down(rules, parent, rows, index, path)
            count += _write_children(rules, rows[index], index, (parent, child), rows[count:])
            index += 1
        forest.starts[subgame + 1] = forest.starts[subgame] + count


@inlined
def _write_root(rules: Rules, root: Record, opening: Array) -> None:
    root.parent = ROOT
    root.chance = 1.0
    root.stock = 2 * rules.max_rank * rules.copies
    for lane in range(2 * rules.max_rank + 1):
        root.left[lane] = rules.copies if lane != rules.max_rank else 0
    for seat in range(rules.players):
        _count_card(rules, root, seat, opening[seat])
        # The seat's hidden card leaves the stock too. The showdown counts the copies that it may be.
        root.chance /= root.stock
        root.stock -= 1


@inlined
def _write_children(rules: Rules, row: Record, index: int, nodes: tuple[Node, Node], out: Array) -> int:
    """List the children at which someone decides, and return how many. `nodes` are the row's and a spare."""
    parent, child = nodes
    row.ends_round[HOLD] = row.ends_round[HIT] = False
    count = 0
    for card in range(-rules.max_rank, rules.max_rank + 1):
        action = HOLD if card == NO_CARD else HIT
        if row.ends_round[action] or (action == HIT and not row.left[card + rules.max_rank]):
            continue
        copy_record(child, parent)
        move(rules, child, card)
        if child.to_move == OVER:
            row.ends_round[action] = True
            continue
        new = out[count]
        count += 1
        copy_record(new, row)
        new.parent = index
        new.card = card
        new.mover = child.to_move
        new.sequence[row.mover] = sequence_of(index, action)
        if action == HIT:
            _count_card(rules, new, row.mover, card)
    return count


@inlined
def _count_card(rules: Rules, row: Record, seat: int, card: int) -> None:
    lane = card + rules.max_rank
    row.shown[row.face_up] = card
    row.face_up += 1
    row.chance *= row.left[lane] / row.stock
    row.left[lane] -= 1
    row.stock -= 1
    row.visible[seat] += card
