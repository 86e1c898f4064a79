"""Declaring a game's flags, and checking the values given for them."""

import dataclasses
import math
from typing import Any

import numpy as np

from handzoo.core.errors import HandzooError


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`, or an error that names it."""
    top = math.inf if high is None else high
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and low <= value <= top:
        return int(value)
    allowed = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise HandzooError(f"{name} must be a whole number {allowed}, not {value!r}.")


def true_or_false(name: str, value: object) -> bool:
    """`value` as a bool, or an error that names it."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise HandzooError(f"{name} must be true or false, not {value!r}.")


def one_of(name: str, value: object, choices: tuple[Any, ...]) -> Any:
    """The choice that `value` equals, or an error that names it."""
    if isinstance(value, str | None) and value in choices:
        return choices[choices.index(value)]
    raise HandzooError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


@dataclasses.dataclass(frozen=True)
class Flag:
    """A switch, unless it has `limits` or `choices`. A default of None is worked out from other flags."""

    default: bool | int | str | None
    help: str
    limits: tuple[int, int] | None = None
    choices: tuple[str, ...] = ()

    def checked(self, name: str, value: object) -> Any:
        """`value` as a plain Python value, if this flag allows it."""
        if value is None and self.default is None:
            return None
        if self.limits:
            return whole_number(name, value, *self.limits)
        return one_of(name, value, self.choices) if self.choices else true_or_false(name, value)

    def describe(self) -> str:
        """The help, with the values that are allowed."""
        if self.limits:
            low, high = self.limits
            return f"{self.help} From {low:,} to {high:,}."
        if self.choices:
            return f"{self.help} One of {', '.join(map(repr, self.choices))}."
        return self.help


def flag(default: bool | int | str | None, help: str, **allowed: Any) -> Any:
    """A dataclass field of a `Game`."""
    return dataclasses.field(default=default, metadata={"flag": Flag(default, help, **allowed)})
