"""The decisions that cost a Hit Me policy most against the reference, found in a traversal."""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, HOLD
from handzoo.evaluation.hit_me.blunders import KEPT, describe_blunder
from handzoo.evaluation.scorecard import Blunder
from handzoo.solvers.hit_me.exact.forest import ROOT, Forest
from handzoo.solvers.hit_me.exact.information_states import observation_at
from handzoo.solvers.hit_me.exact.sequence_form import reach_of
from handzoo.solvers.hit_me.exact.traversal import Matchup, Visit
from handzoo.solvers.hit_me.public import standings

LEAST_COST = 0.005  # Below this a move is a near-tie, such as an equilibrium mixes in.


class _Candidate(NamedTuple):
    loss: float  # In an episode: its cost × reach × probability.
    words: str  # They break ties, so that the order does not depend on that of the traversal.
    blunder: Blunder


class _Move(NamedTuple):
    row: int  # Of the node at which it was made.
    seat: int
    is_hit: bool


class BlunderSearch:
    """Watches a traversal, and keeps the costliest decisions of the first round.

    A decision's loss is what it gives away if all later play is the best, times the chance of meeting it.
    Over all decisions these sum to the gap between the policy named `agent` and the `ideal` response.
    """

    def __init__(self, game: HitMe, agent: str, ideal: Matchup) -> None:
        self._game = game
        self._agent = agent
        self._ideal = ideal
        self._worst: list[_Candidate] = []

    def watch(self, visit: Visit) -> None:
        """Consider each decision in this part of the tree."""
        rules = self._game.rules
        is_first_round = visit.place == len(standings.all_keys(rules)) - 1
        if not is_first_round:
            return
        hit_chances = visit.strategies[self._agent]
        hit_gains = visit.hit_gains[self._ideal]
        own_reach = reach_of(rules, visit.forest, visit.scratch, hit_chances)
        losses = ((hit_gains > 0) - hit_chances) * hit_gains * own_reach
        loss_to_beat = self._worst[-1].loss if len(self._worst) == KEPT else 0.0
        rows, lanes = np.nonzero(losses > loss_to_beat)
        largest = np.argsort(-losses[rows, lanes], kind="stable")[:KEPT]
        for row, lane in zip(rows[largest], lanes[largest], strict=True):
            blunder = self._blunder_at(visit, row, lane, own_reach[row, lane])
            self._worst.append(_Candidate(losses[row, lane], describe_blunder(self._game, blunder), blunder))
        self._worst = heapq.nlargest(KEPT, self._worst, key=lambda each: (each.loss, each.words))

    def found(self) -> tuple[Blunder, ...]:
        """The blunders, worst first."""
        return tuple(each.blunder for each in self._worst if each.blunder.cost >= LEAST_COST)

    def _blunder_at(self, visit: Visit, row: int, lane: int, own_reach: float) -> Blunder:
        hit_chance = visit.strategies[self._agent][row, lane]
        hit_gain = visit.hit_gains[self._ideal][row, lane]  # Weighted by the counterfactual reach.
        counterfactual_reach = self._counterfactual_reach(visit, row, lane)
        should_hit = hit_gain > 0
        return Blunder(
            observation=observation_at(self._game.rules, visit.forest, row, lane).tolist(),
            action=HOLD if should_hit else HIT,
            cost=float(abs(hit_gain) / counterfactual_reach),
            reach=float(counterfactual_reach * own_reach),
            probability=float(1 - hit_chance if should_hit else hit_chance),
        )

    def _counterfactual_reach(self, visit: Visit, row: int, lane: int) -> float:
        """The chance that the cards and the other seats' moves lead to this decision."""
        node = visit.forest.nodes[row]
        hit_chances = visit.strategies[self._ideal.others]
        others = [seat for seat in range(self._game.players) if seat != node["mover"]]
        reach_by_card = {seat: np.ones(hit_chances.shape[1]) for seat in others}
        for move in reversed(list(_moves_back_from(visit.forest, row))):
            if move.seat in reach_by_card:
                hit_chance = hit_chances[move.row]
                reach_by_card[move.seat] *= hit_chance if move.is_hit else 1 - hit_chance

        copies_left = node["left"].tolist()
        total = 0.0
        for hidden_lanes in itertools.product(np.flatnonzero(copies_left).tolist(), repeat=len(others)):
            ways = float(copies_left[lane])
            dealt = [lane]
            for seat, hidden in zip(others, hidden_lanes, strict=True):
                ways *= reach_by_card[seat][hidden] * (copies_left[hidden] - dealt.count(hidden))
                dealt.append(hidden)
            total += ways
        return total * float(node["chance"])


def _moves_back_from(forest: Forest, row: int) -> Iterator[_Move]:
    """The moves that led to a node, the latest first."""
    subgame = np.searchsorted(forest.starts, row, "right") - 1
    while (parent := forest.nodes[row]["parent"]) != ROOT:
        is_hit = bool(forest.nodes[row]["card"])
        row = forest.starts[subgame] + parent
        yield _Move(row, forest.nodes[row]["mover"], is_hit)
