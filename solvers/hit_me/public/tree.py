"""Public positions of a round: the standing, and all but the hidden cards.

Face-up cards are drawn from `left`, as if the hidden cards were dealt last. The order of dealing does not
change the odds, and this order lets one position stand for every deal of hidden cards at once.
"""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, internal_inlined
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.rules import MAX_HITS, MAX_RANK, SIGNED_TOTAL, Rules, card_of, kind_of, may_act
from handzoo.solvers.hit_me.public.standings import Standings, first_standing

MOST_SEATS = 4
OVER = -1
HOLD_CHILD = 0  # Child 1 + k is the hit that draws a card of kind k.
FAR = 8  # Hitting this far from zero says nothing about the hidden card.
FARTHEST_SCORE = 45  # The networks tell no larger signed scores apart.

NODE = np.dtype(
    [
        ("figures", np.int32, (MOST_SEATS,)),
        ("rounds_left", np.int16),
        ("visible", np.int16, (MOST_SEATS,)),
        ("left", np.int16, (2 * MAX_RANK,)),  # Copies not face up, by kind.
        ("to_move", np.int8),
        ("hits", np.int8, (MOST_SEATS,)),
        ("held", np.int8, (MOST_SEATS,)),
        ("cards", np.int8, (MOST_SEATS, 1 + MAX_HITS)),
        # By seat and hidden card: the nearest to zero that the seat would have been when it hit.
        ("nearest_hit", np.int8, (MOST_SEATS, 2 * MAX_RANK)),
    ],
    align=True,
)
Node = Any  # One record of NODE.
Nodes = NDArray[np.void]


@internal_inlined
def showing(rules: Rules, node: Node, seat: int) -> int:
    """The public part of the sum that a seat wants near zero. In `signed_total` that includes its score."""
    carried = min(max(node.figures[seat], -FARTHEST_SCORE), FARTHEST_SCORE)
    return int(node.visible[seat] + carried * (rules.mode == SIGNED_TOTAL))


@internal_inlined
def unseen_cards(rules: Rules, node: Node) -> int:
    """Those that are not face up, so the hidden ones too."""
    unseen = 2 * rules.max_rank * rules.copies - rules.players
    for seat in range(MOST_SEATS):
        unseen -= node.hits[seat]
    return int(unseen)


@internal_inlined
def is_asked(rules: Rules, node: Node, seat: int) -> bool:
    return may_act(rules, node.held[seat] != 0, node.hits[seat])


@internal_inlined
def _turn_up(rules: Rules, node: Node, seat: int, card: int) -> None:
    node.cards[seat, node.hits[seat]] = card
    node.visible[seat] += card
    node.left[kind_of(rules, card)] -= 1


@internal_inlined
def _deal(rules: Rules, node: Node, cards: NDArray[np.int8]) -> None:
    node.left[: 2 * rules.max_rank] = rules.copies
    node.nearest_hit[:] = FAR
    for seat in range(rules.players):
        _turn_up(rules, node, seat, cards[seat, 0])


@internal_inlined
def restart(rules: Rules, node: Node) -> None:
    """Turn `node` back into the opening of its round."""
    node.to_move = 0
    for seat in range(rules.players):
        node.visible[seat], node.hits[seat], node.held[seat] = 0, 0, False
        node.cards[seat, 1:] = 0
    _deal(rules, node, node.cards)


@internal_inlined
def descend(rules: Rules, node: Node, child: int) -> None:
    """Turn `node` into one of its children."""
    mover = node.to_move
    if child == HOLD_CHILD:
        node.held[mover] = True
    else:
        shown = showing(rules, node, mover)
        for kind in range(2 * rules.max_rank):
            distance = abs(shown + card_of(rules, kind))
            node.nearest_hit[mover, kind] = min(node.nearest_hit[mover, kind], distance)
        node.hits[mover] += 1
        _turn_up(rules, node, mover, card_of(rules, child - 1))
    node.to_move = OVER
    for distance in range(rules.players, 0, -1):
        seat = seat_after(mover, distance, rules.players)
        if is_asked(rules, node, seat):
            node.to_move = seat


@compiled
def _descend_all(rules: Rules, nodes: Nodes, children: NDArray[np.int64]) -> None:
    for index in range(len(nodes)):
        descend(rules, nodes[index], children[index])


@internal_inlined
def replay_one(rules: Rules, node: Node, cards: NDArray[np.int8], held: NDArray[np.bool_]) -> None:
    """Into a node that is blank but for its standing."""
    _deal(rules, node, cards)
    while node.to_move != OVER:
        card = cards[node.to_move, 1 + node.hits[node.to_move]]
        if card == 0 and not held[node.to_move]:
            break
        descend(rules, node, 1 + kind_of(rules, card) if card else HOLD_CHILD)


@compiled
def _replay(rules: Rules, nodes: Nodes, cards: NDArray[np.int8], held: NDArray[np.bool_]) -> None:
    for index in range(len(nodes)):
        replay_one(rules, nodes[index], cards[index], held[index])


def children_of(rules: Rules, nodes: Nodes, children: NDArray[np.int64]) -> Nodes:
    result = nodes.copy()
    _descend_all(rules, result, np.ascontiguousarray(children))
    return result


def at_standings(openings: Nodes, standings: Standings) -> Nodes:
    nodes = openings.copy()
    nodes["rounds_left"], nodes["figures"][:, : standings.shape[1] - 1] = standings[:, 0], standings[:, 1:]
    return nodes


def replay(
    rules: Rules, cards: NDArray[np.int8], held: NDArray[np.bool_], standings: Standings | None = None
) -> Nodes:
    """The positions with these face-up cards (n, seat, place; 0 for none) and holds (n, seat)."""
    nodes = at_standings(
        np.zeros(len(cards), NODE), first_standing(rules) if standings is None else standings
    )
    _replay(rules, nodes, np.ascontiguousarray(cards), np.ascontiguousarray(held))
    return nodes


@functools.lru_cache(maxsize=8)
def openings(rules: Rules) -> tuple[Nodes, NDArray[np.float64]]:
    """Every deal of first face-up cards in the first round, and its chance. Callers share the arrays."""
    values = [card for card in range(-rules.max_rank, rules.max_rank + 1) if card]
    dealt = np.array(list(itertools.product(values, repeat=rules.players)))
    same_before = np.tril(dealt[:, :, None] == dealt[:, None], -1).sum(axis=2)
    ways = (rules.copies - same_before).clip(min=0).prod(axis=1)
    cards = np.zeros((np.count_nonzero(ways), rules.players, 1 + rules.max_hits), np.int8)
    cards[:, :, 0] = dealt[ways > 0]
    return replay(rules, cards, np.zeros(cards.shape[:2], np.bool_)), ways[ways > 0] / ways.sum()
