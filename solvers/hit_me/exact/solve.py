"""Solving Hit Me, or fetching the solution from the cache."""

import dataclasses
from typing import Any

from handzoo.core.cache import Cached, cached
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.seats import seat_name
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting, size
from handzoo.solvers.hit_me.exact import best_response, equilibrium, solo
from handzoo.solvers.hit_me.exact.policy import SoloPolicy, SolvedPolicy
from handzoo.solvers.hit_me.exact.table import StrategyTable
from handzoo.solvers.protocol import Solver

TARGET = 2e-5  # Exploitability.
# A small game is solved more closely, since that costs next to nothing.
SMALL_WORK = 5_000_000
SMALL_TARGET = 1e-6


@dataclasses.dataclass(frozen=True)
class Solution:
    """A solved game. Every figure is exact for this very policy.

    Attributes:
        game: The game that was solved.
        policy: What the agent `solved` plays.
        values: Each seat's expected return when all play `policy`.
        best_response_values: The most that each seat can expect when all the others play `policy`.
        standings: How many standings a round can start at.

    Example:
        >>> solution = handzoo.solve("hit_me", max_rank=2, max_hits=1)
        >>> round(solution.value, 4), solution.exploitability < 1e-6, solution.information_sets
        (-0.0312, True, 324)
    """

    game: HitMe
    policy: PolicyAgent
    values: tuple[float, ...]
    best_response_values: tuple[float, ...]
    standings: int

    @property
    def value(self) -> float:
        """The expected return of `player_0`."""
        return self.values[0]

    @property
    def nash_conv(self) -> float:
        """What best responses would gain, summed over the seats."""
        return max(0.0, sum(self.best_response_values) - sum(self.values))

    @property
    def exploitability(self) -> float:
        """NashConv over the number of seats."""
        return self.nash_conv / self.game.players

    @property
    def information_sets(self) -> int:
        """Those of all seats, at all standings."""
        return self.standings * counting.information_sets(self.game)

    def __repr__(self) -> str:
        return self.describe()

    def to_dict(self) -> dict[str, Any]:
        """The figures, as `handzoo solve --json` prints them."""
        figures: dict[str, Any] = {
            "game": self.game.id,
            "flags": self.game.flags,
            "reference": "exact",
            "reference_id": (ONE_PLAYER if self.game.players == 1 else CFR).reference_id,
            "value": self.value,
            "values": list(self.values),
            "exploitability": self.exploitability,
            "nash_conv": self.nash_conv,
            "information_sets": self.information_sets,
            "standings": self.standings,
        }
        if self.game.players == 2:
            figures["value_bounds"] = dict(zip(("lower", "upper"), self._value_bounds(), strict=True))
        return figures

    def describe(self) -> str:
        """The figures in words."""
        if self.game.players == 1:
            rows = [("value", f"{self.value:+.9f} (exact optimum)"), ("exploitability", "0")]
        elif self.game.players == 2:
            low, high = self._value_bounds()
            rows = [
                ("value", f"{self.value:+.6f} for player_0; the game's lies in {low:+.7f} to {high:+.7f}"),
                ("exploitability", f"{self.exploitability:.2e} (exact)"),
            ]
        else:
            by_seat = ", ".join(f"{seat_name(seat)} {value:+.6f}" for seat, value in enumerate(self.values))
            rows = [
                ("value", f"{by_seat}; another equilibrium may pay otherwise"),
                ("NashConv", f"{self.nash_conv:.2e} (exact)"),
                ("exploitability", f"{self.exploitability:.2e} (exact)"),
            ]
        over = f" over {self.standings:,} standings" if self.standings > 1 else ""
        rows.append(("information sets", f"{self.information_sets:,}{over}"))
        return "\n".join([str(self.game), *(f"  {name:<18}{figure}" for name, figure in rows)])

    def caveats(self) -> list[str]:
        """What the reader of a scorecard should know of this policy as the reference."""
        if self.game.players == 1:
            return []
        if self.game.players == 2:
            return [f"The reference is exploitable by {self.exploitability:.1e}."]
        return [
            f"The reference has a NashConv of {self.nash_conv:.1e}. It is one of possibly many equilibria."
        ]

    def _value_bounds(self) -> tuple[float, float]:
        return -self.best_response_values[1], self.best_response_values[0]


def solve_alone(game: HitMe) -> Solution:
    """The optimum for one player."""

    def compute() -> Cached:
        table, value = solo.find_optimum(game)
        return Cached(table._asdict(), {"value": value})

    tensors, facts = cached("optimum", game, [__name__], compute)
    policy = SoloPolicy(game, solo.SoloTable(**tensors))
    values = (facts["value"],)
    return Solution(game, policy, values, values, counting.most_standings(game))


def solve_by_cfr(game: HitMe) -> Solution:
    """An equilibrium for two players, or for more, as near to one as CFR comes."""

    def compute() -> Cached:
        target = SMALL_TARGET if counting.traversal_work(game) <= SMALL_WORK else TARGET
        found = equilibrium.find_equilibrium(game, target)
        best_values = found.best_values.tolist()
        if game.rounds > 1:  # CFR measured a response in the first round alone.
            best_values = best_response.best_response_values(SolvedPolicy(game, found.table), game)
        return Cached(found.table._asdict(), {"values": found.values.tolist(), "best_values": best_values})

    tensors, facts = cached("cfr", game, [__name__], compute)
    policy = SolvedPolicy(game, StrategyTable(**tensors))
    standings = len(policy.table.keys) - 1
    return Solution(game, policy, tuple(facts["values"]), tuple(facts["best_values"]), standings)


ONE_PLAYER = Solver(
    covers=lambda game: game.players == 1 and size.can_solve(game),
    solve=solve_alone,
    reference_id="optimum-1",
)
CFR = Solver(
    covers=lambda game: game.players > 1 and size.can_solve(game),
    solve=solve_by_cfr,
    reference_id="cfr-1",
)
