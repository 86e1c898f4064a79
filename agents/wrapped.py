"""Someone else's code as an agent: it has a name, says what it assumes, and pickles."""

import copyreg
import dataclasses
import io
import pickle
from collections.abc import Callable
from typing import Any, Self

import cloudpickle

from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Actor


@dataclasses.dataclass(frozen=True, eq=False)
class Wrapped:
    """Calls `call`. It copies as a function does, and pickles by value, lambdas and closures included."""

    call: Callable[..., Any] = dataclasses.field(repr=False)
    name: str
    assumptions: tuple[str, ...] = ()
    greedy: bool = False
    check: Callable[[Game], None] | None = dataclasses.field(default=None, repr=False)

    def __call__(self, *arguments: Any) -> Any:
        return self.call(*arguments)

    @property
    def __name__(self) -> str:
        return self.name

    def for_game(self, game: Game) -> Self:
        if self.check:
            self.check(game)
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        _ByValue(data := io.BytesIO()).dump(self)
        return pickle.loads, (data.getvalue(),)


@dataclasses.dataclass(frozen=True, eq=False)
class WrappedActor(Actor):
    act: Wrapped

    @property
    def __name__(self) -> str:
        return self.act.name

    @property
    def assumptions(self) -> tuple[str, ...]:
        return self.act.assumptions

    def for_game(self, game: Game) -> Self:
        self.act.for_game(game)
        return self


class _ByValue(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Not by `__reduce__` again: a closure may hold an env whose opponent is this very agent.
        if isinstance(value, Wrapped):
            return copyreg.__newobj__, (Wrapped,), vars(value)  # type: ignore[attr-defined]
        return super().reducer_override(value)


def name_of(thing: object) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__))
