"""Tables of five or more: the network for four, playing against the three likeliest winners."""

import dataclasses
from typing import Any

import numpy as np

from handzoo.envs.base.policy import Observations
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import layout
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.public.positions import Positions, read_positions
from handzoo.solvers.hit_me.public.tree import MOST_SEATS
from handzoo.solvers.hit_me.reference import shipped
from handzoo.solvers.hit_me.reference.player import NetworkPlayer
from handzoo.solvers.protocol import Solver

ID = "hit_me_v0-extrapolated-1"
NO_BOUND = f"Exploitability cannot be bounded for more than {MOST_SEATS} players, so {ID} is a heuristic."


class LargeTablePlayer(NetworkPlayer):
    kind = "hit_me_large_table"

    @staticmethod
    def _rules_of_network(game: HitMe) -> Rules:
        return game.rules._replace(players=MOST_SEATS)

    def _read(self, observations: Observations) -> tuple[Rules, Positions]:
        small, seen = (
            dataclasses.replace(self.game, players=MOST_SEATS),
            observations.view(layout(self.game.rules))[:, 0],
        )
        seats, rows = seen["seats"], np.arange(len(seen))[:, None]
        # A seat that has held is near zero if it can be, and one that has run out of hits seldom is.
        distance = np.abs(seats["visible"])
        threat = (distance <= 1) * (2 * seats["held"] + (1 - seats["hits"][:, :, -1])) - distance / 10
        threat[:, 0] = np.inf
        kept = np.sort(np.argsort(-threat, axis=1, kind="stable")[:, :MOST_SEATS], axis=1)
        positions = (kept - seats["dealer"].argmax(axis=1)[:, None] - 1) % self.game.players
        fewer = np.zeros(len(seen), layout(small.rules))
        fewer["total"], fewer["seats"] = seen["total"], seats[rows, kept]
        fewer["seats"]["dealer"] = positions == positions.max(axis=1, keepdims=True)
        nodes, position, hidden = read_positions(small, fewer.view(np.float32).reshape(len(seen), -1))
        nodes = nodes[position]
        nodes["left"][:, : 2 * small.max_rank] = np.rint(seen["unseen"] * small.rules.copies + seen["hidden"])
        return small.rules, (nodes, rows[:, 0], hidden)


@dataclasses.dataclass(frozen=True)
class Extrapolation:
    policy: LargeTablePlayer

    def to_dict(self) -> dict[str, Any]:
        about = {"game": self.policy.game.id, "flags": self.policy.game.flags, "notes": self.caveats()}
        return about | {"reference": "heuristic", "reference_id": ID, "value": None, "exploitability": None}

    def describe(self) -> str:
        return f"{self.policy.game} has no solution. Its strongest agent here is extrapolated.\n{NO_BOUND}"

    def caveats(self) -> list[str]:
        return [NO_BOUND]


def _extrapolate(game: HitMe) -> Extrapolation:
    return Extrapolation(
        LargeTablePlayer(game, shipped.stored(shipped.REFERENCE_IDS[MOST_SEATS, "round"]), ID)
    )


EXTRAPOLATED = Solver(
    covers=lambda game: game.players > MOST_SEATS and game == HitMe.from_flags({"players": game.players}),
    solve=_extrapolate,
    reference_id=ID,
    kind="heuristic",
    agent="extrapolated",
)
