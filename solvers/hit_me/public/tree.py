"""The public tree of a round (Johanson et al., 2011): every position as an onlooker knows it.

A *node* is one of the env's own states with no hidden card dealt, and the env's rules move it. Its seats are
numbered by position, so the dealer is last. Face-up cards are drawn as if the hidden cards were dealt last.
That does not change the odds, and it lets one node stand for every deal of hidden cards at once.

Numpy copies records field by field, except in `take`, `put`, `repeat` and `compress`. Use those on nodes:
they are about twenty times as fast as indexing.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined, kernel
from handzoo.core.simd import copy_record
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.rules import FIRST_UP, HIT, HOLD, STATE, Rules, card_of, may_act
from handzoo.solvers.hit_me.arrays import Array, Bools, Doubles, Indices, Record
from handzoo.solvers.hit_me.public.standings import Standings, figure_field, first_standing

Node = Record
Nodes = NDArray[np.void]

OVER = -1  # A node's `to_move`, once the round is over.
NO_CARD = 0  # What a hold draws.
HOLD_CHILD = 0  # Child 1 + k is the hit that draws a card of kind k.


class Openings(NamedTuple):
    """Every deal of first up cards, in ascending order. Read backwards, the colours are swapped."""

    cards: NDArray[np.int8]  # (n, positions)
    chances: Doubles

    def sample(self, count: int, rng: np.random.Generator) -> NDArray[np.int8]:
        return self.cards[rng.choice(len(self.cards), count, p=self.chances)]


class Histories(NamedTuple):
    """For each of a batch of nodes, one seat's earlier decisions in that round, and last the node itself."""

    nodes: Nodes
    starts: Indices  # (batch + 1,): where each history begins


@functools.lru_cache(maxsize=8)
def openings(rules: Rules) -> Openings:
    """Callers share the arrays."""
    values = np.array([card for card in range(-rules.max_rank, rules.max_rank + 1) if card], np.int8)
    cards = np.stack(np.meshgrid(*[values] * rules.players, indexing="ij"), -1).reshape(-1, rules.players)
    same_before = np.tril(cards[:, :, None] == cards[:, None], -1).sum(axis=2)
    ways = (rules.copies - same_before).clip(min=0).prod(axis=1)
    return Openings(cards[ways > 0], ways[ways > 0] / ways.sum())


def deal(rules: Rules, up_cards: Array, standings: Standings | None = None) -> Nodes:
    """The roots of rounds with these first up cards (n, positions), by default in the first round."""
    return replay(rules, up_cards[:, :, None], np.zeros(up_cards.shape, np.bool_), standings)


def replay(rules: Rules, up_cards: Array, held: Bools, standings: Standings | None = None) -> Nodes:
    """The nodes with these up cards (n, positions, places; 0 for none) and holds (n, positions)."""
    if standings is None:
        standings = first_standing(rules)
    nodes = np.zeros(len(up_cards), STATE)
    nodes["dealer"] = rules.players - 1
    nodes["rounds_left"] = standings.rounds_left
    seats = nodes["seats"][:, : rules.players]
    seats[figure_field(rules)] = standings.figures
    seats["cards"][:, :, FIRST_UP : FIRST_UP + up_cards.shape[2]] = up_cards
    seats["held"] = held
    _replay_all(rules, nodes, np.empty(1, STATE))
    return nodes


def children_of(rules: Rules, nodes: Nodes, children: Indices) -> Nodes:
    """One child of each node."""
    result = nodes.repeat(1)
    _descend_all(rules, result, np.ascontiguousarray(children, np.int64))
    return result


def children_toward(rules: Rules, nodes: Nodes, later: Nodes) -> Indices:
    """Which child of each node leads on to the later node of the same round."""
    rows = np.arange(len(nodes))
    movers = nodes["to_move"]
    places = FIRST_UP + 1 + nodes["seats"]["hits"][rows, movers]
    cards = later["seats"]["cards"][rows, movers, places].astype(np.int64)
    return np.where(cards == NO_CARD, HOLD_CHILD, 1 + cards + rules.max_rank - (cards > 0))


def action_of(children: Array) -> Indices:
    """The action that leads to each child."""
    return np.where(children == HOLD_CHILD, HOLD, HIT)


def histories(rules: Rules, nodes: Nodes, seats: Indices) -> Histories:
    """Of one seat at each node. Whole states serve as nodes too, whoever deals."""
    found = Histories(np.empty(len(nodes) * (rules.max_hits + 1), STATE), np.zeros(len(nodes) + 1, np.int64))
    _write_histories(rules, nodes, seats, found)
    return Histories(found.nodes[: found.starts[-1]], found.starts)


def standings_of(rules: Rules, nodes: Nodes) -> Standings:
    """The standing at each node."""
    figures = nodes["seats"][figure_field(rules)][:, : rules.players]
    return Standings(nodes["rounds_left"].astype(np.int64), figures.astype(np.int64))


def copies_left_at(rules: Rules, nodes: Nodes) -> NDArray[np.int16]:
    """`copies_left` of every kind, as (nodes, kinds)."""
    return np.asarray(rules.copies - nodes["gone"][:, : 2 * rules.max_rank])


@inlined
def copies_left(rules: Rules, node: Node, kind: int) -> np.int16:
    """The copies that are not face up. As an int16, it keeps a product with a float32 in float32."""
    return np.int16(rules.copies - node.gone[kind])


@inlined
def unseen_cards(rules: Rules, node: Node) -> int:
    """How many cards are not face up, so the hidden ones too."""
    unseen = 2 * rules.max_rank * rules.copies - rules.players
    for seat in range(rules.players):
        unseen -= node.seats[seat].hits
    return int(unseen)


@inlined
def is_asked(rules: Rules, node: Node, seat: int) -> bool:
    """Whether the seat has another decision to make in this round."""
    return may_act(rules, node.seats[seat].held, node.seats[seat].hits)


@inlined
def move(rules: Rules, node: Node, card: int) -> None:
    """Let the mover hit and draw `card`, or hold if that is NO_CARD."""
    node.next_card = card
    if not logic.act(rules, node, HOLD if card == NO_CARD else HIT):
        node.to_move = OVER


@inlined
def descend(rules: Rules, node: Node, child: int) -> None:
    """Turn `node` into one of its children."""
    move(rules, node, NO_CARD if child == HOLD_CHILD else card_of(rules, child - 1))


@inlined
def replay_into(rules: Rules, node: Node, seen: Node) -> None:
    """Make `node` by playing a round as far as `seen`, which needs only its standing, up cards and holds."""
    _rewind(rules, node, seen)
    while _is_before(node, seen):
        move(rules, node, _next_card(node, seen))


@inlined
def write_history(rules: Rules, node: Node, seat: int, out: Nodes) -> int:
    """Write the seat's earlier decisions and then `node`, and return how many that makes."""
    last = 0
    _rewind(rules, out[last], node)
    while _is_before(out[last], node):
        if out[last].to_move == seat:
            copy_record(out[last + 1], out[last])
            last += 1
        move(rules, out[last], _next_card(out[last], node))
    return last + 1


@inlined
def _rewind(rules: Rules, node: Node, later: Node) -> None:
    """Make `node` the root of the round of `later`."""
    copy_record(node, later)
    logic.gather_cards(rules, node)
    for seat in range(rules.players):
        logic.give(rules, node, seat, FIRST_UP, later.seats[seat].cards[FIRST_UP])


@inlined
def _next_card(node: Node, later: Node) -> int:
    """What the mover at `node` draws on the way to `later`."""
    return int(np.int64(later.seats[node.to_move].cards[FIRST_UP + 1 + node.seats[node.to_move].hits]))


@inlined
def _is_before(node: Node, later: Node) -> bool:
    if node.to_move == OVER:
        return False
    return bool((_next_card(node, later) != NO_CARD) | later.seats[node.to_move].held)


@kernel
def _replay_all(rules: Rules, nodes: Nodes, scratch: Nodes) -> None:
    for index in range(len(nodes)):
        copy_record(scratch[0], nodes[index])
        replay_into(rules, nodes[index], scratch[0])


@kernel
def _descend_all(rules: Rules, nodes: Nodes, children: Indices) -> None:
    for index in range(len(nodes)):
        descend(rules, nodes[index], children[index])


@kernel
def _write_histories(rules: Rules, nodes: Nodes, seats: Indices, out: Histories) -> None:
    for index in range(len(nodes)):
        start = out.starts[index]
        out.starts[index + 1] = start + write_history(rules, nodes[index], seats[index], out.nodes[start:])
