"""How a policy's greedy play compares with the solution of two-player Chopsticks, position by position."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from handzoo.solvers.chopsticks.best_response import Reachable, Weights
from handzoo.solvers.chopsticks.graph import Numbers, states_of
from handzoo.solvers.chopsticks.guarantees import OUT, WINS
from handzoo.solvers.chopsticks.position import analyse_position, position_words
from handzoo.solvers.chopsticks.retrograde import NEVER, plies_to, predecessors

_VERBS = {"tap": ("tapped", "tapping"), "split": ("split", "splitting"), "swap": ("swapped", "swapping")}


@dataclasses.dataclass(frozen=True, eq=False)
class Review:
    """Arrays of indices hold reachable positions, the gravest and the nearest to the start first."""

    space: Reachable
    action: NDArray[np.uint8]  # The greedy one, in each position that has a move.
    solved_rate: float
    blunders: NDArray[np.intp]
    circling: NDArray[np.intp]  # Won positions that it neither wins nor, as it happens, loses.
    longest_win: int

    def words(self, index: int) -> str:
        """One of the `blunders`, such as "holding 1+3 against 0+2 it split to 2+2, which loses; ..."."""
        game, states = self.space.game, states_of(self.space.game, self.space.positions[index : index + 1])
        moves = analyse_position(game, self.space.table, states).moves
        made = next(move for move in moves if move.action == self.action[index])
        (verb, rest), (better_verb, better_rest) = made.words.split(" ", 1), moves[0].words.split(" ", 1)
        result, better_result = (str(move.outcome).split()[0] for move in (made, moves[0]))
        return (
            f"holding {self.where(index)} it {_VERBS[verb][0]} {rest}, which {result}; "
            f"{_VERBS[better_verb][1]} {better_rest} {better_result}"
        )

    def where(self, index: int) -> str:
        states = states_of(self.space.game, self.space.positions[index : index + 1])
        return " against ".join(position_words(self.space.game, states[0]))


def review(space: Reachable, weights: Weights) -> Review:
    graph, sharing = space.graph, space.table.sharing[space.positions, 0]
    value = (sharing == WINS).astype(np.int8) - (sharing == OUT)
    chosen = _likeliest(graph.moves.first, weights)
    target, back = graph.moves.target[chosen], predecessors(graph.moves)
    to_win = plies_to(~graph.alive[:, ::-1], graph, back, wanted=True, only=target)[:, 0]
    to_lose = plies_to(~graph.alive, graph, back, wanted=False, only=target)[:, 0]
    is_achieved = np.where(value > 0, to_win != NEVER, to_lose == NEVER)
    thrown_away = np.where(value >= 0, value + value[target], 0)
    order = np.lexsort((space.table.distance[space.positions], -thrown_away))
    return Review(
        space,
        graph.moves.action[chosen],
        float(is_achieved[value >= 0].mean()),
        order[thrown_away[order] > 0],
        order[((value > 0) & (to_win == NEVER) & (to_lose == NEVER))[order]],
        int(to_win.max()),
    )


def _likeliest(first: Numbers, weights: Weights) -> NDArray[np.intp]:
    """Each position's likeliest move, and its lowest on a tie. A finished position gets move 0."""
    counts = np.diff(first)
    starts = first[:-1][counts > 0]
    tops = np.flatnonzero(weights == np.repeat(np.maximum.reduceat(weights, starts), counts[counts > 0]))
    chosen = np.zeros(len(counts), np.intp)
    chosen[counts > 0] = tops[np.searchsorted(tops, starts)]
    return chosen
