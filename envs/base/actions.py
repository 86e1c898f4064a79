"""From whatever was given as actions to numbers that compiled code can take."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError

NOT_AN_ACTION = -1


def action_number(action: object, num_actions: int) -> int:
    """The action as an int, or NOT_AN_ACTION if it has the wrong type or is out of range."""
    if type(action) is int and 0 <= action < num_actions:
        return action
    try:
        number = operator.index(action)  # type: ignore[arg-type]
    except TypeError:
        return NOT_AN_ACTION
    return number if 0 <= number < num_actions and not isinstance(action, bool) else NOT_AN_ACTION


def as_array(values: ArrayLike) -> NDArray[Any]:
    """Ragged values become an empty array of objects, for the caller to refuse."""
    try:
        return np.asarray(values)
    except ValueError:
        return np.empty(0, object)


def one_for_each(actions: ArrayLike, count: int) -> NDArray[Any]:
    """The actions as an array of shape (count,), each still as it was given."""
    given = as_array(actions)
    if given.dtype.kind not in "iu" and isinstance(actions, list | tuple):
        given = np.fromiter(actions, object)  # Or numpy would turn the sound actions into the bad one's type.
    if given.shape != (count,):
        raise HandzooError(f"actions must have shape ({count},), not {given.shape}.")
    return given


def action_numbers(given: NDArray[Any], num_actions: int) -> NDArray[np.int64]:
    """A contiguous array of int64, in which anything but a whole number has become NOT_AN_ACTION."""
    if given.dtype.kind in "iu":
        return given if given.dtype == np.int64 and given.flags.carray else given.astype(np.int64)
    return np.array([action_number(action, num_actions) for action in given.tolist()], np.int64)
