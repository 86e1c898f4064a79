"""The catalogue's entries."""

from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from handzoo.games import chopsticks, hit_me

ENTRIES = (chopsticks.V0, hit_me.V0)

if TYPE_CHECKING:
    from handzoo.envs.base.game import Game
    from handzoo.envs.chopsticks.game import Chopsticks
    from handzoo.envs.hit_me.game import HitMe

    _Game = TypeVar("_Game", bound=Game)

    # `handzoo.game`, as a type checker sees it, so that it knows each game's own flags.
    @overload
    def game(game: Literal["chopsticks", "chopsticks_v0"], /, **flags: Any) -> Chopsticks: ...
    @overload
    def game(game: Literal["hit_me", "hit_me_v0"], /, **flags: Any) -> HitMe: ...
    @overload
    def game(game: _Game, /) -> _Game: ...
    @overload
    def game(game: str | Game, /, **flags: Any) -> Game: ...
    def game(game: str | Game, /, **flags: Any) -> Game: ...
