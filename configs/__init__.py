"""The shipped experiments, one TOML file each, and the reading of any config."""

import functools
import os
import tomllib
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from handzoo.configs.suite import TASKS
from handzoo.core.errors import HandzooError, unknown
from handzoo.train.config import Config
from handzoo.train.settings import LEARNERS

__all__ = ["Config", "load", "names"]

SHIPPED = Path(__file__).parent

Values = dict[str, Any]


def names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load(config: str | os.PathLike[str], learner: str | None = None, overrides: Iterable[str] = ()) -> Config:
    """A shipped config or a file, checked. `overrides` are lines such as `ppo.epochs=2`."""
    path = _find(config, Path())
    try:
        files = _read(path, ())
        layers = [
            *files.values(),
            *map(_override, overrides),
            {} if learner is None else {"learner": learner},
        ]
        checked = Config.check(functools.reduce(_merged, layers))
    except HandzooError as error:
        raise HandzooError(f"{os.fspath(config)}: {error}") from None
    _warn_of_an_early_stop(checked, layers)
    return _with_suite_reference(checked, list(files))


def _warn_of_an_early_stop(config: Config, layers: list[Values]) -> None:
    """Whoever sets a budget expects it to be used, and may not know what the config inherits."""
    stop_at = config.learner_settings().get("stop_at")
    if config.learner not in LEARNERS or stop_at is None or stop_at >= config.budget:
        return
    for layer in reversed(layers):
        if "stop_at" in layer.get(config.learner, ()):
            return
        if "budget" in layer:
            warnings.warn(
                f"{config.name} inherits {config.learner}.stop_at = {stop_at:,}, so it stops short of its "
                f"budget of {config.budget:,}. Set {config.learner}.stop_at too, to use more.",
                stacklevel=3,
            )
            return


def _with_suite_reference(config: Config, files: list[Path]) -> Config:
    """The reference of the nearest shipped config's task, unless the game is no longer that task's."""
    shipped = [path.stem for path in files if path.resolve().parent == SHIPPED.resolve()]
    task = TASKS.get(shipped[-1]) if shipped else None
    if task and config.reference is None and task.game == config.make_game():
        return config.model_copy(update={"reference": task.reference})
    return config


def _find(config: str | os.PathLike[str], beside: Path) -> Path:
    """A name wins over a file: write `./chopsticks` for that."""
    if isinstance(config, str) and config in names():
        return SHIPPED / f"{config}.toml"
    path = beside / config
    if path.is_file():
        return path
    if isinstance(config, str) and config.replace("-", "_").isidentifier():
        raise HandzooError(f"{unknown('config', config, names())} Or give the path of a TOML file.")
    raise HandzooError(f"There is no config file at {path}.")


def _read(path: Path, children: tuple[Path, ...]) -> dict[Path, Values]:
    """The file's values, after those of each file that it extends."""
    if path.resolve() in children:
        raise HandzooError(f"extends goes round in a circle, back to {path}.")
    which = path if children else "the file"
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise HandzooError(f"{which} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise HandzooError(f"{which} is not valid TOML: {error}.") from None
    parent = values.pop("extends", None)
    if not isinstance(parent, str | None):
        raise HandzooError(f"extends must be a shipped config's name or a path, not {parent!r}.")
    inherited = {} if parent is None else _read(_find(parent, path.parent), (*children, path.resolve()))
    return inherited | {path: {"name": path.stem} | values}


def _override(line: str) -> Values:
    key, equals, text = (part.strip() for part in line.partition("="))
    if not key or not equals:
        raise HandzooError(f"A setting is written KEY=VALUE, such as ppo.epochs=2, not {line!r}.")
    try:
        value: Any = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # A shell takes the quotes off text.
    *tables, last = key.split(".")
    values = {last: value}
    for table in reversed(tables):
        values = {table: values}
    return values


def _merged(base: Values, changes: Values) -> Values:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
