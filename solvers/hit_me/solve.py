"""Solving Hit Me, or fetching the solution from the cache."""

import dataclasses
from typing import Any, Protocol

from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.policy import Policy
from handzoo.envs.seats import seat_name
from handzoo.solvers.cache import Entry, cached
from handzoo.solvers.hit_me import counting, size

__all__ = ["Solution", "optimum", "reference_ids", "solve", "solved_policy"]

FORMAT = 1
OPTIMUM_ID, CFR_ID = "optimum-1", "cfr-1"
# A small game is solved more closely, since that costs next to nothing.
SMALL_WORK, SMALL_TARGET, TARGET = 5_000_000, 1e-6, 2e-5


class AnySolution(Protocol):
    @property
    def policy(self) -> Policy: ...

    def to_dict(self) -> dict[str, Any]: ...

    def describe(self) -> str: ...


@dataclasses.dataclass(frozen=True)
class Solution:
    """A policy with its exact returns by seat: in self-play, and of a best response to it."""

    game: HitMe
    policy: Policy
    values: tuple[float, ...]
    best_response_values: tuple[float, ...]
    standings: int

    @property
    def value(self) -> float:
        return self.values[0]

    @property
    def nash_conv(self) -> float:
        return max(0.0, sum(self.best_response_values) - sum(self.values))

    @property
    def exploitability(self) -> float:
        return self.nash_conv / self.game.players

    @property
    def information_sets(self) -> int:
        return self.standings * counting.information_sets(self.game)

    @property
    def id(self) -> str:
        return OPTIMUM_ID if self.game.players == 1 else CFR_ID

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "game": self.game.id,
            "flags": self.game.flags,
            "reference": "exact",
            "reference_id": self.id,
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

    def _value_bounds(self) -> tuple[float, float]:
        return -self.best_response_values[1], self.best_response_values[0]


def solve(game: HitMe) -> AnySolution:
    if _is_published(game):
        from handzoo.solvers.hit_me_large import reference

        return reference.solution()
    return solve_exactly(game)


def solved_policy(game: HitMe) -> Policy:
    if _is_published(game):
        from handzoo.solvers.hit_me_large import reference

        return reference.load()
    size.require_solvable(game, " So it has no solved agent: use lookahead or rule_of_thumb.")
    return solve_exactly(game).policy


def reference_ids(game: HitMe) -> list[str]:
    """The ids that scorecards of this game have given to solved play."""
    if _is_published(game):
        from handzoo.solvers.hit_me_large import shipped

        return [shipped.REFERENCE_ID]
    return [OPTIMUM_ID if game.players == 1 else CFR_ID] if size.can_solve(game) else []


def optimum(game: HitMe) -> float:
    """The best expected return of one player."""
    return solve_exactly(game).value


def _is_published(game: HitMe) -> bool:
    if size.can_solve(game):
        return False
    from handzoo.solvers.hit_me_large import reference

    return reference.covers(game)


def solve_exactly(game: HitMe) -> Solution:
    size.require_solvable(game)
    return _solve_alone(game) if game.players == 1 else _solve_together(game)


# The solvers are imported only once a game is known to fit, so that a refusal is immediate.


def _solve_alone(game: HitMe) -> Solution:
    from handzoo.solvers.hit_me import playing, solo

    def compute() -> Entry:
        book, value = solo.find_optimum(game)
        return Entry(book._asdict(), {"value": value})

    entry = cached("solution", game, compute, format=FORMAT, sources=[solo.__name__])
    policy, values = playing.SolvedPolicy(game, solo.SoloBook(**entry.tensors)), (entry.facts["value"],)
    return Solution(game, policy, values, values, counting.most_standings(game))


def _solve_together(game: HitMe) -> Solution:
    from handzoo.solvers.hit_me import equilibrium, exploit, playing

    target = SMALL_TARGET if counting.walk_work(game) <= SMALL_WORK else TARGET

    def compute() -> Entry:
        found = equilibrium.find_equilibrium(game, target)
        best_values = found.best_values.tolist()
        if game.rounds > 1:
            best_values = exploit.best_response_values(playing.SolvedPolicy(game, found.book), game)
        return Entry(found.book._asdict(), {"values": found.values.tolist(), "best_values": best_values})

    sources = [equilibrium.__name__] if game.rounds == 1 else [playing.__name__, exploit.__name__]
    tensors, facts = cached("solution", game, compute, format=FORMAT, sources=sources, key={"target": target})
    book = equilibrium.Book(**tensors)
    policy = playing.SolvedPolicy(game, book)
    return Solution(game, policy, tuple(facts["values"]), tuple(facts["best_values"]), len(book.keys) - 1)
