"""Nodes as one seat, the *viewer*, values them.

A seat's *reach* is the chance that its policy makes the moves that it has made, for each hidden card.
"""

from typing import NamedTuple

from handzoo.core.jit import inlined
from handzoo.core.mlp import Floats
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.network.stakes import Stakes
from handzoo.solvers.hit_me.public.tree import Node, Nodes


class Views(NamedTuple):
    """A batch of nodes, each with its viewer."""

    nodes: Nodes
    viewers: Array  # By position, as int8.
    stakes: Stakes

    def part(self, rows: slice) -> "Views":
        stakes = self.stakes._replace(by_winners=self.stakes.by_winners[rows])
        return Views(self.nodes[rows], self.viewers[rows], stakes)


class Reach(NamedTuple):
    """For a batch of nodes. For their children, both arrays have an axis of hold or hit after the first."""

    opponents: Floats  # (nodes, opponents from the viewer's left, kinds)
    own: Floats  # (nodes, kinds): the viewer's, as its opponent believes it
    is_own_tracked: bool  # Whether the opponent has such a belief. If not, `own` is not read.

    def part(self, rows: slice) -> "Reach":
        return Reach(self.opponents[rows], self.own[rows], self.is_own_tracked)


class NodeStakes(NamedTuple):
    """One node's part of `Stakes`."""

    by_winners: Floats
    by_scores: Floats  # Where totals are kept: the next standing's value, by the two scores.


class View(NamedTuple):
    """One node, in compiled code."""

    node: Node
    viewer: int
    reach: Floats  # (opponents, kinds)
    stakes: NodeStakes
    chance: float  # Of the card that led here. It multiplies the node's weight.


@inlined
def stakes_at(views: Views, index: int) -> NodeStakes:
    """Of one node, and so of its children."""
    stakes = views.stakes
    next_position = stakes.next_positions[views.viewers[index]]
    by_scores = stakes.values[views.nodes[index].rounds_left - 1, next_position]
    return NodeStakes(stakes.by_winners[index], by_scores)
