"""What every adapter says and does about an illegal move."""

import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.flags import one_of
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.seats import seat_name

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


def one_for_each(actions: ArrayLike, count: int) -> NDArray[Any]:
    if (given := np.asarray(actions)).shape != (count,):
        raise HandzooError(f"actions must have shape ({count},), not {given.shape}.")
    return given


def action_numbers(given: NDArray[Any], num_actions: int) -> NDArray[np.int64]:
    """Anything but a whole number becomes NOT_AN_ACTION."""
    if given.dtype.kind in "iu":
        return given if given.dtype == np.int64 and given.flags.carray else given.astype(np.int64)
    return np.array([action_number(action, num_actions) for action in given.tolist()], np.int64)


class Referee:
    """Raises at an illegal move, or else warns at the first one and lets it forfeit."""

    def __init__(self, game: Game, illegal: str) -> None:
        self._game, self._has_warned = game, False
        self._raises = one_of("illegal", illegal, ILLEGAL_POLICIES) == "raise"

    def object_to(self, action: object, states: States, index: int = 0) -> None:
        if self._has_warned:
            return
        legal = np.flatnonzero(self._game.encode(states[index : index + 1])[1][0]).tolist()
        offender = f"In game {index}, " * (len(states) > 1) + seat_name(states["to_move"][index])
        message = f"{offender} cannot play {action!r}: the legal actions are {legal}."
        if self._raises:
            raise HandzooError(message)
        warnings.warn(ForfeitWarning(message), stacklevel=3)
        self._has_warned = True
