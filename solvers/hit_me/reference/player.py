"""A network over public positions, playing from the env's observations."""

import copy
import dataclasses
import functools
from typing import ClassVar, Self

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats, Network
from handzoo.core.sparse import SparseNetwork
from handzoo.envs.base.agent import HasWeights, PolicyAgent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.network.features import blank_features, width_of, writers
from handzoo.solvers.hit_me.network.hands import TOTALS
from handzoo.solvers.hit_me.network.value_net import require_layers
from handzoo.solvers.hit_me.public.positions import Positions, read_positions
from handzoo.solvers.hit_me.public.tree import Nodes
from handzoo.solvers.hit_me.reference.one_at_a_time import OneAtATime
from handzoo.solvers.hit_me.reference.ranges import (
    OUTPUTS,
    Slots,
    can_track,
    decisions_behind,
    tracked_log_odds,
)
from handzoo.solvers.hit_me.reference.shipped import Networks, Stored

ROWS_AT_A_TIME = 512  # So that their features stay in the cache.


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPlayer(PolicyAgent, HasWeights):
    """The stored policy network gives the log-odds of hitting for every total at once."""

    kind: ClassVar[str] = "hit_me_network"
    is_trusted = True

    game: HitMe
    stored: Stored | Networks  # A reference's networks come with their certificate.
    id: str = "hit_me_network"

    @property
    def name(self) -> str:
        return self.id

    @property
    def tracks_ranges(self) -> bool:
        return self.stored.endgame_weights is not None

    @property
    def certified_exploitability(self) -> float | None:
        """The certificate's upper bound, if it has one for this very game."""
        if isinstance(self.stored, Stored) and self.stored.game == self.game:
            return self.stored.certificate.get("upper")
        return None

    def for_game(self, game: Game) -> Self:
        """A network for two players plays any number of rounds."""
        is_same_round = game.flags | {"rounds": self.game.rounds} == self.game.flags
        if game == self.game or not (is_same_round and game.players == 2):
            return self
        player = copy.copy(self)
        vars(player)["game"] = game
        return player

    def tensors(self) -> Tensors:
        """The policy network, the value network of a best response to it, and any endgame weights."""
        tensors = self.stored.policy.tensors("policy.") | self.stored.exploiter.tensors("model.")
        if self.stored.endgame_weights is not None:
            tensors["endgame_weights"] = self.stored.endgame_weights
        return tensors

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: HitMe, /) -> Self:
        """The player that `tensors` wrote. Raises ValueError if the arrays do not fit the game."""
        rules = cls._rules_of_network(game)
        policy = Network.from_tensors(tensors, "policy.")
        exploiter = Network.from_tensors(tensors, "model.")
        endgame_weights = tensors.get("endgame_weights")
        if endgame_weights is not None:
            if not can_track(rules) or endgame_weights.shape != (2,):
                raise ValueError(f"its endgame weights do not fit {game}")
            endgame_weights = endgame_weights.astype(np.float32)
        require_layers(policy, inputs=width_of(rules), outputs=TOTALS if endgame_weights is None else OUTPUTS)
        require_layers(exploiter, outputs=2 * TOTALS)
        return cls(game, Networks(policy, exploiter, endgame_weights))

    @staticmethod
    def _rules_of_network(game: HitMe) -> Rules:
        return game.rules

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
