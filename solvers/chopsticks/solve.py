"""The solution of Chopsticks, as `handzoo.solve` returns it."""

import dataclasses
from typing import Any

from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.seats import seat_name
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.graph import UNREACHED, start_of
from handzoo.solvers.chopsticks.guarantees import DRAWS, OUT, WINS, Guarantees, guarantees
from handzoo.solvers.chopsticks.policies import MAXIMIN_ID, Maximin
from handzoo.solvers.chopsticks.position import Analysis, Outcome, analyse_position, parse_hands, too_long
from handzoo.solvers.chopsticks.size import fits, too_large
from handzoo.solvers.protocol import Solver

_NO_EQUILIBRIUM = (
    "maximin is a heuristic: it plays for what a seat can guarantee against all the others, not for an "
    "equilibrium. nash_conv is the score that matters."
)


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """What each seat can force in every position. With two players, that solves the game.

    Example:
        >>> handzoo.solve("chopsticks", splits=False)
        chopsticks (splits=False): with best play the first player loses in 8 plies (value -1, exact).
        92 positions can be reached. For the mover 57 are won, 0 drawn and 35 lost.
    """

    game: Chopsticks
    table: Guarantees

    @property
    def policy(self) -> PolicyAgent:
        """The `solved` agent, or with more than two players `maximin`."""
        return Maximin(self.game, self.table)

    @property
    def value(self) -> float | None:
        """The first player's result with no move limit: 1, 0 or −1. A larger table has none."""
        return self._outcomes()[0].value if self.game.players == 2 else None

    @property
    def exploitability(self) -> float | None:
        """That of `policy`. None for `maximin` at a larger table, where `evaluate` works it out."""
        return 0.0 if self.game.players == 2 else None

    def position(self, text: str) -> Analysis:
        """The value of a position, and of each move in it.

        Args:
            text: Each seat's hands, the mover's first, such as "1+3 vs 0+2". A half is ½ or .5.

        Returns:
            The analysis, which has `to_dict()` and `describe()`.

        Example:
            >>> handzoo.solve("chopsticks").position("1+3 vs 0+2").to_dict()["value"]
            1
        """
        states = self.game.position(parse_hands(text))
        return analyse_position(self.game, self.table, states)

    def to_dict(self) -> dict[str, Any]:
        """The solution's figures as plain data.

        Returns:
            What `handzoo solve --json` prints. A figure that this size of table lacks is None.

        Example:
            >>> handzoo.solve("chopsticks", nubs=True).to_dict()["plies"]
            14
        """
        outcomes = self._outcomes()
        sharing = self.table.sharing[self.table.distance != UNREACHED, 0]
        result = outcomes[0].to_dict()
        counts = {
            "wins": int((sharing == WINS).sum()),
            "draws": int((sharing == DRAWS).sum()),
            "losses": int((sharing == OUT).sum()),
        }
        is_duel = self.game.players == 2
        return {
            "game": self.game.id,
            "flags": self.game.flags,
            **(result if is_duel else dict.fromkeys(result)),
            "positions": len(sharing),
            **(counts if is_duel else dict.fromkeys(counts)),
            "guarantees": [outcome.value for outcome in outcomes],
            "guarantee_plies": [outcome.plies or None for outcome in outcomes],
            # A larger table's strategy fills these three in.
            "nash_conv": None,
            "returns": None,
            "equilibrium_share": None,
            "notes": too_long(self.game, max(outcomes, key=lambda outcome: outcome.plies)),
        }

    def describe(self) -> str:
        """The solution's figures in words.

        Returns:
            What `handzoo solve` prints.

        Example:
            >>> handzoo.solve("chopsticks").describe().splitlines()[0]
            'chopsticks: with best play the first player draws (value 0, exact).'
        """
        return "\n".join(self._lines() + self.to_dict()["notes"])

    def caveats(self) -> list[str]:
        """What the reader of a scorecard should know of `policy` as the reference."""
        return [] if self.game.players == 2 else [_NO_EQUILIBRIUM]

    def __repr__(self) -> str:
        return self.describe()

    def _lines(self) -> list[str]:
        figures = self.to_dict()
        outcomes = self._outcomes()
        reached = f"{figures['positions']:,} positions can be reached."
        if self.game.players == 2:
            return [
                f"{self.game}: with best play the first player {outcomes[0]} (value {self.value}, exact).",
                f"{reached} For the mover {figures['wins']:,} are won, {figures['draws']:,} drawn "
                f"and {figures['losses']:,} lost.",
            ]
        lines = [
            f"{self.game} has no single value. {reached}",
            "What each seat can guarantee when all the others join against it (exact):",
        ]
        for seat, outcome in enumerate(outcomes):
            lines.append(f"  {seat_name(seat)} {outcome}: score {outcome.value:.3g}")
        return lines

    def _outcomes(self) -> list[Outcome]:
        """What each seat can force from the start."""
        start = start_of(self.game)
        by_seat = zip(self.table.sharing[start].tolist(), self.table.plies[start].tolist(), strict=True)
        return [Outcome(self.game.players, sharing, plies) for sharing, plies in by_seat]


def solve(game: Chopsticks) -> Solution:
    """The game's guarantees, from the cache if they are there."""
    return Solution(game, guarantees(game))


def solve_position(text: str, flags: dict[str, Any]) -> Analysis:
    """For `handzoo solve --position`. The position's seats set `players`, unless the flags do."""
    hands = parse_hands(text)
    game = Chopsticks.from_flags({"players": len(hands), **flags})
    states = game.position(hands)
    return analyse_position(game, guarantees(game), states)


TWO_PLAYERS = Solver(
    covers=lambda game: game.players == 2 and fits(game),
    solve=solve,
    reference_id="chopsticks_v0/solved",
)
MAXIMIN = Solver(
    covers=fits,
    solve=solve,
    reference_id=MAXIMIN_ID,
    kind="heuristic",
    agent="maximin",
    refusal=too_large,
)
