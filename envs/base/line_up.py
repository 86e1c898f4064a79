"""Agents at play: who sits where in many games, and what each has drawn for the episode."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.policy import Masks, Observations, Policy, as_mixture, ask, pick_actions

Dice = NDArray[np.float64]  # Uniform from 0 to 1.


class LineUp:
    """An agent for each seat of `count` games. A mixture keeps its draw until `begin` is called again."""

    def __init__(self, agents: Sequence[Policy], count: int) -> None:
        self._mixtures = [as_mixture(agent) for agent in agents]
        distinct = {id(part): part for mixture in self._mixtures for part in mixture.policies}
        self._parts, self._sizes = list(distinct.values()), [len(each.policies) for each in self._mixtures]
        self._part_of = np.zeros((len(agents), max(self._sizes)), np.intp)  # By seat and draw.
        for row, mixture in zip(self._part_of, self._mixtures, strict=True):
            row[: len(mixture.policies)] = [list(distinct).index(id(part)) for part in mixture.policies]
        self.drawn = np.zeros((count, len(agents)), np.int64)

    def restore(self, drawn: NDArray[np.int64]) -> None:
        if drawn.shape != self.drawn.shape or ((drawn < 0) | (drawn >= self._sizes)).any():
            raise HandzooError("These draws were made from another mixture, or for other games.")
        self.drawn[:] = drawn

    def begin(self, games: NDArray[np.intp], roll: Callable[[tuple[int, int]], Dice]) -> None:
        """Start new episodes in the games with these indices. `roll` gives dice of a shape."""
        if max(self._sizes) > 1:
            for seat, dice in enumerate(roll((len(games), len(self._sizes))).T):
                edges = np.cumsum(self._mixtures[seat].weights)[:-1]
                self.drawn[games, seat] = np.searchsorted(edges, dice, "right")

    def act(
        self, observations: Observations, masks: Masks, games: ArrayLike, seats: ArrayLike, dice: Dice
    ) -> NDArray[np.int64]:
        """Actions for these rows, which belong to `seats` of the games with the indices `games`."""
        if len(self._parts) == 1 and len(masks):
            return pick_actions(ask(self._parts[0], observations, masks), dice)
        seats, actions = np.asarray(seats), np.zeros(len(masks), np.int64)
        playing = self._part_of[seats, self.drawn[np.asarray(games), seats]]
        for index, part in enumerate(self._parts):
            if len(rows := np.flatnonzero(playing == index)):
                seen = observations.take(rows, axis=0), masks.take(rows, axis=0)
                actions[rows] = pick_actions(ask(part, *seen), dice[rows])
        return actions
