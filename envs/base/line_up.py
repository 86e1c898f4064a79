"""Agents at play: who sits where in many games, and what each has drawn and remembers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Actor, Agent, BySeat, as_mixture, as_policy, parts_of, seat_agents
from handzoo.envs.base.policy import Masks, Observations, ask, pick_actions

Dice = NDArray[np.float64]  # Uniform from 0 to 1.


class LineUp:
    """One agent in each seat of `count` games. Draws and memories last until `begin` is called again."""

    def __init__(self, agents: Sequence[Agent], count: int) -> None:
        seated = [seat_agents(agent, len(agents))[seat] for seat, agent in enumerate(agents)]
        self._mixtures, self._parts = list(map(as_mixture, seated)), parts_of(BySeat(tuple(seated)))
        self._sizes, ids = [len(each.parts) for each in self._mixtures], list(map(id, self._parts))
        self._part_of = np.zeros((len(agents), max(self._sizes)), np.intp)  # By seat and draw.
        for row, mixture in zip(self._part_of, self._mixtures, strict=True):
            row[: len(mixture.parts)] = [ids.index(id(part)) for part in mixture.parts]
        self.drawn = np.zeros((count, len(agents)), np.int64)
        self._blank = {
            index: part.initial_state
            for index, part in enumerate(self._parts)
            if isinstance(part, Actor) and part.initial_state is not None
        }
        self._memories = {
            index: np.full((*self.drawn.shape, *blank.shape), blank) for index, blank in self._blank.items()
        }
        self.has_state = bool(self._memories) or max(self._sizes) > 1

    def snapshot(self) -> dict[str, NDArray[Any]]:
        memories = {f"memory_{index}": memory.copy() for index, memory in self._memories.items()}
        return {"drawn": self.drawn.copy()} | memories

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> None:
        drawn, own = snapshot["drawn"], self.snapshot()
        fits = all(name in snapshot and snapshot[name].shape == own[name].shape for name in own)
        if not fits or ((drawn < 0) | (drawn >= self._sizes)).any():
            raise HandzooError("This snapshot was made with another opponent, or for other games.")
        self.drawn[:] = drawn
        self._memories = {index: snapshot[f"memory_{index}"].copy() for index in self._memories}

    def begin(self, games: NDArray[np.intp], roll: Callable[[tuple[int, int]], Dice]) -> None:
        """Start new episodes in the games with these indices. `roll` gives dice of a shape."""
        for index, memory in self._memories.items():
            memory[games] = self._blank[index]
        if max(self._sizes) > 1:
            for seat, dice in enumerate(roll((len(games), len(self._sizes))).T):
                edges = np.cumsum(self._mixtures[seat].weights)[:-1]
                self.drawn[games, seat] = np.searchsorted(edges, dice, "right")

    def act(
        self, observations: Observations, masks: Masks, games: ArrayLike, seats: ArrayLike, dice: Dice
    ) -> NDArray[np.int64]:
        """Actions for these rows, which belong to `seats` of the games with the indices `games`."""
        return pick_actions(self.probabilities(observations, masks, games, seats), dice)

    def probabilities(
        self, observations: Observations, masks: Masks, games: ArrayLike, seats: ArrayLike
    ) -> NDArray[np.float64]:
        """An actor makes its move here, and gives it the probability 1."""
        if len(self._parts) == 1 and len(masks) and not isinstance(self._parts[0], Actor):
            return ask(as_policy(self._parts[0]), observations, masks)
        games, seats, answers = np.asarray(games), np.asarray(seats), np.zeros(masks.shape)
        playing = self._part_of[seats, self.drawn[games, seats]]
        for index, part in enumerate(self._parts):
            if len(rows := np.flatnonzero(playing == index)):
                seen = observations.take(rows, axis=0), masks.take(rows, axis=0)
                if isinstance(part, Actor):
                    answers[
                        rows, _act(part, *seen, self._memories.get(index), (games[rows], seats[rows]))
                    ] = 1
                else:
                    answers[rows] = ask(as_policy(part), *seen)
        return answers


def _act(actor: Actor, observations: Observations, masks: Masks, memory: Any, places: Any) -> NDArray[Any]:
    """The actor's actions, checked. Its new states are left at `places` of `memory`."""
    answer = actor.act(observations, masks.copy(), None if memory is None else memory[places])
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise HandzooError(f"An actor must return (actions, states), not a {type(answer).__name__}.")
    actions, states = np.asarray(answer[0]), answer[1]
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise HandzooError(
            f"The actor must return {len(masks)} whole numbers as its actions, not {actions.dtype} "
            f"of shape {actions.shape}."
        )
    is_legal = (masks * (np.arange(masks.shape[1]) == actions[:, None])).any(axis=1)
    if not is_legal.all():
        raise HandzooError(f"The actor chose the illegal action {actions[is_legal.argmin()]}.")
    if memory is None:
        if states is not None:
            raise HandzooError("The actor returned states, so give from_actor an initial_state.")
        return actions
    states, shape = np.asarray(states), (len(masks), *memory.shape[2:])
    if states.shape != shape or not np.can_cast(states.dtype, memory.dtype, "same_kind"):
        raise HandzooError(
            f"The actor's states must be like its initial_state, {memory.dtype} of shape {shape}, "
            f"not {states.dtype} of shape {states.shape}."
        )
    memory[places] = states
    return actions
