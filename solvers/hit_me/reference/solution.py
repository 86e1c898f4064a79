"""Solved play at full size: a network, and the certificate of how nearly it is optimal."""

import dataclasses
import math
import os
from collections.abc import Callable
from typing import Any

from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting, size
from handzoo.solvers.hit_me.bounds.certify import why_unbounded
from handzoo.solvers.hit_me.reference import shipped
from handzoo.solvers.hit_me.reference.player import NetworkPlayer
from handzoo.solvers.protocol import Built, Solver

Interval = tuple[float, float]


@dataclasses.dataclass(frozen=True)
class BoundedSolution:
    """The bounds are None for any number of rounds but the one that was certified."""

    policy: NetworkPlayer

    @property
    def exploitability_bounds(self) -> Interval | None:
        return self._certified("lower", "upper")

    @property
    def value_bounds(self) -> Interval | None:
        return self._certified("value_low", "value_high")

    @property
    def value(self) -> float | None:
        """The middle of `value_bounds`."""
        return sum(self.value_bounds) / 2 if self.value_bounds else None

    @property
    def exploitability(self) -> float | None:
        """The upper bound."""
        return self.exploitability_bounds[1] if self.exploitability_bounds else None

    def to_dict(self) -> dict[str, Any]:
        game = self.policy.game
        return {
            "game": game.id,
            "flags": game.flags,
            "reference": "bounded",
            "reference_id": self.policy.id,
            "value": self.value,
            "value_bounds": _named(self.value_bounds),
            "exploitability": self.exploitability,
            "exploitability_bounds": _named(self.exploitability_bounds),
            "information_sets": counting.information_sets(game),
        }

    def describe(self) -> str:
        game, known = self.policy.game, "(bounded, 95% confidence)"
        rows = [("exploitability", f"not certified at this length; {self._at_most()} {known}")]
        if self.value_bounds:
            low, high = -_rounded_up(-self.value_bounds[0]), _rounded_up(self.value_bounds[1])
            others = "; another equilibrium may pay otherwise" * (game.players > 2)
            rows = [
                ("value", f"{low:+.4f} to {high:+.4f} for player_0 {known}{others}"),
                ("exploitability", f"{self._at_most()} {known}"),
            ]
        each = " at each standing" * (game.rounds > 1)
        rows.append(("information sets", f"{counting.information_sets(game):,}{each}"))
        rows.append(("reference", f"{self.policy.id}, with its certificate"))
        return "\n".join([str(game), *(f"  {name:<18}{figure}" for name, figure in rows)])

    def caveats(self) -> list[str]:
        other_length = "" if self.value_bounds else ", and has no certificate at this length"
        others = " Other equilibria exist, and may pay the seats differently." * (
            self.policy.game.players > 2
        )
        return [f"The reference is itself exploitable by {self._at_most()}{other_length}.{others}"]

    def _certified(self, low: str, high: str) -> Interval | None:
        found = self.policy.stored.certificate
        return (found[low], found[high]) if self.policy.game == self.policy.stored.game else None

    def _at_most(self) -> str:
        length = "" if self.value_bounds else f" over {self.policy.stored.game.rounds} rounds"
        return f"at most {_rounded_up(self.policy.stored.certificate['upper']):.4f}{length}"


def built(folder: str | os.PathLike[str]) -> Built:
    """What `python -m handzoo.train.reference` left in `folder`."""
    found = shipped.read_build(folder)
    name = f"reference-{found.certificate['sha256'][:12]}"
    return Built(found.game, _solver(name, found.game, lambda: found))


def _named(bounds: Interval | None) -> dict[str, float | None]:
    return dict(zip(("lower", "upper"), bounds or (None, None), strict=True))


def _rounded_up(bound: float) -> float:
    return math.ceil(bound * 1e4) / 1e4


def _why_unsolved(game: HitMe) -> str:
    remedy = "" if why_unbounded(game) else " python -m handzoo.train.reference can build a reference for it."
    return size.too_large(game, "solve exactly", size.can_solve) + remedy


def _solver(name: str, certified: HitMe, read: Callable[[], shipped.Stored]) -> Solver:
    def covers(game: HitMe) -> bool:
        """Two players may play any number of rounds."""
        return game.flags == certified.flags | ({"rounds": game.rounds} if certified.players == 2 else {})

    def solve(game: HitMe) -> BoundedSolution:
        return BoundedSolution(NetworkPlayer(game, read(), name))

    return Solver(covers=covers, solve=solve, reference_id=name, kind="bounded", refusal=_why_unsolved)


def _shipped(players: int, mode: str, names: dict[tuple[int, str], str] = shipped.REFERENCE_IDS) -> Solver:
    name = names[players, mode]
    return _solver(name, HitMe.from_flags({"players": players, "mode": mode}), lambda: shipped.stored(name))


ROUND, MATCH, WINNER_DEALS = _shipped(2, "round"), _shipped(2, "match"), _shipped(2, "winner_deals")
RUNNING_TOTAL, SIGNED_TOTAL = _shipped(2, "running_total"), _shipped(2, "signed_total")
THREE_PLAYERS, FOUR_PLAYERS, THREE_PLAYERS_MATCH = (
    _shipped(3, "round"),
    _shipped(4, "round"),
    _shipped(3, "match"),
)
EARLIER_ROUND, EARLIER_MATCH, EARLIER_WINNER_DEALS = (
    _shipped(2, mode, shipped.EARLIER_IDS) for mode in ("round", "match", "winner_deals")
)
