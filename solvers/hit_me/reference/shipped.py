"""Stored references: a file of networks, and a certificate that holds its hash. Some ship in the package."""

import dataclasses
import functools
import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from handzoo.core.errors import HandzooError
from handzoo.core.files import DAMAGE
from handzoo.core.mlp import Floats, Network
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.protocol import CERTIFICATE

FOLDER = Path(__file__).parent / "weights"
# By players and mode, with 40 cards and five hits. Each has its certificate in the file of its name.
REFERENCE_IDS = {
    (2, "round"): "hit_me_v0-reference-2",
    (2, "match"): "hit_me_v0-match-2",
    (2, "winner_deals"): "hit_me_v0-winner-deals-2",
    (2, "running_total"): "hit_me_v0-running-total-1",
    (2, "signed_total"): "hit_me_v0-signed-total-1",
    (3, "round"): "hit_me_v0-three-players-1",
    (4, "round"): "hit_me_v0-four-players-1",
    (3, "match"): "hit_me_v0-three-players-match-1",
}
# These track no ranges. The suites are scored against them.
EARLIER_IDS = {
    (2, "round"): "hit_me_v0-reference-1",
    (2, "match"): "hit_me_v0-match-1",
    (2, "winner_deals"): "hit_me_v0-winner-deals-1",
}
ALL_IDS = (*REFERENCE_IDS.values(), *EARLIER_IDS.values())


class Networks(NamedTuple):
    policy: Network
    exploiter: Network  # The value network of a best response to the policy.
    endgame_weights: Floats | None = None  # Only of a policy that tracks ranges.

    def tensors(self) -> dict[str, Floats]:
        endgame = {} if self.endgame_weights is None else {"endgame_weights": self.endgame_weights}
        return self.policy.tensors("policy.") | self.exploiter.tensors("model.") | endgame


@dataclasses.dataclass(frozen=True, eq=False)
class Stored:
    game: HitMe  # As it was certified.
    certificate: dict[str, Any]
    networks: Path
    policy: Network
    exploiter: Network
    endgame_weights: Floats | None = None


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_networks(path: Path) -> Networks:
    tensors = {name: array.astype(np.float32) for name, array in safetensors.numpy.load_file(path).items()}
    policy, exploiter = (Network.from_tensors(tensors, prefix) for prefix in ("policy.", "model."))
    return Networks(policy, exploiter, tensors.get("endgame_weights"))


def read(path: Path) -> Stored:
    """The reference whose certificate is at `path`."""
    try:
        certificate = json.loads(path.read_bytes())
        networks, game = path.with_name(certificate["networks"]), HitMe.from_flags(certificate["flags"])
        if digest(networks) == certificate["sha256"]:
            return Stored(game, certificate, networks, *read_networks(networks))
    except DAMAGE as error:
        raise HandzooError(f"{path} is not the certificate of a reference: {error!r}.") from None
    raise HandzooError(f"{networks} does not hold the weights that {path.name} certifies.")


def read_build(folder: str | os.PathLike[str]) -> Stored:
    if not (path := Path(folder, CERTIFICATE)).is_file():
        raise HandzooError(f"There is no finished reference in {folder}: it lacks {CERTIFICATE}.")
    return read(path)


@functools.cache
def stored(reference_id: str) -> Stored:
    return read(FOLDER / f"{reference_id}.json")


def exploiter_for(game: HitMe) -> Network:
    """The model that fitting starts from, for any deck. Most agents track no ranges, so it is of one such."""
    names = REFERENCE_IDS | EARLIER_IDS
    return stored(names.get((game.players, game.mode)) or names[game.players, "round"]).exploiter
