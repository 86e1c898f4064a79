"""The solvers of tables of three or more: a shipped equilibrium, or else a search that promises none."""

import dataclasses
import functools
import hashlib
from typing import Any

from handzoo.core.cache import Cached, cached
from handzoo.envs.base.seats import seat_name
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks import shipped
from handzoo.solvers.chopsticks.equilibrium import NO_GAIN, Measures, find, measure, with_default_limit
from handzoo.solvers.chopsticks.guarantees import guarantees
from handzoo.solvers.chopsticks.policies import Maximin, StrategyTable
from handzoo.solvers.chopsticks.size import fits, position_count, too_large
from handzoo.solvers.chopsticks.solve import Solution
from handzoo.solvers.protocol import Solver

# In positions. Each limit keeps a wait to about a minute.
MOST_SEARCHED = 200_000
MOST_MEASURED = 1_000_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StrategySolution(Solution):
    """The guarantees, with a strategy for every seat and its distance from equilibrium in this very game."""

    agent: str  # The strategy's name among the game's agents.
    strategy: StrategyTable

    @property
    def policy(self) -> StrategyTable:
        """The strategy."""
        return self.strategy

    @property
    def exploitability(self) -> float:
        """The strategy's exact NashConv, divided among the seats."""
        return self.measures.nash_conv / self.game.players

    @functools.cached_property
    def measures(self) -> Measures:
        """The strategy's NashConv and returns."""
        digest = hashlib.sha256(self.strategy.actions.tobytes()).hexdigest()
        return _measured(self.strategy, digest)

    def to_dict(self) -> dict[str, Any]:
        figures = super().to_dict() | self.measures._asdict()
        return figures | {"notes": [*figures["notes"], *self._warnings()]}

    def caveats(self) -> list[str]:
        return self._warnings() or [f"The reference is an equilibrium: {self._nash_conv()}."]

    def _lines(self) -> list[str]:
        paid = ", ".join(f"{seat_name(seat)} {each:.3g}" for seat, each in enumerate(self.measures.returns))
        lines = [*super()._lines(), f"With {self.agent} in every seat the returns are (exact): {paid}."]
        if not self._warnings():
            lines.append(
                f"That is an equilibrium: {self._nash_conv()}. Others may pay the seats differently."
            )
        percent = int(self.measures.equilibrium_share * 1000) / 10  # Rounded down, so that 100 means all.
        lines.append(f"Its NashConv is 0 from {percent:g}% of the positions with three or more left.")
        return lines

    def _nash_conv(self) -> str:
        return f"its exact NashConv within max_moves={self.game.max_moves} is {self.measures.nash_conv:.4g}"

    def _warnings(self) -> list[str]:
        if self.measures.nash_conv <= NO_GAIN:
            return []
        least = shipped.proven_from(self.game)
        remedy = f" It is one with max_moves of {least} or more." if least else ""
        return [f"Here {self.agent} is not an equilibrium: {self._nash_conv()}.{remedy}"]


def _measured(policy: Maximin | StrategyTable, name: str) -> Measures:
    def compute() -> Cached:
        return Cached({}, measure(policy, policy.game)._asdict())

    return Measures(**cached("measures", (policy.game, name), [__name__], compute).facts)


def _solved(game: Chopsticks) -> StrategySolution:
    table = guarantees(game)
    strategy = StrategyTable(game, shipped.shipped_actions(game), table)
    return StrategySolution(game, table, "solved", strategy)


def _searched(game: Chopsticks) -> StrategySolution:
    def compute() -> Cached:
        return Cached({"actions": find(game).actions}, {})

    table = guarantees(game)
    found = cached("searched", with_default_limit(game), [__name__], compute)
    strategy = StrategyTable(game, found.tensors["actions"], table)
    return StrategySolution(game, table, "searched", strategy)


def _is_shipped(game: Chopsticks) -> bool:
    return game.players > 2 and shipped.proven_from(game) is not None


def _is_proven(game: Chopsticks) -> bool:
    """Under a shorter move limit, a seat may gain by playing for time."""
    least_moves = shipped.proven_from(game)
    return least_moves is not None and game.max_moves >= least_moves


def _can_search(game: Chopsticks) -> bool:
    return game.players > 2 and position_count(game) <= MOST_SEARCHED and not _is_shipped(game)


def _why_not_solved(game: Chopsticks) -> str:
    if not fits(game):
        return too_large(game)
    reason = f"No equilibrium of {game} ships with handzoo."
    if position_count(game) > MOST_MEASURED:
        return f"{reason} The best agent is maximin, a heuristic. Its NashConv takes long: evaluate gives it."
    gaps = {"searched": _searched(game).measures.nash_conv} if _can_search(game) else {}
    gaps["maximin"] = _measured(Maximin(game, guarantees(game)), "maximin").nash_conv
    best = min(gaps, key=gaps.__getitem__)
    return f"{reason} The best agent is {best}, whose exact NashConv is {gaps[best]:.4g}."


def _why_not_searched(game: Chopsticks) -> str:
    if not fits(game):
        return too_large(game)
    if game.players == 2 or _is_shipped(game):
        return f"{game} is solved, and needs no search."
    return f"{game} has {position_count(game):,} positions, and a search takes on {MOST_SEARCHED:,} at most."


EQUILIBRIUM = Solver(
    covers=_is_shipped,
    certifies=_is_proven,
    solve=_solved,
    reference_id=shipped.ID,
    refusal=_why_not_solved,
)
SEARCHED = Solver(
    covers=_can_search,
    solve=_searched,
    reference_id="chopsticks_v0/searched",
    kind="heuristic",
    agent="searched",
    refusal=_why_not_searched,
)
