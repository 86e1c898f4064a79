"""The errors that a user can cause and put right."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class HandzooError(ValueError):
    """A mistake in what was asked for. The command line prints its message alone.

    Example:
        >>> try:
        ...     handzoo.game("chess")
        ... except handzoo.HandzooError as error:
        ...     str(error).startswith("Unknown game 'chess'.")
        True
    """


class MissingExtraError(HandzooError, ImportError):
    """An optional dependency is not installed."""


def unknown(kind: str, name: object, allowed: Iterable[str]) -> HandzooError:
    """The error for a name that is not among `allowed`, with the nearest one that is."""
    names = list(allowed)
    nearest = difflib.get_close_matches(str(name), names, n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return HandzooError(f"Unknown {kind} {name!r}.{guess} Allowed: {', '.join(names)}.")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in a clone of handzoo.'
        ) from None
