"""A network over nodes of the public tree, playing from the env's observations."""

import copy
import dataclasses
import functools
from typing import ClassVar, Self

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors
from handzoo.core.sparse import SparseNetwork
from handzoo.envs.base.agent import HasWeights, PolicyAgent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.arrays import Doubles
from handzoo.solvers.hit_me.network.features import blank_features, width_of, write_policy_features
from handzoo.solvers.hit_me.network.hands import TOTALS
from handzoo.solvers.hit_me.network.value_net import require_layers
from handzoo.solvers.hit_me.public.positions import Located, locate
from handzoo.solvers.hit_me.public.tree import Nodes
from handzoo.solvers.hit_me.reference.one_at_a_time import OneAtATime
from handzoo.solvers.hit_me.reference.ranges import (
    OUTPUTS,
    Answers,
    can_track,
    tracked_histories,
    tracked_log_odds,
)
from handzoo.solvers.hit_me.reference.shipped import Networks, Stored

ROWS_AT_A_TIME = 512  # So that their features stay in the cache.


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkPlayer(PolicyAgent, HasWeights):
    """Plays a policy network, which gives the log-odds of hitting for every total at once."""

    kind: ClassVar[str] = "hit_me_network"
    is_trusted = True

    game: HitMe
    stored: Stored | Networks = dataclasses.field(repr=False)  # A reference's come with a certificate.
    id: str = "hit_me_network"

    @property
    def name(self) -> str:
        return self.id

    @property
    def tracks_ranges(self) -> bool:
        """Whether it plays as `ranges` describes, and not by the network alone."""
        return self.stored.endgame_weights is not None

    @property
    def certified_exploitability(self) -> float | None:
        """The certificate's upper bound, if it has one for this very game."""
        if isinstance(self.stored, Stored) and self.stored.game == self.game:
            return self.stored.certificate.get("upper")
        return None

    def tensors(self) -> Tensors:
        """The policy network, the value network of a best response to it, and any endgame weights."""
        return Networks(self.stored.policy, self.stored.exploiter, self.stored.endgame_weights).tensors()

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: HitMe, /) -> Self:
        """The player that `tensors` wrote. Raises ValueError if the arrays do not fit the game."""
        rules = cls._rules_of_network(game)
        networks = Networks.from_tensors(tensors)
        outputs = TOTALS
        if networks.endgame_weights is not None:
            if not can_track(rules) or networks.endgame_weights.shape != (2,):
                raise ValueError(f"its endgame weights do not fit {game}")
            outputs = OUTPUTS
        require_layers(networks.policy, inputs=width_of(rules), outputs=outputs)
        require_layers(networks.exploiter, outputs=2 * TOTALS)
        return cls(game, networks)

    @staticmethod
    def _rules_of_network(game: HitMe) -> Rules:
        """Those of the table that the network reads."""
        return game.rules

    def for_game(self, game: Game) -> Self:
        """A network for two players plays any number of rounds."""
        is_same_round = game.flags | {"rounds": self.game.rounds} == self.game.flags
        if game == self.game or not (is_same_round and game.players == 2):
            return self
        player = copy.copy(self)  # A copy keeps its catalog name.
        vars(player)["game"] = game
        return player

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rows = np.require(observations, np.float32, ["C", "W"])
        if rows.ndim != 2 or rows.shape[1] != self.game.observation_size:
            raise HandzooError(f"{self.id} plays {self.game}, whose observations are not {rows.shape[1:]}.")
        log_odds = np.empty(len(rows))
        for start in range(0, len(rows), ROWS_AT_A_TIME):
            part = slice(start, start + ROWS_AT_A_TIME)
            log_odds[part] = self._log_odds(rows[part])
        # The logistic function, in a form that cannot overflow.
        return 0.5 + np.tanh(log_odds / 2)[:, None] * (-0.5, 0.5)

    def one_at_a_time(self) -> OneAtATime | None:
        return OneAtATime(self.game.rules, self.stored.policy, self.stored.endgame_weights)

    @functools.cached_property
    def _network(self) -> SparseNetwork:
        return SparseNetwork(self.stored.policy)

    def _locate(self, observations: Observations) -> Located:
        return locate(self.game, observations)

    def _log_odds(self, observations: Observations) -> Doubles:
        rules = self._rules_of_network(self.game)
        located = self._locate(observations)
        if self.stored.endgame_weights is None:
            answers = self._ask(rules, located.nodes)
            slots = answers.slots[located.node_of, located.hidden_kinds]
            return np.asarray(answers.outputs[located.node_of, slots], np.float64)
        tracked = tracked_histories(rules, located.nodes)
        answers = self._ask(rules, tracked.nodes)
        return tracked_log_odds(rules, self.stored.endgame_weights, located, tracked, answers)

    def _ask(self, rules: Rules, nodes: Nodes) -> Answers:
        features = blank_features(rules, len(nodes))
        write_policy_features(rules, nodes, features.inputs, features.slots)
        return Answers(self._network(features.inputs), features.slots)
