"""One experiment: a game, a budget, a learner and its settings."""

import json
from typing import Any, Self

import pydantic
from pydantic import Field

from handzoo.agents.importing import names_code
from handzoo.agents.stored.run_format import algorithm_of
from handzoo.core.errors import HandzooError, unknown
from handzoo.envs.base.catalog import game_classes, make_game
from handzoo.envs.base.game import Game
from handzoo.train.settings import (
    LEARNERS,
    MMDSection,
    NFSPSection,
    PPOSection,
    PSROSection,
    RNaDSection,
    Shared,
    TabularSection,
)

__all__ = ["Config"]


class Config(Shared):
    name: str
    game: str
    flags: dict[str, Any] = Field(default_factory=dict)
    learner: str = "ppo"
    greedy: bool | None = None
    reference: str | None = None
    keep_agents: bool = False
    ppo: PPOSection = PPOSection()
    mmd: MMDSection = MMDSection()
    nfsp: NFSPSection = NFSPSection()
    psro: PSROSection = PSROSection()
    rnad: RNaDSection = RNaDSection()
    tabular: TabularSection = TabularSection()
    settings: dict[str, Any] = Field(default_factory=dict)  # For a module:callable.

    def make_game(self) -> Game:
        return make_game(self.game, **self.flags)

    def learner_settings(self) -> dict[str, Any]:
        """What `learn` is handed: the keys that all learners share, and those of the learner's own table."""
        whole = self.model_dump()
        return {key: whole[key] for key in Shared.model_fields} | whole[self._table]  # type: ignore[no-any-return]

    def record(self) -> dict[str, Any]:
        """All that shapes a run, defaults included, and so without the other learners' tables."""
        game, unused = self.make_game(), {*LEARNERS, "settings"} - {self._table}
        record: dict[str, Any] = self.model_dump(exclude=unused)
        record.update(game=game.id, flags=game.flags)
        # Format 1 has none of these keys, and its runs must still match their configs.
        if not self.keep_agents:
            del record["keep_agents"]
        for key in ("half_precision", "central_critic"):
            if self.learner in LEARNERS and not record[self.learner].get(key):
                record[self.learner].pop(key, None)
        return record

    @property
    def algorithm(self) -> str:
        """What the learner really runs with these settings."""
        return algorithm_of(self.learner, self.record())

    @classmethod
    def _home_of(cls, key: str, is_in_table: bool) -> str | None:
        if any(key in game.declared_flags() for game in game_classes()):
            return "in [flags]"
        if is_in_table:
            return (
                "at the top of the config, before any table"
                if key in (*cls.model_fields, "extends")
                else None
            )
        tables = [name for name, settings in LEARNERS.items() if key in settings.model_fields]
        return f"in a learner's table, such as [{tables[0]}]" if tables else None

    @property
    def _table(self) -> str:
        return self.learner if self.learner in LEARNERS else "settings"

    @pydantic.model_validator(mode="after")
    def _check_together(self) -> Self:
        if not (self.name.isprintable() and 1 <= len(self.name) <= 100):
            raise HandzooError(f"name must be from 1 to 100 printable characters, not {self.name!r}.")
        game = self.make_game()
        if self.learner in LEARNERS:
            LEARNERS[self.learner].for_game(game, self.learner_settings())
        elif not names_code(self.learner):
            raise HandzooError(
                f"{unknown('learner', self.learner, LEARNERS)} Or name your own module:callable."
            )
        for key, value in self.settings.items():
            _check_own_setting(key, value)
        return self


def _check_own_setting(key: str, value: object) -> None:
    if key in Shared.model_fields:
        raise HandzooError(f"{key} belongs at the top of the config, not in [settings].")
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        raise HandzooError(f"settings.{key} must be a value that JSON can hold, not {value!r}.") from None
