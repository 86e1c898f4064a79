"""What every face says and does about an illegal move."""

import operator
import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.envs.errors import HandzooError
from handzoo.envs.flags import one_of
from handzoo.envs.game import Game, States
from handzoo.envs.seats import seat_name

ILLEGAL_POLICIES = ("forfeit", "raise")
NOT_AN_ACTION = -1


class ForfeitWarning(UserWarning):
    """An illegal move forfeited a game. Each env warns once."""

    def __str__(self) -> str:
        return f"{self.args[0]} The game is forfeited; this env will not warn again."


def action_number(action: object, num_actions: int) -> int:
    """The action as an int, or NOT_AN_ACTION if it has the wrong type or is out of range."""
    try:
        number = operator.index(action)  # type: ignore[arg-type]
    except TypeError:
        return NOT_AN_ACTION
    return number if 0 <= number < num_actions and not isinstance(action, bool) else NOT_AN_ACTION


def describe_illegal(game: Game, states: States, action: object) -> str:
    legal = np.flatnonzero(game.encode(states)[1][0]).tolist()
    return f"{seat_name(states['to_move'][0])} cannot play {action!r}: the legal actions are {legal}."


def action_numbers(actions: ArrayLike, count: int) -> NDArray[np.int64]:
    """One number for each of `count` games. Anything but a whole number becomes NOT_AN_ACTION."""
    given = np.asarray(actions)
    if given.shape != (count,):
        raise HandzooError(f"actions must have shape ({count},), not {given.shape}.")
    if given.dtype == np.int64 and given.flags.carray:
        return given
    if given.dtype.kind in "iu":
        return given.astype(np.int64)
    return np.full(count, NOT_AN_ACTION)


class Referee:
    """Raises at an illegal move, or else warns at the first one and lets it forfeit."""

    def __init__(self, game: Game, illegal: str, *, is_batched: bool = True) -> None:
        self._game, self._is_batched, self._has_warned = game, is_batched, False
        self._raises = one_of("illegal", illegal, ILLEGAL_POLICIES) == "raise"

    def object_to(self, action: object, states: States, index: int = 0) -> None:
        if self._has_warned:
            return
        place = f"In game {index}, " if self._is_batched else ""
        message = place + describe_illegal(self._game, states[index : index + 1], action)
        if self._raises:
            raise HandzooError(message)
        warnings.warn(ForfeitWarning(message), stacklevel=3)
        self._has_warned = True

    def checked_moves(
        self, states: States, actions: ArrayLike, active: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        """One move for each game, after objecting to the first illegal one in an active game."""
        moves = action_numbers(actions, len(states))
        offender = self._game.loops.first_illegal(self._game.rules, states, moves, active)
        if offender >= 0:
            self.object_to(np.asarray(actions).item(offender), states, offender)
        return moves
