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
    pairs = np.roll(state["hands"][: game.players], -state["to_move"], axis=0)
    return [game.describe_pair(pair) for pair in pairs]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What a seat can force against all the others."""

    players: int
    sharing: int  # It can force first place among at most this many; or it goes OUT.
    plies: int  # Until that is so. 0 where the seat has only to stay alive.

    @property
    def value(self) -> float:
        """The seat's score: with two players 1, 0 or −1."""
        score: float = place_score.py_func(self.sharing != OUT, self.sharing, self.players)  # type: ignore[attr-defined]
        return int(score) if score.is_integer() else score

    def to_dict(self) -> dict[str, Any]:
        """Its `value`, and the `plies` that it takes, or None for endless play."""
        return {"value": self.value, "plies": self.plies or None}

    def __str__(self) -> str:
        length = f" in {self.plies} {'ply' if self.plies == 1 else 'plies'}" if self.plies else ""
        if self.sharing == WINS:
            return f"wins{length}"
        if self.players == 2:
            return f"loses{length}" if self.sharing == OUT else "draws"
        if self.sharing == OUT:
            return f"goes out{length}"
        return f"shares first place among {self.sharing}{length}"


@dataclasses.dataclass(frozen=True)
class Move:
    """A legal move, and what it leads to."""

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
        """The analysis as plain data.

        Returns:
            What `handzoo solve --position TEXT --json` prints.

        Example:
            >>> handzoo.solve("chopsticks").position("1+3 vs 0+2").to_dict()["moves"][0]
            {'action': 3, 'move': 'tap 3 on 2', 'value': 1, 'plies': 1, 'best': True}
        """
        moves = [
            {"action": move.action, "move": move.words, **move.outcome.to_dict(), "best": move.is_best}
            for move in self.moves
        ]
        heading = {"game": self.game.id, "flags": self.game.flags, "position": self.position}
        return {**heading, **self.outcome.to_dict(), "moves": moves, "notes": self._notes()}

    def describe(self) -> str:
        """The analysis in words.

        Returns:
            A line for the position, and one for each move.

        Example:
            >>> print(handzoo.solve("chopsticks").position("1+3 vs 0+2").describe())
            1+3 vs 0+2 in chopsticks: the mover wins in 1 ply, with best play.
              tap 3 on 2     wins in 1 ply (best)
              split to 2+2   draws
              tap 1 on 2     loses in 4 plies
        """
        condition = "with best play" if self.game.players == 2 else "if all the others join against it"
        width = max(len(move.words) for move in self.moves)
        lines = [f"{self.position} in {self.game}: the mover {self.outcome}, {condition}."]
        for move in self.moves:
            mark = " (best)" if move.is_best else ""
            lines.append(f"  {move.words:<{width}}   {move.outcome}{mark}")
        return "\n".join(lines + self._notes())

    def __repr__(self) -> str:
        return self.describe()

    def _notes(self) -> list[str]:
        if notes := too_long(self.game, self.outcome):
            return notes
        limit = self.game.max_moves
        if any(move.outcome.plies > limit for move in self.moves):
            return [f"Truncation comes before any result that is more than max_moves={limit} away."]
        return []


def too_long(game: Chopsticks, outcome: Outcome) -> list[str]:
    """A warning, if the move limit would cut this outcome short."""
    if outcome.plies <= game.max_moves:
        return []
    subject = "The result" if game.players == 2 else "Forcing a guarantee"
    return [f"{subject} takes longer than max_moves={game.max_moves}, so best play ends in truncation."]


def analyse_position(game: Chopsticks, table: Guarantees, states: States) -> Analysis:
    """The analysis of the one state in `states`, which has not finished."""
    state = states[0]
    moves = moves_of(game, positions_of(game, states))
    sharing, plies = after_moves(game, table, moves)
    merits = merit(sharing, plies)
    survivors = np.count_nonzero(state["hands"].any(axis=1))

    listed = []
    for move in np.argsort(-merits, kind="stable"):
        action = int(moves.action[move])
        # The move itself counts as a ply, unless the mover has only to stay alive.
        length = int(plies[move]) + int(sharing[move] < survivors)
        outcome = Outcome(game.players, int(sharing[move]), length)
        is_best = bool(merits[move] == merits.max())
        listed.append(Move(action, game.describe_action(state, action), outcome, is_best))
    position = " vs ".join(position_words(game, state))
    return Analysis(game, position, listed[0].outcome, tuple(listed))
