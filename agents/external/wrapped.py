"""Someone else's code as an agent: it has a name, says what it assumes, and pickles."""

import copyreg
import io
import pickle
from collections.abc import Callable
from typing import Any, Self

import cloudpickle
from numpy.typing import ArrayLike, NDArray

from handzoo.envs.base.agent import Actor, Agent, PolicyAgent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities


class ByValue(Agent):
    """Copies as a function does, and pickles by value, lambdas and closures included."""

    def __init__(
        self,
        call: Callable[..., Any],
        name: str,
        assumptions: tuple[str, ...] = (),
        greedy: bool = False,
        check: Callable[[Game], None] | None = None,
    ) -> None:
        self.call = call
        self._name = name
        self.game = None
        self.assumptions = assumptions
        self.is_greedy = greedy
        self.check = check

    @property
    def name(self) -> str:
        return self._name

    def for_game(self, game: Game) -> Self:
        if self.check:
            self.check(game)
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        _Pickler(data := io.BytesIO()).dump(self)
        return pickle.loads, (data.getvalue(),)


class Wrapped(ByValue, PolicyAgent):
    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        probabilities: Probabilities = self.call(observations, action_masks)
        return probabilities


class WrappedActor(ByValue, Actor):
    def __init__(
        self, call: Callable[..., Any], initial_state: NDArray[Any] | None, *about: Any, **more: Any
    ) -> None:
        super().__init__(call, *about, **more)
        self.initial_state = initial_state

    def act(self, observations: Observations, action_masks: Masks, states: Any, /) -> tuple[ArrayLike, Any]:
        answer: tuple[ArrayLike, Any] = self.call(observations, action_masks, states)
        return answer


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Not by `__reduce__` again: a closure may hold an env whose opponent is this very agent.
        if isinstance(value, ByValue):
            return copyreg.__newobj__, (type(value),), vars(value)  # type: ignore[attr-defined]
        return super().reducer_override(value)
