"""One experiment: a game, a budget, a learner and its settings."""

from typing import Any, Self

import pydantic
from pydantic import Field

from handzoo.agents.importing import names_code
from handzoo.envs.errors import HandzooError, unknown
from handzoo.envs.game import Game
from handzoo.envs.registry import make_game
from handzoo.train.settings import LEARNERS, MMDTable, PPOTable, Shared, TabularTable

__all__ = ["Config"]


class Config(Shared):
    name: str
    game: str
    flags: dict[str, Any] = Field(default_factory=dict)
    learner: str = "ppo"
    greedy: bool | None = None
    ppo: PPOTable = PPOTable()
    mmd: MMDTable = MMDTable()
    tabular: TabularTable = TabularTable()
    settings: dict[str, pydantic.JsonValue] = Field(default_factory=dict)  # For a module:callable.

    def make_game(self) -> Game:
        return make_game(self.game, **self.flags)

    def learner_settings(self) -> dict[str, Any]:
        """What `learn` is handed: the keys that all learners share, and those of the learner's own table."""
        whole = self.model_dump()
        return {key: whole[key] for key in Shared.model_fields} | whole[self._table]  # type: ignore[no-any-return]

    def record(self) -> dict[str, Any]:
        """All that shapes a run, defaults included, and so without the other learners' tables."""
        game = self.make_game()
        unused = {*LEARNERS, "settings"} - {self._table}
        return self.model_dump(exclude=unused) | {"game": game.id, "flags": game.flags}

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
        for key in self.settings.keys() & Shared.model_fields.keys():
            raise HandzooError(f"{key} belongs at the top of the config, not in [settings].")
        return self
