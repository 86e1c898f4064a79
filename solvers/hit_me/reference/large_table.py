"""Tables of five or more: the network for four, playing against the three likeliest winners."""

import dataclasses
from typing import Any

import numpy as np

from handzoo.envs.base.policy import Observations
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import layout
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.arrays import Array, Indices
from handzoo.solvers.hit_me.network.hands import MOST_SEATS
from handzoo.solvers.hit_me.public.positions import Located, locate
from handzoo.solvers.hit_me.reference import shipped
from handzoo.solvers.hit_me.reference.player import NetworkPlayer
from handzoo.solvers.protocol import Solver

ID = "hit_me_v0-extrapolated-1"
NO_BOUND = f"Exploitability cannot be bounded for more than {MOST_SEATS} players, so {ID} is a heuristic."


class LargeTablePlayer(NetworkPlayer):
    """Shows its network a table of itself and three opponents, with the true deck."""

    kind = "hit_me_large_table"

    def one_at_a_time(self) -> None:
        """It has no shortcut, since numpy chooses the opponents."""

    @staticmethod
    def _rules_of_network(game: HitMe) -> Rules:
        return game.rules._replace(players=MOST_SEATS)

    def _locate(self, observations: Observations) -> Located:
        small = dataclasses.replace(self.game, players=MOST_SEATS)
        seen = observations.view(layout(self.game.rules))[:, 0]
        rows = np.arange(len(seen))
        kept = _likeliest_winners(seen["seats"])
        dealers = seen["seats"]["dealer"].argmax(axis=1)
        positions = (kept - dealers[:, None] - 1) % self.game.players

        fewer = np.zeros(len(seen), layout(small.rules))
        fewer["total"] = seen["total"]
        fewer["seats"] = seen["seats"][rows[:, None], kept]
        fewer["seats"]["dealer"] = positions == positions.max(axis=1, keepdims=True)
        located = locate(small, fewer.view(np.float32).reshape(len(seen), -1))

        # The cards of the seats that were left out are gone too.
        nodes = located.nodes.take(located.node_of)
        copies_left = np.rint(seen["unseen"] * small.rules.copies + seen["hidden"])
        nodes["gone"][:, : 2 * small.max_rank] = small.rules.copies - copies_left
        return Located(nodes, rows, located.hidden_kinds)


def _likeliest_winners(seats: Array) -> Indices:
    """The observer and the three opponents who threaten it most, in their order around the table."""
    distance = np.abs(seats["visible"])  # In units of the highest card.
    has_hits_left = 1 - seats["hits"][:, :, -1]
    # A seat that has held is near zero if it can be, and one that has run out of hits seldom is.
    threat = (distance <= 1) * (2 * seats["held"] + has_hits_left) - distance / 10
    threat[:, 0] = np.inf
    return np.sort(np.argsort(-threat, axis=1, kind="stable")[:, :MOST_SEATS], axis=1)


@dataclasses.dataclass(frozen=True)
class Extrapolation:
    """What `solve` gives for a large table: a policy, with no value and no exploitability."""

    policy: LargeTablePlayer
    value: None = None
    exploitability: None = None

    def __repr__(self) -> str:
        return self.describe()

    def to_dict(self) -> dict[str, Any]:
        about = {"game": self.policy.game.id, "flags": self.policy.game.flags, "notes": self.caveats()}
        return about | {"reference": "heuristic", "reference_id": ID, "value": None, "exploitability": None}

    def describe(self) -> str:
        return f"{self.policy.game} has no solution. Its strongest agent here is extrapolated.\n{NO_BOUND}"

    def caveats(self) -> list[str]:
        return [NO_BOUND]


def _extrapolate(game: HitMe) -> Extrapolation:
    for_four = shipped.stored(shipped.REFERENCE_IDS[MOST_SEATS, "round"])
    return Extrapolation(LargeTablePlayer(game, for_four, ID))


EXTRAPOLATED = Solver(
    covers=lambda game: game.players > MOST_SEATS and game == HitMe.from_flags({"players": game.players}),
    solve=_extrapolate,
    reference_id=ID,
    kind="heuristic",
    agent="extrapolated",
)
