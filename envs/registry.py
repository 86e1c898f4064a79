"""The games, by name."""

from typing import Any

from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.errors import unknown
from handzoo.envs.game import Game
from handzoo.envs.hit_me.game import HitMe

GAMES: dict[str, type[Game]] = {kind.id: kind for kind in (Chopsticks, HitMe)}


def make_game(game: str | Game, /, **flags: Any) -> Game:
    """The `Game` with this name or id and these flags. A bare name means version 0."""
    if isinstance(game, Game):
        return game.resolve(game, flags)
    kind = GAMES.get(str(game)) or GAMES.get(f"{game}_v0")
    if kind is None:
        raise unknown("game", game, dict.fromkeys(kind.name for kind in GAMES.values()))
    return kind.from_flags(flags)
