"""A network over public positions, playing from the env's observations."""

import dataclasses
import functools

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.mlp import Floats
from handzoo.core.sparse import SparseNetwork
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.network.features import blank_features, writers
from handzoo.solvers.hit_me.public.positions import Positions, read_positions
from handzoo.solvers.hit_me.public.tree import Nodes
from handzoo.solvers.hit_me.reference.one_at_a_time import OneAtATime
from handzoo.solvers.hit_me.reference.ranges import Slots, decisions_behind, tracked_log_odds
from handzoo.solvers.hit_me.reference.shipped import Stored

ROWS_AT_A_TIME = 512  # So that their features stay in the cache.


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPlayer(PolicyAgent):
    """The stored policy network gives the log-odds of hitting for every total at once."""

    is_trusted = True

    game: HitMe
    stored: Stored
    id: str

    @property
    def name(self) -> str:
        return self.id

    @property
    def tracks_ranges(self) -> bool:
        return self.stored.endgame_weights is not None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rows = np.require(observations, np.float32, ["C", "W"])
        if rows.ndim != 2 or rows.shape[1] != self.game.observation_size:
            raise HandzooError(f"{self.id} plays {self.game}, whose observations are not {rows.shape[1:]}.")
        lean = np.empty(len(rows))
        for start in range(0, len(rows), ROWS_AT_A_TIME):
            lean[start : start + ROWS_AT_A_TIME] = np.tanh(
                self._log_odds(rows[start : start + ROWS_AT_A_TIME]) / 2
            )
        return 0.5 + lean[:, None] * (-0.5, 0.5)

    def one_at_a_time(self) -> OneAtATime:
        return OneAtATime(self.game.rules, self.stored.policy, self.stored.endgame_weights)

    @functools.cached_property
    def _network(self) -> SparseNetwork:
        return SparseNetwork(self.stored.policy)

    def _read(self, observations: Observations) -> tuple[Rules, Positions]:
        return self.game.rules, read_positions(self.game, observations)

    def _log_odds(self, observations: Observations) -> Probabilities:
        rules, (nodes, position, hidden) = self._read(observations)
        if (weights := self.stored.endgame_weights) is None:
            outputs, slots = self._ask(rules, nodes)
            return np.asarray(outputs[position, slots[position, hidden]], np.float64)
        decisions, ends = decisions_behind(rules, nodes)
        return tracked_log_odds(
            rules, weights, decisions, ends, *self._ask(rules, decisions), position, hidden
        )

    def _ask(self, rules: Rules, nodes: Nodes) -> tuple[Floats, Slots]:
        features = blank_features(rules, len(nodes))
        writers(rules).policy(rules, nodes, features.inputs, features.slots)
        return self._network(features.inputs), features.slots
