"""A network over public positions, playing from the env's observations."""

import dataclasses

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.mlp import Network
from handzoo.core.sparse import forward
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import layout
from handzoo.solvers.hit_me.bounded.features import blank_features, write_policy_features
from handzoo.solvers.hit_me.bounded.tree import OVER, replay

ROWS_AT_A_TIME = 16_384


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPlayer:
    """`network` gives the log-odds of hitting for every total at once."""

    game: HitMe
    network: Network
    id: str

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rows = np.ascontiguousarray(observations, np.float32)
        if rows.ndim != 2 or rows.shape[1] != self.game.observation_size:
            raise HandzooError(f"{self.id} plays {self.game}, whose observations are not {rows.shape[1:]}.")
        lean = np.empty(len(rows))
        for start in range(0, len(rows), ROWS_AT_A_TIME):
            lean[start : start + ROWS_AT_A_TIME] = np.tanh(
                self._log_odds(rows[start : start + ROWS_AT_A_TIME]) / 2
            )
        return np.stack([1 - lean, 1 + lean], axis=1) / 2

    def _log_odds(self, observations: Observations) -> Probabilities:
        rules = self.game.rules
        seen = observations.view(layout(rules))[:, 0]
        cards = (
            np.rint(seen["seats"]["cards"] * rules.max_rank)
            .clip(-rules.max_rank, rules.max_rank)
            .astype(np.int8)
        )
        held, deals = seen["seats"]["held"] > 0, seen["seats"]["dealer"][:, 0] > 0
        cards[deals], held[deals] = cards[deals, ::-1], held[deals, ::-1]
        # Scoring asks about one position with each hidden card in turn, and one pass answers them all.
        is_new = np.ones(len(seen), np.bool_)
        is_new[1:] = (cards[1:] != cards[:-1]).any(axis=(1, 2)) | (held[1:] != held[:-1]).any(axis=1)
        position = np.cumsum(is_new) - 1
        nodes = replay(rules, cards[is_new], held[is_new])
        if (nodes["to_move"] == OVER).any() or not cards[:, :, 0].all():
            raise HandzooError(f"{self.id} was given an observation in which nobody is to move.")
        features = blank_features(rules, len(nodes))
        write_policy_features(rules, nodes, features.inputs, features.slots)
        slots = features.slots[position, seen["hidden"].argmax(axis=1)]
        return np.asarray(forward(self.network, features.inputs)[position, slots], np.float64)
