"""A network over public positions, playing from the env's observations."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.sparse import forward
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import layout, score_scale
from handzoo.envs.hit_me.rules import ROUND, WINNER_DEALS
from handzoo.solvers.hit_me.bounded.features import blank_features, write_policy_features
from handzoo.solvers.hit_me.bounded.shipped import Stored
from handzoo.solvers.hit_me.bounded.standings import first_standing
from handzoo.solvers.hit_me.bounded.tree import OVER, Nodes, replay

ROWS_AT_A_TIME = 16_384


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPlayer:
    """The stored policy network gives the log-odds of hitting for every total at once."""

    game: HitMe
    stored: Stored
    id: str

    @property
    def __name__(self) -> str:
        return self.id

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
        nodes, position, hidden = read_positions(self.game, observations)
        features = blank_features(rules, len(nodes))
        write_policy_features(rules, nodes, features.inputs, features.slots)
        slots = features.slots[position, hidden]
        return np.asarray(forward(self.stored.policy, features.inputs)[position, slots], np.float64)


def read_positions(
    game: HitMe, observations: Observations
) -> tuple[Nodes, NDArray[np.int64], NDArray[np.int64]]:
    """The public positions, which of them each observation is at, and the kind of its hidden card."""
    rules = game.rules
    seen = observations.view(layout(rules))[:, 0]
    cards = (
        np.rint(seen["seats"]["cards"] * rules.max_rank).clip(-rules.max_rank, rules.max_rank).astype(np.int8)
    )
    held, deals = seen["seats"]["held"] > 0, seen["seats"]["dealer"][:, 0] > 0
    standings = first_standing(rules).repeat(len(seen), axis=0)
    if rules.mode != ROUND:
        figures = (
            seen["deal_order"] * 2 if rules.mode == WINNER_DEALS else seen["scores"] * score_scale(rules)
        )
        standings[:, 0] = np.rint(seen["rounds_left"] * rules.rounds).clip(0, rules.rounds)
        standings[:, 1:] = np.rint(np.where(deals[:, None], figures[:, ::-1], figures))
    cards[deals], held[deals] = cards[deals, ::-1], held[deals, ::-1]
    # Scoring asks about one position with each hidden card in turn, and one pass answers them all.
    is_new = np.ones(len(seen), np.bool_)
    is_new[1:] = (cards[1:] != cards[:-1]).any(axis=(1, 2)) | (held[1:] != held[:-1]).any(axis=1)
    if rules.mode != ROUND:
        is_new[1:] |= (standings[1:] != standings[:-1]).any(axis=1)
    nodes = replay(rules, cards[is_new], held[is_new], standings[is_new])
    if (nodes["to_move"] == OVER).any() or (nodes["rounds_left"] < 1).any() or not cards[:, :, 0].all():
        raise HandzooError(f"Nobody is to move in this observation of {game}.")
    return nodes, np.cumsum(is_new) - 1, seen["hidden"].argmax(axis=1)
