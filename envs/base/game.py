"""A game with every flag resolved."""

import abc
import dataclasses
import functools
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError, unknown
from handzoo.envs.base.flags import Flag
from handzoo.envs.base.rng import seed_words
from handzoo.envs.engine.kernels import Array, Kernels, kernels_for

States = NDArray[np.void]


class Modules(NamedTuple):
    """The modules that hold a game's compiled functions."""

    logic: ModuleType  # start, is_legal, write_mask, play, forfeit and is_out
    view: ModuleType  # write_observation


class Moves(NamedTuple):
    """What one move in each of some games came to."""

    rewards: NDArray[np.float64]  # (games, seats)
    outcomes: NDArray[np.int64]  # (games,): the seat to move, TERMINATED or TRUNCATED
    is_out: NDArray[np.bool_]  # (games, seats)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Game(abc.ABC):
    """One version of a game, with its flags as fields. Make one with `handzoo.game`."""

    name: ClassVar[str]
    id: ClassVar[str]
    state_dtype: ClassVar[np.dtype[np.void]]
    modules: ClassVar[Modules]
    has_perfect_information: ClassVar[bool] = False  # Nothing is hidden or left to chance.
    shown: ClassVar[tuple[str, ...]] = ()  # Methods of a state that an env of one game offers as attributes.

    players: int

    def __post_init__(self) -> None:
        for name, declared in self.declared_flags().items():
            object.__setattr__(self, name, declared.checked(name, getattr(self, name)))

    @classmethod
    def declared_flags(cls) -> dict[str, Flag]:
        return {field.name: field.metadata["flag"] for field in dataclasses.fields(cls)}

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> Self:
        for name in flags:
            if name not in cls.declared_flags():
                raise unknown(f"{cls.name} flag", name, cls.declared_flags())
        return cls(**flags)

    @classmethod
    def resolve(cls, game: "Game | None", flags: dict[str, Any]) -> Self:
        """`game` if there is one, or else the game with these flags."""
        if game is None:
            return cls.from_flags(flags)
        if type(game) is not cls:
            raise HandzooError(f"Expected a Game of {cls.id}, or its flags by name, not {game}.")
        if flags:
            raise HandzooError(f"A Game already holds its flags, so {', '.join(flags)} cannot be given too.")
        return game

    @property
    def flags(self) -> dict[str, Any]:
        """Every flag, defaults included."""
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        defaults = type(self).from_flags({}).flags
        changed = [f"{name}={value}" for name, value in self.flags.items() if value != defaults[name]]
        return f"{self.name} ({', '.join(changed)})" if changed else self.name

    @functools.cached_property
    def kernels(self) -> Kernels:
        return kernels_for(type(self))

    @property
    def action_space(self) -> spaces.Discrete[np.int64]:
        return spaces.Discrete(self.num_actions)

    @property
    def observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            {
                "observation": spaces.Box(*self.observation_range, (self.observation_size,), np.float32),
                "action_mask": spaces.Box(0, 1, (self.num_actions,), np.int8),
            }
        )

    def new_states(self, count: int, seed: int | None = None) -> States:
        """`count` games at their start."""
        states = np.zeros(count, self.state_dtype)
        states["rng"] = seed_words(seed, count)
        self.start(states, self.rules)
        return states

    def start(self, states: States, rules: Any) -> None:
        self.kernels.start(rules, states, np.arange(len(states)))

    def look(
        self, states: States, games: Array, seats: Array
    ) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """`encode` for the states with these indices, with nothing checked. Both arrays are int64."""
        observations = np.empty((len(games), self.observation_size), np.float32)
        masks = np.zeros((len(games), self.num_actions), np.int8)
        self.kernels.observe(self.rules, states, games, seats, observations, masks)
        return observations, masks

    def play(self, states: States, games: Array, actions: Array, may_forfeit: bool = True) -> Moves | int:
        """Move in place, likewise. Or, with nothing changed, the row of an illegal action."""
        shape = (len(games), self.players)
        out = np.zeros(shape), np.empty(len(games), np.int64), np.empty(shape, np.bool_)
        offender: int = self.kernels.play(self.rules, states, games, actions, may_forfeit, out)
        return Moves(*out) if offender < 0 else offender

    def encode(
        self, states: States, seats: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """Each state's observation and action mask, for `seats` or else for the seat to move."""
        states = self.checked_states(states)
        observers = np.asarray(states["to_move"] if seats is None else seats)
        if (
            observers.dtype.kind not in "iu"
            or observers.shape not in ((), states.shape)
            or ((observers < 0) | (observers >= self.players)).any()
        ):
            raise HandzooError(f"seats must be one seat, or one for each game, from 0 to {self.players - 1}.")
        return self.look(states, np.arange(len(states)), np.full(len(states), observers, np.int64))

    def decode(self, observations: ArrayLike) -> States:
        """The states as their observers know them, with the observer in seat 0."""
        rows = np.asarray(observations, np.float32)
        if rows.ndim != 2 or rows.shape[1] != self.observation_size:
            raise HandzooError(
                f"Observations of {self} have shape (n, {self.observation_size}), not {rows.shape}."
            )
        return self.checked_states(self._decode(rows))

    def checked_states(self, states: States) -> States:
        """`states` as compiled code needs them, which checks no index itself."""
        if not isinstance(states, np.ndarray) or states.dtype != self.state_dtype or states.ndim != 1:
            raise HandzooError(f"States of {self.name} are a one-dimensional array of game.state_dtype.")
        possible = (states["to_move"] >= 0) & (states["to_move"] < self.players) & self._in_range(states)
        if not possible.all():
            raise HandzooError(f"State {np.argmin(possible)} is impossible in {self}.")
        return np.require(states, requirements=["C", "W"])

    @property
    @abc.abstractmethod
    def rules(self) -> Any:
        """The flags as compiled code takes them."""

    @property
    @abc.abstractmethod
    def num_actions(self) -> int: ...

    @property
    @abc.abstractmethod
    def observation_size(self) -> int: ...

    @property
    @abc.abstractmethod
    def observation_range(self) -> tuple[float, float]: ...

    @abc.abstractmethod
    def describe(self, state: np.void, viewer: int | None = None) -> str:
        """One state in words, showing only what `viewer` may see; None is an onlooker."""

    @abc.abstractmethod
    def describe_action(self, state: np.void, action: int) -> str:
        """A legal action of the seat to move, in words."""

    @abc.abstractmethod
    def _decode(self, observations: NDArray[np.float32]) -> States: ...

    @abc.abstractmethod
    def _in_range(self, states: States) -> NDArray[np.bool_]: ...
