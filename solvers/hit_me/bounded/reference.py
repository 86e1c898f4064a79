"""Solved play for the published round: a shipped network, and the certificate of how nearly it is optimal."""

import dataclasses
import math
from typing import Any

from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.bounded import shipped
from handzoo.solvers.hit_me.bounded.policy import NetworkPlayer
from handzoo.solvers.protocol import Solver

PUBLISHED = HitMe()


@dataclasses.dataclass(frozen=True)
class BoundedSolution:
    policy: NetworkPlayer
    exploitability_bounds: tuple[float, float]
    value_bounds: tuple[float, float]

    @property
    def value(self) -> float:
        """The middle of `value_bounds`."""
        return sum(self.value_bounds) / 2

    @property
    def exploitability(self) -> float:
        """The upper bound."""
        return self.exploitability_bounds[1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "game": PUBLISHED.id,
            "flags": PUBLISHED.flags,
            "reference": "bounded",
            "reference_id": self.policy.id,
            "value": self.value,
            "value_bounds": dict(zip(("lower", "upper"), self.value_bounds, strict=True)),
            "exploitability": self.exploitability,
            "exploitability_bounds": dict(zip(("lower", "upper"), self.exploitability_bounds, strict=True)),
            "information_sets": counting.information_sets(PUBLISHED),
        }

    def describe(self) -> str:
        low, high = math.floor(self.value_bounds[0] * 1e4) / 1e4, _rounded_up(self.value_bounds[1])
        rows = [
            ("value", f"{low:+.4f} to {high:+.4f} for player_0 (bounded, 95% confidence)"),
            ("exploitability", f"at most {_rounded_up(self.exploitability):.4f} (bounded, 95% confidence)"),
            ("information sets", f"{counting.information_sets(PUBLISHED):,}"),
            ("reference", f"{self.policy.id}, shipped with its certificate"),
        ]
        return "\n".join([str(PUBLISHED), *(f"  {name:<18}{figure}" for name, figure in rows)])

    def caveats(self) -> list[str]:
        return [f"The reference is itself exploitable by at most {_rounded_up(self.exploitability):.4f}."]


def load() -> NetworkPlayer:
    return NetworkPlayer(PUBLISHED, shipped.policy(), shipped.REFERENCE_ID)


def solution(game: HitMe = PUBLISHED) -> BoundedSolution:
    found = shipped.certificate()
    return BoundedSolution(
        load(), (found["lower"], found["upper"]), (found["value_low"], found["value_high"])
    )


def _rounded_up(bound: float) -> float:
    return math.ceil(bound * 1e4) / 1e4


REFERENCE_1 = Solver(
    covers=PUBLISHED.__eq__, solve=solution, reference_id=shipped.REFERENCE_ID, kind="bounded"
)
