"""Public positions of a two-player round: the standing, and all but the two hidden cards.

Face-up cards are drawn from `left`, as if the hidden cards were dealt last. The order of dealing does not
change the odds, and this order lets one position stand for every pair of hidden cards at once.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, internal_inlined
from handzoo.envs.hit_me.rules import MAX_HITS, MAX_RANK, SIGNED_TOTAL, Rules, card_of, kind_of, may_act
from handzoo.solvers.hit_me.bounded.standings import Standings, first_standing

OVER = -1
HOLD_CHILD = 0  # Child 1 + k is the hit that draws a card of kind k.
FAR = 8  # Hitting this far from zero says nothing about the hidden card.
FARTHEST_SCORE = 45  # The networks tell no larger signed scores apart.

NODE = np.dtype(
    [
        ("figures", np.int32, (2,)),
        ("rounds_left", np.int16),
        ("visible", np.int16, (2,)),
        ("left", np.int16, (2 * MAX_RANK,)),  # Copies not face up, by kind.
        ("to_move", np.int8),
        ("hits", np.int8, (2,)),
        ("held", np.int8, (2,)),
        ("cards", np.int8, (2, 1 + MAX_HITS)),
        # By seat and hidden card: the nearest to zero that the seat would have been when it hit.
        ("nearest_hit", np.int8, (2, 2 * MAX_RANK)),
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
    return int(2 * rules.max_rank * rules.copies - 2 - node.hits[0] - node.hits[1])


@internal_inlined
def _turn_up(rules: Rules, node: Node, seat: int, card: int) -> None:
    node.cards[seat, node.hits[seat]] = card
    node.visible[seat] += card
    node.left[kind_of(rules, card)] -= 1


@internal_inlined
def _deal(rules: Rules, node: Node, first_card: int, second_card: int) -> None:
    node.left[: 2 * rules.max_rank] = rules.copies
    node.nearest_hit[:] = FAR
    _turn_up(rules, node, 0, first_card)
    _turn_up(rules, node, 1, second_card)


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
    if may_act(rules, node.held[1 - mover] != 0, node.hits[1 - mover]):
        node.to_move = 1 - mover
    elif not may_act(rules, node.held[mover] != 0, node.hits[mover]):
        node.to_move = OVER


@compiled
def _descend_all(rules: Rules, nodes: Nodes, children: NDArray[np.int64]) -> None:
    for index in range(len(nodes)):
        descend(rules, nodes[index], children[index])


@compiled
def _replay(rules: Rules, nodes: Nodes, cards: NDArray[np.int8], held: NDArray[np.bool_]) -> None:
    for index in range(len(nodes)):
        node = nodes[index]
        _deal(rules, node, cards[index, 0, 0], cards[index, 1, 0])
        while node.to_move != OVER:
            card = cards[index, node.to_move, 1 + node.hits[node.to_move]]
            if card == 0 and not held[index, node.to_move]:
                break
            descend(rules, node, 1 + kind_of(rules, card) if card else HOLD_CHILD)


def children_of(rules: Rules, nodes: Nodes, children: NDArray[np.int64]) -> Nodes:
    result = nodes.copy()
    _descend_all(rules, result, np.ascontiguousarray(children))
    return result


def at_standings(openings: Nodes, standings: Standings) -> Nodes:
    nodes = openings.copy()
    nodes["rounds_left"], nodes["figures"] = standings[:, 0], standings[:, 1:]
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
    """Every pair of first face-up cards in the first round, and its chance. Callers share the arrays."""
    values = np.array([card for card in range(-rules.max_rank, rules.max_rank + 1) if card])
    first, second = np.repeat(values, len(values)), np.tile(values, len(values))
    cards = np.zeros((len(first), 2, 1 + rules.max_hits), np.int8)
    cards[:, 0, 0], cards[:, 1, 0] = first, second
    ways = rules.copies - (first == second)
    return replay(rules, cards, np.zeros((len(cards), 2), np.bool_)), ways / ways.sum()
