"""One position and each of its moves, from words and into words."""

import dataclasses
import re
from typing import Any

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import States
from handzoo.envs.base.seats import place_score
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.graph import moves_of, positions_of
from handzoo.solvers.chopsticks.guarantees import OUT, WINS, Guarantees, after_moves, merit

_HAND = r"\s*([0-9]{1,3}(?:\.[0-9]{1,3})?|[0-9]{0,3}½)\s*"


def parse_hands(text: str) -> list[list[float]]:
    """Each seat's hands from text such as "1+3 vs 0+2", the mover's first. A half is ½ or .5."""
    seats = [re.fullmatch(rf"{_HAND}\+{_HAND}", part) for part in re.split("(?i)vs", str(text))]
    if len(seats) < 2 or not all(seats):
        raise HandzooError(
            f"A position is each seat's two hands, the mover's first, as in '1+3 vs 0+2', not {text!r}."
        )
    points = [[float(hand.replace("½", ".5")) for hand in seat.groups()] for seat in seats if seat]
    return [[int(hand) if hand.is_integer() else hand for hand in pair] for pair in points]


def position_words(game: Chopsticks, state: np.void) -> list[str]:
    """Each seat's hands, from the mover round the table."""
    return list(map(game.describe_pair, np.roll(state["hands"][: game.players], -state["to_move"], axis=0)))


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What a seat can force against all the others."""

    players: int
    sharing: int
    plies: int

    @property
    def value(self) -> float:
        """The seat's score: with two players 1, 0 or −1."""
        score: float = place_score.py_func(self.sharing != OUT, self.sharing, self.players)  # type: ignore[attr-defined]
        return int(score) if score.is_integer() else score

    def to_dict(self) -> dict[str, Any]:
        return {"value": self.value, "plies": self.plies or None}

    def __str__(self) -> str:
        length = f" in {self.plies} {'ply' if self.plies == 1 else 'plies'}" if self.plies else ""
        if self.sharing == WINS:
            return f"wins{length}"
        if self.players == 2:
            return f"loses{length}" if self.sharing == OUT else "draws"
        return (
            f"goes out{length}" if self.sharing == OUT else f"shares first place among {self.sharing}{length}"
        )


@dataclasses.dataclass(frozen=True)
class Move:
    action: int
    words: str
    outcome: Outcome  # For the mover, counting this move.
    is_best: bool


@dataclasses.dataclass(frozen=True)
class Analysis:
    """A position's value for the mover, and that of every move, best first."""

    game: Chopsticks
    position: str
    outcome: Outcome
    moves: tuple[Move, ...]

    def to_dict(self) -> dict[str, Any]:
        moves = [
            {"action": move.action, "move": move.words, **move.outcome.to_dict(), "best": move.is_best}
            for move in self.moves
        ]
        heading = {"game": self.game.id, "flags": self.game.flags, "position": self.position}
        return {**heading, **self.outcome.to_dict(), "moves": moves, "notes": self._notes()}

    def describe(self) -> str:
        condition = "with best play" if self.game.players == 2 else "if all the others join against it"
        width = max(len(move.words) for move in self.moves)
        lines = [f"{self.position} in {self.game}: the mover {self.outcome}, {condition}."]
        for move in self.moves:
            lines.append(f"  {move.words:<{width}}   {move.outcome}" + " (best)" * move.is_best)
        return "\n".join(lines + self._notes())

    def _notes(self) -> list[str]:
        if notes := too_long(self.game, self.outcome):
            return notes
        is_cut_short = any(move.outcome.plies > self.game.max_moves for move in self.moves)
        return [
            f"Truncation comes before any result that is more than max_moves={self.game.max_moves} away."
        ] * is_cut_short


def too_long(game: Chopsticks, outcome: Outcome) -> list[str]:
    """A warning, if the move limit would cut this outcome short."""
    if outcome.plies <= game.max_moves:
        return []
    subject = "The result" if game.players == 2 else "Forcing a guarantee"
    return [f"{subject} takes longer than max_moves={game.max_moves}, so best play ends in truncation."]


def analyse_position(game: Chopsticks, table: Guarantees, states: States) -> Analysis:
    """The analysis of the one state in `states`, which has not finished."""
    positions = positions_of(game, states)
    moves = moves_of(game, positions)
    sharing, plies = after_moves(game, table, moves)
    merits = merit(sharing, plies)
    survivors = np.count_nonzero(states["hands"][0].any(axis=1))
    listed = tuple(
        Move(
            int(moves.action[move]),
            game.describe_action(states[0], int(moves.action[move])),
            Outcome(game.players, int(sharing[move]), int(plies[move]) + int(sharing[move] < survivors)),
            bool(merits[move] == merits.max()),
        )
        for move in np.argsort(-merits, kind="stable")
    )
    return Analysis(game, " vs ".join(position_words(game, states[0])), listed[0].outcome, listed)
