"""The policies that the solvers hand out. Each plays from any position, reachable or not."""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.files import Tensors
from handzoo.envs.base.agent import HasWeights, PolicyAgent
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.graph import moves_of, positions_of
from handzoo.solvers.chopsticks.guarantees import Guarantees, best_moves, guarantees
from handzoo.solvers.chopsticks.size import position_count

MAXIMIN_ID = "chopsticks_v0/maximin"
UNLISTED = 255


@dataclasses.dataclass(frozen=True, eq=False)
class Maximin(PolicyAgent):
    """Takes the shortest way to its guarantee, and stalls a loss. Equally good moves are equally likely."""

    is_trusted = True
    catalog_name = MAXIMIN_ID

    game: Chopsticks
    table: Guarantees = dataclasses.field(repr=False)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        moves = moves_of(self.game, positions_of(self.game, self.game.decode(observations)))
        is_best = np.zeros((len(observations), self.game.num_actions))
        is_best[moves.owners(), moves.action] = best_moves(self.game, self.table, moves)
        return np.asarray(is_best / is_best.sum(axis=1, keepdims=True).clip(min=1))


@dataclasses.dataclass(frozen=True, eq=False)
class StrategyTable(PolicyAgent, HasWeights):
    """Plays the action listed for the position, and as `Maximin` where that is UNLISTED.

    It is stored as `actions` alone, so the numbering of positions in `graph` is part of a stored format.
    """

    is_trusted = True
    kind = "chopsticks_strategy"

    game: Chopsticks
    actions: NDArray[np.uint8] = dataclasses.field(repr=False)
    table: Guarantees = dataclasses.field(repr=False)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        actions = self.actions[positions_of(self.game, self.game.decode(observations))]
        probabilities = (actions[:, None] == np.arange(self.game.num_actions)).astype(np.float64)
        unlisted = np.flatnonzero(actions == UNLISTED)
        if len(unlisted):
            maximin = Maximin(self.game, self.table)
            probabilities[unlisted] = maximin(
                np.asarray(observations)[unlisted], np.asarray(action_masks)[unlisted]
            )
        return np.asarray(probabilities)

    def tensors(self) -> Tensors:
        return {"actions": self.actions}

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: Chopsticks, /) -> Self:
        actions = tensors["actions"]
        if actions.shape != (position_count(game),) or actions.dtype != np.uint8:
            raise ValueError(f"its table does not hold one action for each position of {game}")
        return cls(game, actions, guarantees(game))
