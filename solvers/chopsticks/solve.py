"""The solution of Chopsticks, as `handzoo.solve` returns it."""

import dataclasses
from typing import Any

from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.seats import seat_name
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.graph import UNREACHED, start_of
from handzoo.solvers.chopsticks.guarantees import OUT, WINS, Guarantees, guarantees
from handzoo.solvers.chopsticks.policies import Maximin
from handzoo.solvers.chopsticks.position import Analysis, Outcome, analyse_position, parse_hands, too_long
from handzoo.solvers.chopsticks.size import fits, too_large
from handzoo.solvers.protocol import Solver

_NO_EQUILIBRIUM = (
    "maximin is a heuristic: it plays for what a seat can guarantee against all the others, not for an "
    "equilibrium. nash_conv is the score that matters."
)


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    game: Chopsticks
    table: Guarantees = dataclasses.field(repr=False)

    @property
    def policy(self) -> PolicyAgent:
        """The `solved` agent, or with more than two players `maximin`."""
        return Maximin(self.game, self.table)

    def position(self, text: str) -> Analysis:
        """The value of a position such as "1+3 vs 0+2", and of each move in it."""
        return analyse_position(self.game, self.table, self.game.position(parse_hands(text)))

    def to_dict(self) -> dict[str, Any]:
        outcomes, is_duel = self._outcomes(), self.game.players == 2
        reachable = self.table.sharing[self.table.distance != UNREACHED, 0]
        counts = {"wins": WINS, "draws": 2, "losses": OUT}
        return {
            "game": self.game.id,
            "flags": self.game.flags,
            **(outcomes[0].to_dict() if is_duel else {"value": None, "plies": None}),
            "positions": len(reachable),
            **{name: int((reachable == kind).sum()) if is_duel else None for name, kind in counts.items()},
            "guarantees": [outcome.value for outcome in outcomes],
            "guarantee_plies": [outcome.plies or None for outcome in outcomes],
            **dict.fromkeys(
                ("nash_conv", "returns", "equilibrium_share")
            ),  # Those of a larger table's strategy.
            "notes": too_long(self.game, max(outcomes, key=lambda outcome: outcome.plies)),
        }

    def describe(self) -> str:
        return "\n".join(self._lines() + self.to_dict()["notes"])

    def caveats(self) -> list[str]:
        return [] if self.game.players == 2 else [_NO_EQUILIBRIUM]

    def _lines(self) -> list[str]:
        figures, outcomes = self.to_dict(), self._outcomes()
        if self.game.players == 2:
            lines = [
                f"{self.game}: with best play the first player {outcomes[0]} "
                f"(value {figures['value']}, exact).",
                "{positions:,} positions can be reached. For the mover {wins:,} are won, {draws:,} drawn "
                "and {losses:,} lost.".format(**figures),
            ]
        else:
            lines = [
                f"{self.game} has no single value. {figures['positions']:,} positions can be reached.",
                "What each seat can guarantee when all the others join against it (exact):",
                *(
                    f"  {seat_name(seat)} {each}: score {each.value:.3g}"
                    for seat, each in enumerate(outcomes)
                ),
            ]
        return lines

    def _outcomes(self) -> list[Outcome]:
        start = start_of(self.game)
        by_seat = zip(self.table.sharing[start].tolist(), self.table.plies[start].tolist(), strict=True)
        return [Outcome(self.game.players, sharing, plies) for sharing, plies in by_seat]


def solve(game: Chopsticks) -> Solution:
    return Solution(game, guarantees(game))


def solve_position(text: str, flags: dict[str, Any]) -> Analysis:
    """Its seats set `players`, unless the flags do."""
    game = Chopsticks.from_flags({"players": len(hands := parse_hands(text)), **flags})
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
    reference_id="chopsticks_v0/maximin",
    kind="heuristic",
    agent="maximin",
    refusal=too_large,
)
