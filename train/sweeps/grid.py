"""A grid of settings: every combination of some values for each of some keys."""

import itertools
import math
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from handzoo.core.errors import HandzooError
from handzoo.train.config import Config

MAX_COMBINATIONS = 1000
FORM = "KEY=VALUE,VALUE,..., such as ppo.epochs=2,4"

Combination = Mapping[str, str]  # Each key's value, as it was written.


class Variant(NamedTuple):
    """A config, and the combination that was set in it."""

    config: Config
    combination: Combination


def combinations(lines: Iterable[str]) -> list[Combination]:
    """The Cartesian product of some settings' values.

    Args:
        lines: One for each key, with commas between its values. A value is written as for `--set`.

    Returns:
        Every combination, with the last key changing fastest. No lines give one, which is empty.

    Example:
        >>> from handzoo.train.sweeps.grid import combinations
        >>> combinations(["opponent=self,pool", "ppo.hidden=[64],[64,64]"])[1]
        {'opponent': 'self', 'ppo.hidden': '[64,64]'}
    """
    axes: dict[str, list[str]] = {}
    for line in lines:
        key, _, text = (part.strip() for part in line.partition("="))
        values = _split(text)
        if not (key and all(values)):
            raise HandzooError(f"A grid is written {FORM}, not {line!r}.")
        if len(values) == 1 and text.startswith("["):
            raise HandzooError(f"{line!r} gives {key} one value, which is a list. A grid is written {FORM}.")
        if key in axes:
            raise HandzooError(f"The grid has {key} twice. Give all of its values at once, as {FORM}.")
        axes[key] = values
    size = math.prod(map(len, axes.values()))
    if size > MAX_COMBINATIONS:
        raise HandzooError(f"A grid may have at most {MAX_COMBINATIONS:,} combinations, not {size:,}.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def as_lines(combination: Combination) -> list[str]:
    """In the form of `--set`, which `configs.load` takes."""
    return [f"{key}={text}" for key, text in combination.items()]


def as_values(combination: Combination) -> dict[str, Any]:
    """As a config holds them."""
    return {key: _parsed(text) if _is_toml(text) else text for key, text in combination.items()}


def _split(text: str) -> list[str]:
    """At the commas that are outside lists, tables and quotes."""
    values: list[str] = []
    is_open = False
    for piece in text.split(","):
        value = f"{values.pop()},{piece}" if is_open else piece.lstrip()
        values.append(value)
        is_open = value.startswith(("[", "{", '"', "'")) and not _is_toml(value)
    if is_open:
        raise HandzooError(f"The grid's value {values[-1]!r} is not closed, or is not valid TOML.")
    return [value.rstrip() for value in values]


def _is_toml(text: str) -> bool:
    try:
        _parsed(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _parsed(text: str) -> Any:
    return tomllib.loads(f"value = {text}")["value"]
