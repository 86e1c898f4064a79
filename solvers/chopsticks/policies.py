"""The policies that the solvers hand out. Each plays from any position, reachable or not."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.graph import moves_of, positions_of
from handzoo.solvers.chopsticks.guarantees import Guarantees, best_moves

UNLISTED = 255


@dataclasses.dataclass(frozen=True, eq=False)
class Maximin(PolicyAgent):
    """Takes the shortest way to its guarantee, and stalls a loss. Equally good moves are equally likely."""

    is_trusted = True

    game: Chopsticks
    table: Guarantees = dataclasses.field(repr=False)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        moves = moves_of(self.game, positions_of(self.game, self.game.decode(observations)))
        is_best = np.zeros((len(observations), self.game.num_actions))
        is_best[moves.owners(), moves.action] = best_moves(self.game, self.table, moves)
        return np.asarray(is_best / is_best.sum(axis=1, keepdims=True).clip(min=1))


@dataclasses.dataclass(frozen=True, eq=False)
class StrategyTable(PolicyAgent):
    """Plays the action listed for the position, and as `Maximin` where that is UNLISTED."""

    is_trusted = True

    game: Chopsticks
    actions: NDArray[np.uint8] = dataclasses.field(repr=False)
    table: Guarantees = dataclasses.field(repr=False)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        actions = self.actions[positions_of(self.game, self.game.decode(observations))]
        chances = (actions[:, None] == np.arange(self.game.num_actions)).astype(np.float64)
        if len(rest := np.flatnonzero(actions == UNLISTED)):
            seen = np.asarray(observations)[rest], np.asarray(action_masks)[rest]
            chances[rest] = Maximin(self.game, self.table)(*seen)
        return np.asarray(chances)
