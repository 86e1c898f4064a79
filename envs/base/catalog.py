"""The games, by id. Shared code asks a game's entry for its parts, and so never names a game."""

import dataclasses
import functools
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from handzoo.core.errors import unknown

if TYPE_CHECKING:
    from handzoo.envs.base.game import Game


@dataclasses.dataclass(frozen=True, kw_only=True)
class Entry:
    """Each part is a `module:name`, imported at its first use. docs/adding-a-game.md describes them."""

    id: str
    game: str
    batch: str = "handzoo.envs.engine.batch:BatchEnv"
    set_up: str = "handzoo.envs.base.set_up:SetUp"
    drawing: str | None = None
    text: str | None = None
    jax: str | None = None
    openspiel: str | None = None
    agents: Mapping[str, str] = dataclasses.field(default_factory=dict)
    stored: Mapping[str, str] = dataclasses.field(default_factory=dict)  # `HasWeights` classes, by kind.
    best_heuristic: str | None = None
    solvers: tuple[str, ...] = ()
    built: str | None = None
    scorers: tuple[str, ...] = ()
    estimator: str | None = None
    hidden_information: str | None = None
    advisor: str = "handzoo.cli.advisors.base:Advisor"
    count_observations: str | None = None
    position: str | None = None
    chart: str | None = None

    @property
    def title(self) -> str:
        """The id in other libraries' registries, such as `handzoo/HitMe-v0`."""
        name, _, version = self.id.rpartition("_")
        return f"handzoo/{name.title().replace('_', '')}-{version}"


CATALOG: dict[str, Entry] = {}

part = functools.cache(pkgutil.resolve_name)


def game_classes() -> "list[type[Game]]":
    return [part(entry.game) for entry in CATALOG.values()]


def game_names(having: str = "game") -> list[str]:
    """The names of the games whose entry has this part."""
    return list(
        dict.fromkeys(id.rpartition("_v")[0] for id, entry in CATALOG.items() if getattr(entry, having))
    )


def make_game(game: "str | Game", /, **flags: Any) -> "Game":
    """The `Game` with this name or id and these flags. A bare name means version 0."""
    if isinstance(game, part("handzoo.envs.base.game:Game")):
        kind, given = type(game), game
    elif entry := CATALOG.get(str(game)) or CATALOG.get(f"{game}_v0"):
        kind, given = part(entry.game), None
    else:
        raise unknown("game", game, game_names())
    return kind.resolve(given, flags)  # type: ignore[no-any-return]
