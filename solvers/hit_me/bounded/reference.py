"""Solved play at full size: a network, and the certificate of how nearly it is optimal."""

import dataclasses
import math
import os
from typing import Any

from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.bounded import shipped
from handzoo.solvers.hit_me.bounded.policy import NetworkPlayer
from handzoo.solvers.protocol import Solver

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
            rows = [
                ("value", f"{low:+.4f} to {high:+.4f} for player_0 {known}"),
                ("exploitability", f"{self._at_most()} {known}"),
            ]
        each = " at each standing" * (game.rounds > 1)
        rows.append(("information sets", f"{counting.information_sets(game):,}{each}"))
        rows.append(("reference", f"{self.policy.id}, shipped with its certificate"))
        return "\n".join([str(game), *(f"  {name:<18}{figure}" for name, figure in rows)])

    def caveats(self) -> list[str]:
        other_length = "" if self.value_bounds else ", and has no certificate at this length"
        return [f"The reference is itself exploitable by {self._at_most()}{other_length}."]

    def _certified(self, low: str, high: str) -> Interval | None:
        found = self.policy.stored.certificate
        return (found[low], found[high]) if self.policy.game == self.policy.stored.game else None

    def _at_most(self) -> str:
        length = "" if self.value_bounds else f" over {self.policy.stored.game.rounds} rounds"
        return f"at most {_rounded_up(self.policy.stored.certificate['upper']):.4f}{length}"


def load(folder: str | os.PathLike[str], rounds: int | None = None) -> NetworkPlayer:
    """The policy that `python -m handzoo.train.reference` built in `folder`, for any number of `rounds`."""
    found = shipped.read_build(folder)
    game = found.game if rounds is None else dataclasses.replace(found.game, rounds=rounds)
    return NetworkPlayer(game, found, f"reference-{found.certificate['sha256'][:12]}")


def _named(bounds: Interval | None) -> dict[str, float | None]:
    return dict(zip(("lower", "upper"), bounds or (None, None), strict=True))


def _rounded_up(bound: float) -> float:
    return math.ceil(bound * 1e4) / 1e4


def _solver(mode: str) -> Solver:
    name = shipped.REFERENCE_IDS[mode]

    def covers(game: HitMe) -> bool:
        return game.mode == mode and game == HitMe(mode=mode, rounds=game.rounds)

    def solve(game: HitMe) -> BoundedSolution:
        return BoundedSolution(NetworkPlayer(game, shipped.stored(name), name))

    return Solver(covers=covers, solve=solve, reference_id=name, kind="bounded")


REFERENCE_1 = _solver("round")
