"""The decisions that cost a Hit Me policy most against the reference, in words."""

import heapq
import itertools
from typing import Any, NamedTuple

import numpy as np

from handzoo.envs.base.seats import seat_name
from handzoo.envs.hit_me.game import HitMe
from handzoo.evaluation.scorecard import Blunder
from handzoo.solvers.hit_me.exact import standings
from handzoo.solvers.hit_me.exact.information_states import observation_at
from handzoo.solvers.hit_me.exact.traversal import Matchup, Visit, reach_of
from handzoo.solvers.hit_me.exact.tree import ROOT, Array, Forest

KEPT = 10
LEAST_LOSS = 0.005  # Below this a move is a near-tie, such as an equilibrium mixes in.


class _Blunder(NamedTuple):
    cost: float
    words: str
    record: Blunder


class _Move(NamedTuple):
    row: int  # Of the node at which it was made.
    seat: int
    card: int  # 0 for a hold.


class Blunders:
    """Watches a traversal. A decision's cost is what it gives away if all later play is the best, times the
    chance of meeting it; over all decisions these sum to the gap between `agent` and the `ideal` response.
    """

    def __init__(self, game: HitMe, agent: str, ideal: Matchup) -> None:
        self._game, self._agent, self._ideal = game, agent, ideal
        self._worst: list[_Blunder] = []

    def watch(self, visit: Visit) -> None:
        if visit.place < len(standings.all_keys(self._game.rules)) - 1:
            return
        hits, gains = visit.strategies[self._agent], visit.hit_gains[self._ideal]
        costs = ((gains > 0) - hits) * gains
        costs *= (reach := reach_of(self._game.rules, visit.forest, visit.scratch, hits))
        rows, lanes = np.nonzero(costs > (self._worst[-1].cost if len(self._worst) == KEPT else 0.0))
        for place in np.argsort(-costs[rows, lanes], kind="stable")[:KEPT]:
            row, lane = rows[place], lanes[place]
            self._worst.append(_Blunder(costs[row, lane], *self._explain(visit, row, lane, reach[row, lane])))
        self._worst = heapq.nlargest(KEPT, self._worst, key=lambda blunder: blunder[:2])

    def found(self) -> dict[str, Any]:
        """As `Scores` takes them."""
        worst = [blunder for blunder in self._worst if blunder.record.cost >= LEAST_LOSS]
        return {
            "blunders": tuple(each.words for each in worst),
            "blunder_records": tuple(each.record for each in worst),
        }

    def _explain(self, visit: Visit, row: int, lane: int, own_reach: float) -> tuple[str, Blunder]:
        hit, gain = visit.strategies[self._agent][row, lane], visit.hit_gains[self._ideal][row, lane]
        opening, moves = _history(visit.forest, row)
        node, others = visit.forest.nodes[row], visit.strategies[self._ideal.others]
        loss = abs(gain) / (chance := _chance_of_meeting(self._game, node, lane, moves, others))
        situation = _situation(self._game, node, lane - self._game.max_rank, opening, moves)
        move, share = ("holds", 1 - hit) if gain > 0 else ("hits", hit)
        how_often = f"{share:.0%}" if share >= 0.01 else "under 1%"
        seen = observation_at(self._game.rules, visit.forest, row, lane).tolist()
        record = Blunder(seen, int(gain <= 0), float(loss), float(chance * own_reach), float(share))
        return f"{situation}, it {move}; {how_often} of the time, which gives away {loss:.2f}", record


def _history(forest: Forest, row: int) -> tuple[Array, list[_Move]]:
    subgame = np.searchsorted(forest.starts, row, "right") - 1
    moves: list[_Move] = []
    while (parent := forest.nodes[row]["parent"]) != ROOT:
        card, row = forest.nodes[row]["card"], forest.starts[subgame] + parent
        moves.insert(0, _Move(row, forest.nodes[row]["mover"], card))
    return forest.openings[subgame], moves


def _chance_of_meeting(game: HitMe, node: np.void, lane: int, moves: list[_Move], others: Array) -> float:
    """That the cards and the other seats' moves lead to this decision."""
    plans = {seat: np.ones(others.shape[1]) for seat in range(game.players) if seat != node["mover"]}
    for row, seat, card in moves:
        if seat in plans:
            plans[seat] *= others[row] if card else 1 - others[row]
    total = 0.0
    for deal in itertools.product(np.flatnonzero(node["left"]).tolist(), repeat=len(plans)):
        ways, dealt = float(node["left"][lane]), [lane]
        for plan, held in zip(plans.values(), deal, strict=True):
            ways *= plan[held] * (int(node["left"][held]) - dealt.count(held))
            dealt.append(held)
        total += ways
    return total * float(node["chance"])


def _situation(game: HitMe, node: np.void, hidden: int, opening: Array, moves: list[_Move]) -> str:
    hands = [f"{card:+}" for card in opening]
    for move in moves:
        hands[move.seat] += f" {move.card:+}" if move.card else " (held)"
    mover = int(node["mover"])
    total = node["visible"][mover] + hidden
    words = f"with {hidden:+} hidden and {hands.pop(mover)} up (total {f'{total:+}' if total else 0})"
    if hands:
        words = f"as {seat_name(mover)} {words} against {' and '.join(hands)}"
    return f"in the first round, {words}" if game.rounds > 1 else words
