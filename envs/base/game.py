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
from handzoo.envs.base.actions import action_number, action_numbers, as_array, one_for_each
from handzoo.envs.base.flags import Flag, whole_number
from handzoo.envs.base.rng import seed_words
from handzoo.envs.base.seats import seat_name
from handzoo.envs.engine.kernels import Array, Kernels, kernels_for

States = NDArray[np.void]

_FIRST = np.zeros(1, np.int64)
ROUNDING = 0.02  # An observation may have been kept in half precision.
MAX_PICTURE_SCALE = 8


class Modules(NamedTuple):
    """The modules that hold a game's compiled functions."""

    logic: ModuleType  # start, is_legal, write_mask, play, forfeit and is_out
    view: ModuleType  # write_observation


class Moves(NamedTuple):
    """What one move in each of some games came to."""

    rewards: NDArray[np.float64]  # (games, seats)
    outcomes: NDArray[np.int64]  # (games,): the seat to move, TERMINATED or TRUNCATED
    is_out: NDArray[np.bool_]  # (games, seats)


class Transition(NamedTuple):
    states: States
    rewards: NDArray[np.float32]  # (states, seats)
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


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
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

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
        states = np.zeros(whole_number("count", count, 0), self.state_dtype)
        states["rng"] = seed_words(seed, count)
        self.start(states, self.rules)
        return states

    def start(self, states: States, rules: Any) -> None:
        self.kernels.start(rules, states, _FIRST if len(states) == 1 else np.arange(len(states)))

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
        observers = states["to_move"] if seats is None else as_array(seats)
        is_shaped = observers.dtype.kind in "iu" and observers.shape in ((), states.shape)
        if not is_shaped or ((observers < 0) | (observers >= self.players)).any():
            raise HandzooError(f"seats must be one seat, or one for each game, from 0 to {self.players - 1}.")
        return self.look(states, np.arange(len(states)), np.full(len(states), observers, np.int64))

    def decode(self, observations: ArrayLike) -> States:
        """The states as their observers know them, with the observer in seat 0."""
        rows = self.checked_observations(observations)
        states, scratch = self._decode(rows), np.empty(self.observation_size, np.float32)
        if (possible := self._in_range(states)).all():
            wrong = self.kernels.compare(self.rules, states, rows, scratch, ROUNDING)
        else:
            wrong = np.argmin(possible)
        if wrong >= 0:
            raise HandzooError(f"Observation {wrong} cannot arise in {self}.")
        return states

    def step(self, states: States, actions: ArrayLike) -> Transition:
        """One move in each state. No input is changed, and a finished state stays so and pays nothing."""
        count = len(states := self.playable_states(states))
        given, rewards = one_for_each(actions, count), np.zeros((count, self.players), np.float32)
        out = np.empty(count, states.dtype), rewards, np.empty(count, np.bool_), np.empty(count, np.bool_)
        if (row := self.kernels.step(self.rules, states, action_numbers(given, self.num_actions), out)) >= 0:
            raise HandzooError(self.why_illegal(states, row, given.item(row)))
        return Transition(*out)

    def describe(self, state: np.void, viewer: int | None = None) -> str:
        """One state in words, showing only what `viewer` may see; None is an onlooker."""
        viewer = self._checked_viewer(viewer)
        return self._describe(self._one_state(state), viewer)

    def picture(self, state: np.void, viewer: int | None = None, scale: int = 1) -> NDArray[np.uint8]:
        """The same as an RGB image, drawn `scale` times as large as an env renders it."""
        from handzoo.envs.render.modes import picture

        viewer = self._checked_viewer(viewer)
        state = self.checked_states(np.array([self._one_state(state)]))[0]
        return picture(self, state, viewer, whole_number("scale", scale, 1, MAX_PICTURE_SCALE))

    def describe_action(self, state: np.void, action: int) -> str:
        """A legal action of the seat to move, in words."""
        number = action_number(action, self.num_actions)
        if not self.modules.logic.is_legal(self.rules, self._one_state(state), number):
            raise HandzooError(self.why_illegal(np.array([state]), 0, action))
        return self._describe_action(state, number)

    def why_illegal(self, states: States, index: int, action: object) -> str:
        legal = np.flatnonzero(self.encode(states[index : index + 1])[1][0]).tolist()
        offender = f"In game {index}, " * (len(states) > 1) + seat_name(states["to_move"][index])
        return f"{offender} cannot play {action!r}: the legal actions are {legal}."

    def infos(self, states: States) -> dict[str, NDArray[Any]]:
        """What every seat is told beside its observation, in new arrays with a row for each state."""
        return {}

    def checked_observations(self, observations: ArrayLike) -> NDArray[np.float32]:
        wanted = (
            f"Observations of {self.name} with these flags are numbers of shape (n, {self.observation_size})"
        )
        try:
            rows = np.require(observations, np.float32, ["C", "W"])
        except (TypeError, ValueError):
            raise HandzooError(f"{wanted}, not a {type(observations).__name__} like this.") from None
        if rows.ndim != 2 or rows.shape[1] != self.observation_size:
            raise HandzooError(f"{wanted}, not {rows.shape}.")
        return rows

    def checked_states(self, states: States) -> States:
        """`states` as compiled code needs them, which checks no index itself."""
        if not isinstance(states, np.ndarray) or states.dtype != self.state_dtype or states.ndim != 1:
            raise HandzooError(f"States of {self.name} are a one-dimensional array of game.state_dtype.")
        states = np.require(states, requirements=["C", "W"])
        if not (possible := self._in_range(states)).all():
            raise HandzooError(
                f"State {np.argmin(possible)} is impossible in {self}: it is out of range or inconsistent."
            )
        return states

    def playable_states(self, states: States) -> States:
        """Likewise, and with all that play needs. A game whose states can lack that checks it here."""
        return self.checked_states(states)

    def _checked_viewer(self, viewer: int | None) -> int | None:
        return None if viewer is None else whole_number("viewer", viewer, 0, self.players - 1)

    def _one_state(self, state: np.void) -> np.void:
        if not isinstance(state, np.void) or state.dtype != self.state_dtype:
            raise HandzooError(
                f"Expected one state of {self.name}, such as states[0], not a {type(state).__name__}."
            )
        whole_number("The state's to_move", state["to_move"], 0, self.players - 1)
        return state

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
    def return_range(self) -> tuple[float, float]:
        """The least and the most that an episode can pay one seat."""
        return -1.0, 1.0

    @property
    @abc.abstractmethod
    def observation_range(self) -> tuple[float, float]: ...

    @abc.abstractmethod
    def _describe(self, state: np.void, viewer: int | None) -> str: ...

    @abc.abstractmethod
    def _describe_action(self, state: np.void, action: int) -> str: ...

    @abc.abstractmethod
    def _decode(self, observations: NDArray[np.float32]) -> States:
        """The rows may hold anything, even NaN. The result is checked against them."""

    @abc.abstractmethod
    def _in_range(self, states: States) -> NDArray[np.bool_]:
        """Whether each state is one that compiled code can take, with a seat to move that exists."""
