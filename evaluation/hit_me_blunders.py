"""The decisions that cost a Hit Me policy most against the reference, in words."""

import heapq
from typing import NamedTuple

import numpy as np

from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.seats import seat_name
from handzoo.solvers.hit_me.tree import ROOT, Forest
from handzoo.solvers.hit_me.walk import Matchup, Sight, reach_of

KEPT = 10
# A blunder must cost more than this where it arises, which the near-ties of an equilibrium do not.
LEAST_LOSS = 1e-3


class _Blunder(NamedTuple):
    cost: float  # For each episode, as a mean over the seats.
    words: str


class Blunders:
    """Watches a walk. A decision's cost is what it gives away if all later play is the best, times the
    chance of meeting it; over all decisions these sum to the gap between `agent` and the `ideal` response.
    """

    def __init__(self, game: HitMe, agent: str, ideal: Matchup) -> None:
        self._game, self._agent, self._ideal = game, agent, ideal
        self._worst: list[_Blunder] = []

    def watch(self, sight: Sight) -> None:
        hits, gains, nodes = sight.strategies[self._agent], sight.hit_gains[self._ideal], sight.forest.nodes
        costs = ((gains > 0) - hits) * gains
        costs *= reach_of(self._game.rules, sight.forest, sight.scratch, hits)
        to_beat = self._worst[-1].cost * self._game.players if len(self._worst) == KEPT else 0.0
        rows, lanes = np.nonzero(costs > to_beat)
        # The chance of the cards alone, which is at least that of the decision.
        chances = nodes["chance"][rows] * nodes["left"][rows, lanes]
        for other in range(1, self._game.players):
            chances *= nodes["stock"][rows] + other
        found = np.where(costs[rows, lanes] > LEAST_LOSS * chances, costs[rows, lanes], 0.0)
        for place in np.argsort(-found, kind="stable")[: min(KEPT, np.count_nonzero(found))]:
            row, lane, cost = rows[place], lanes[place], found[place] / self._game.players
            move, share = (
                ("holds", 1 - hits[row, lane]) if gains[row, lane] > 0 else ("hits", hits[row, lane])
            )
            situation = _situation(self._game, sight.forest, row, lane - self._game.max_rank)
            words = f"{situation}, it {move}; {share:.0%} of the time, costing {cost:.1e} a game"
            self._worst.append(_Blunder(cost, words))
        self._worst = heapq.nlargest(KEPT, self._worst)

    def in_words(self) -> tuple[str, ...]:
        return tuple(blunder.words for blunder in self._worst)


def _situation(game: HitMe, forest: Forest, row: int, hidden: int) -> str:
    subgame = np.searchsorted(forest.starts, row, "right") - 1
    nodes, index = forest.nodes[forest.starts[subgame] :], row - forest.starts[subgame]
    mover, total = nodes[index]["mover"], nodes[index]["visible"][nodes[index]["mover"]] + hidden
    moves: list[list[str]] = [[] for _ in range(game.players)]
    while (parent := nodes[index]["parent"]) != ROOT:
        card, index = nodes[index]["card"], parent
        moves[nodes[parent]["mover"]].insert(0, f"{card:+}" if card else "(held)")
    hands = [
        " ".join([f"{card:+}", *made]) for card, made in zip(forest.openings[subgame], moves, strict=True)
    ]
    words = f"with {hidden:+} hidden and {hands.pop(mover)} up (total {f'{total:+}' if total else 0})"
    if hands:
        words = f"as {seat_name(mover)} {words} against {' and '.join(hands)}"
    return f"in the first round, {words}" if game.rounds > 1 else words
