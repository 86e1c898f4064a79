"""How a policy's play compares with the solution of two-player Chopsticks, position by position."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from handzoo.solvers.chopsticks.best_response import Reachable, Weights
from handzoo.solvers.chopsticks.graph import Numbers, movers, states_of
from handzoo.solvers.chopsticks.guarantees import OUT, WINS
from handzoo.solvers.chopsticks.position import analyse_position, position_words
from handzoo.solvers.chopsticks.retrograde import NEVER, plies_to, predecessors
from handzoo.solvers.chopsticks.seating import Seating

_VERBS = {"tap": ("tapped", "tapping"), "split": ("split", "splitting"), "swap": ("swapped", "swapping")}


@dataclasses.dataclass(frozen=True, eq=False)
class Review:
    """One part of an agent. Its figures are its share of the agent's, and add up to those.

    Arrays of indices hold reachable positions, the gravest and the nearest to the start first.
    """

    space: Reachable
    move: Numbers  # The greedy one, in each position that has a move.
    cost: NDArray[np.int8]  # The value that it throws away.
    solved_rate: float
    blunder_count: float
    blunder_rate: float
    blunders: NDArray[np.intp]
    circling: NDArray[np.intp]  # Won positions that it neither wins nor, as it happens, loses.
    longest_win: int

    def words(self, index: int) -> str:
        """One of the `blunders`, such as "holding 1+3 against 0+2 it split to 2+2, which loses; ..."."""
        game, states = self.space.game, states_of(self.space.game, self.space.positions[index : index + 1])
        moves = analyse_position(game, self.space.table, states).moves
        action = self.space.graph.moves.action[self.move[index]]
        made = next(move for move in moves if move.action == action)
        (verb, rest), (better_verb, better_rest) = made.words.split(" ", 1), moves[0].words.split(" ", 1)
        result, better_result = (str(move.outcome).split()[0] for move in (made, moves[0]))
        return (
            f"holding {self.where(index)} it {_VERBS[verb][0]} {rest}, which {result}; "
            f"{_VERBS[better_verb][1]} {better_rest} {better_result}"
        )

    def where(self, index: int) -> str:
        states = states_of(self.space.game, self.space.positions[index : index + 1])
        return " against ".join(position_words(self.space.game, states[0]))


def review_all(space: Reachable, table: Seating) -> list[Review]:
    """A position counts once in all, shared among the seats that can meet it and the parts that they draw."""
    if table[0] is table[1]:
        duties = [(table[0], np.ones(len(space.positions)))]
    else:
        can_meet = movers(space.graph, space.start)
        duties = list(zip(table, can_meet / can_meet.sum(axis=0), strict=True))
    return [
        _review(space, part, share * duty)
        for choice, duty in duties
        for part, share in zip(choice.parts, choice.shares, strict=True)
    ]


def _review(space: Reachable, weights: Weights, duty: NDArray[np.float64]) -> Review:
    graph, sharing = space.graph, space.table.sharing[space.positions, 0]
    value = (sharing == WINS).astype(np.int8) - (sharing == OUT)
    chosen = graph.moves.highest(weights)
    target, back = graph.moves.target[chosen], predecessors(graph.moves)
    to_win = plies_to(~graph.alive[:, ::-1], graph, back, wanted=True, only=target)[:, 0]
    to_lose = plies_to(~graph.alive, graph, back, wanted=False, only=target)[:, 0]
    is_achieved = np.where(value > 0, to_win != NEVER, to_lose == NEVER)
    not_lost, is_met, counts = value >= 0, duty > 0, np.diff(graph.moves.first)
    cost = (value + value[target]) * (not_lost & is_met)
    is_blunder = np.repeat(value, counts) + value[graph.moves.target] > 0
    at_risk = np.add.reduceat(weights * is_blunder, graph.moves.first[:-1][counts > 0])
    order = np.lexsort((space.table.distance[space.positions], -cost))
    return Review(
        space,
        chosen,
        cost,
        solved_rate=float((duty * is_achieved)[not_lost].mean()),
        blunder_count=float(duty[cost > 0].sum()),
        blunder_rate=float(at_risk @ duty[counts > 0] / not_lost.sum()),
        blunders=order[cost[order] > 0],
        circling=order[(is_met & (value > 0) & (to_win == NEVER) & (to_lose == NEVER))[order]],
        longest_win=int(to_win[is_met].max()),
    )
