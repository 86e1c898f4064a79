"""Every game's flags as options of a command."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from handzoo.envs.base.catalog import game_classes, game_names
from handzoo.envs.base.flags import Flag

GAME_NAMES = " or ".join(game_names())


def with_game_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the flags in place of the command's `**flags`, which then gets those that were given."""
    declared: dict[str, dict[str, Flag]] = {}  # By the flag's name, and then by the game's.
    for game_class in game_classes():
        for name, flag in game_class.declared_flags().items():
            declared.setdefault(name, {})[game_class.name] = flag

    @functools.wraps(command)
    def wrapped(**given: Any) -> None:
        left_out = {name for name in declared if given.get(name) is None}
        command(**{name: value for name, value in given.items() if name not in left_out})

    *own, _flags = inspect.signature(command).parameters.values()
    parameters = [*own, *(_option(name, by_game) for name, by_game in declared.items())]
    # Typer reads a command's options from these two.
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped


def _option(name: str, by_game: dict[str, Flag]) -> inspect.Parameter:
    flag = next(iter(by_game.values()))
    if len(by_game) == 1:
        allowed = _allowed(flag)
    else:
        allowed = "; ".join(f"{game}: {_allowed(each)}" for game, each in by_game.items())
    option = typer.Option(
        help=f"{flag.help} ({allowed})",
        rich_help_panel=f"Flags of {' and '.join(by_game)}",
        show_default=False,
    )
    annotation = Annotated[_type_of(flag) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _type_of(flag: Flag) -> type:
    if flag.limits:
        return int
    return str if flag.choices else bool


def _allowed(flag: Flag) -> str:
    if not (flag.limits or flag.choices):
        return "on by default" if flag.default else "off by default"
    values = "{:,} to {:,}".format(*flag.limits) if flag.limits else ", ".join(flag.choices)
    return values if flag.default is None else f"{values}; default {flag.default}"
