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
from handzoo.envs.base.display import shown_states
from handzoo.envs.base.flags import Flag, whole_number
from handzoo.envs.base.rng import seed_words
from handzoo.envs.base.seats import seat_name
from handzoo.envs.base.sizes import checked_count
from handzoo.envs.engine.kernels import Array, Kernels, kernels_for
from handzoo.envs.engine.kernels import Moves as Moves

States = NDArray[np.void]

_FIRST = np.zeros(1, np.int64)
ROUNDING = 0.02  # An observation may have been kept in half precision.
MAX_PICTURE_SCALE = 8


class Modules(NamedTuple):
    """The modules that hold a game's compiled functions."""

    logic: ModuleType  # start, is_legal, write_mask, play, forfeit and is_out
    view: ModuleType  # write_observation


class Transition(NamedTuple):
    """What `Game.step` returns."""

    states: States
    rewards: NDArray[np.float32]  # (states, seats)
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Game(abc.ABC):
    """One version of a game, with its flags as fields. It is frozen and hashable.

    Make one with `handzoo.game`. Its methods work on *states*: a one-dimensional numpy array of records, one
    for each game in progress. Every game's records have the fields `to_move`, `terminated` and `truncated`,
    and each game's page lists the rest.

    Attributes:
        name: The game's name, without a version.
        id: The name with its version.
        state_dtype: The record that holds one state.
        has_perfect_information: Whether nothing is hidden or left to chance.
        players: Seats at the table.

    Example:
        >>> game = handzoo.game("chopsticks", zombies=True)
        >>> game.id, game.zombies, game.num_actions
        ('chopsticks_v0', True, 9)
    """

    name: ClassVar[str]
    id: ClassVar[str]
    state_dtype: ClassVar[np.dtype[np.void]]
    modules: ClassVar[Modules]
    has_perfect_information: ClassVar[bool] = False
    shown: ClassVar[tuple[str, ...]] = ()  # Methods of a state that an env of one game offers as attributes.

    players: int

    def __post_init__(self) -> None:
        for name, declared in self.declared_flags().items():
            object.__setattr__(self, name, declared.checked(name, getattr(self, name)))

    # Flags and spaces.

    @classmethod
    def declared_flags(cls) -> dict[str, Flag]:
        """Each flag's default, allowed values and help, by name."""
        return {field.name: field.metadata["flag"] for field in dataclasses.fields(cls)}

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> Self:
        """The game with these flags. An unknown one is refused, with the nearest that exists."""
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

    @property
    def action_space(self) -> spaces.Discrete[np.int64]:
        """One seat's actions."""
        return spaces.Discrete(self.num_actions)

    @property
    def observation_space(self) -> spaces.Dict:
        """One seat's `observation` and `action_mask`."""
        return spaces.Dict(
            {
                "observation": spaces.Box(*self.observation_range, (self.observation_size,), np.float32),
                "action_mask": spaces.Box(0, 1, (self.num_actions,), np.int8),
            }
        )

    # States, with every input checked.

    def new_states(self, count: int, seed: int | None = None) -> States:
        """Games at their start.

        Args:
            count: How many. They may take up to 2 GiB.
            seed: The random seed for their cards, present and future.

        Returns:
            An array of `count` states, as a batch's `state` holds them.

        Example:
            >>> states = handzoo.game("chopsticks").new_states(3)
            >>> states["to_move"].tolist()
            [0, 0, 0]
            >>> states[0]
            > player_0: 1+1
              player_1: 1+1
        """
        count = checked_count("count", count, least=0, bytes_each=self.state_dtype.itemsize)
        states = np.zeros(count, self.state_dtype)
        states["rng"] = seed_words(seed, count)
        self.start(states, self.rules)
        return shown_states(self, states)

    def encode(
        self, states: States, seats: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """What a seat sees of each state.

        Args:
            states: An array of states.
            seats: One seat, or one for each state. By default, each state's seat to move.

        Returns:
            Observations of shape (states, observation_size) and masks of shape (states, num_actions). A mask
            is all zeros for a seat that is not to move.

        Example:
            >>> game = handzoo.game("chopsticks")
            >>> observations, masks = game.encode(game.new_states(1))
            >>> observations.shape, np.flatnonzero(masks[0]).tolist()
            ((1, 20), [0])
        """
        states = self.checked_states(states)
        observers = states["to_move"] if seats is None else as_array(seats)
        is_shaped = observers.dtype.kind in "iu" and observers.shape in ((), states.shape)
        if not is_shaped or ((observers < 0) | (observers >= self.players)).any():
            raise HandzooError(f"seats must be one seat, or one for each game, from 0 to {self.players - 1}.")
        return self.look(states, np.arange(len(states)), np.full(len(states), observers, np.int64))

    def decode(self, observations: ArrayLike) -> States:
        """The states as their observers know them. An observation that cannot arise is refused.

        Args:
            observations: Numbers of shape (n, observation_size).

        Returns:
            A state for each, with the observer in seat 0 and the others' hidden cards left blank.

        Example:
            >>> game = handzoo.game("chopsticks")
            >>> observations, _ = game.encode(game.position([[1, 3], [0, 2]], to_move=1))
            >>> game.hands(game.decode(observations)[0])
            [[0, 2], [1, 3]]
        """
        rows = self.checked_observations(observations)
        states = self._decode(rows)
        possible = self._in_range(states)
        if possible.all():
            scratch = np.empty(self.observation_size, np.float32)
            wrong = self.kernels.compare(self.rules, states, rows, scratch, ROUNDING)
        else:
            wrong = np.argmin(possible)
        if wrong >= 0:
            raise HandzooError(f"Observation {wrong} cannot arise in {self}.")
        return shown_states(self, states)

    def step(self, states: States, actions: ArrayLike) -> Transition:
        """Play one move in each state, with no input changed. An illegal move is refused.

        Args:
            states: An array of states. A finished one stays as it is, whatever its action, and pays nothing.
            actions: An action for each state's seat to move.

        Returns:
            The next `states`, with `rewards` of shape (states, seats), `terminated` and `truncated`.

        Example:
            >>> game = handzoo.game("chopsticks")
            >>> states, rewards, terminated, truncated = game.step(game.position([[1, 3], [0, 2]]), [3])
            >>> rewards.tolist(), terminated.tolist()
            ([[1.0, -1.0]], [True])
        """
        states = self.playable_states(states)
        given = one_for_each(actions, len(states))
        games = np.arange(len(states))
        after = states.take(games)  # `copy` would copy each record field by field.
        moves = self.play(after, games, action_numbers(given, self.num_actions), may_forfeit=False)
        if not isinstance(moves, Moves):
            raise HandzooError(self.why_illegal(states, moves, given.item(moves)))
        rewards = moves.rewards.astype(np.float32)
        terminated = after["terminated"].copy()
        truncated = after["truncated"].copy()
        return Transition(shown_states(self, after), rewards, terminated, truncated)

    # Words and pictures.

    def describe(self, state: np.void, viewer: int | None = None) -> str:
        """One state in words.

        Args:
            state: One state, such as `states[0]`.
            viewer: The seat whose knowledge is shown. None is an onlooker, who sees nothing that is hidden.

        Returns:
            A line for each seat, with `>` before the one to move.

        Example:
            >>> game = handzoo.game("chopsticks")
            >>> print(game.describe(game.position([[1, 3], [0, 2]])[0]))
            > player_0: 1+3
              player_1: 0+2
        """
        viewer = self._checked_viewer(viewer)
        return self._describe(self._one_state(state), viewer)

    def reveal(self, state: np.void) -> str:
        """A state's `repr`: as `describe`, but with all that the state holds shown, hidden or not."""
        return self._describe(state, None)

    def describe_action(self, state: np.void, action: int) -> str:
        """A move in words.

        Args:
            state: One state, such as `states[0]`.
            action: A legal action of its seat to move.

        Returns:
            The move's name.

        Example:
            >>> game = handzoo.game("chopsticks")
            >>> game.describe_action(game.position([[1, 3], [0, 2]])[0], 3)
            'tap 3 on 2'
        """
        number = action_number(action, self.num_actions)
        if not self.modules.logic.is_legal(self.rules, self._one_state(state), number):
            raise HandzooError(self.why_illegal(np.array([state], self.state_dtype), 0, action))
        return self._describe_action(state, number)

    def picture(self, state: np.void, viewer: int | None = None, scale: int = 1) -> NDArray[np.uint8]:
        """One state as an image, which Jupyter draws. It needs the `[render]` extra.

        Args:
            state: One state, such as `states[0]`.
            viewer: The seat whose knowledge is shown. None is an onlooker, who sees nothing that is hidden.
            scale: How many times as large as an env renders it, from 1 to 8.

        Returns:
            An RGB array of shape (height, width, 3).

        Example:
            >>> game = handzoo.game("hit_me")
            >>> game.picture(game.new_states(1, seed=0)[0], viewer=0).shape
            (228, 676, 3)
        """
        from handzoo.envs.render.modes import picture  # Which imports this module.

        viewer = self._checked_viewer(viewer)
        scale = whole_number("scale", scale, 1, MAX_PICTURE_SCALE)
        states = self.checked_states(np.array([self._one_state(state)], self.state_dtype))
        return picture(self, states[0], viewer, scale)

    def why_illegal(self, states: States, index: int, action: object) -> str:
        """The message for an illegal `action` in `states[index]`."""
        _, masks = self.encode(states[index : index + 1])
        legal = np.flatnonzero(masks[0]).tolist()
        where = f"In game {index}, " if len(states) > 1 else ""
        offender = seat_name(states["to_move"][index])
        return f"{where}{offender} cannot play {action!r}: the legal actions are {legal}."

    # States in place, with nothing checked. Indices, seats and actions are contiguous arrays of int64.

    @functools.cached_property
    def kernels(self) -> Kernels:
        """The compiled loops."""
        return kernels_for(type(self))

    def start(self, states: States, rules: Any) -> None:
        """Start every game anew. `rules` may ask for a random start."""
        self.kernels.start(rules, states, _FIRST if len(states) == 1 else np.arange(len(states)))

    def look(
        self, states: States, games: Array, seats: Array
    ) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """`encode`, for the states whose indices are `games`."""
        observations = np.empty((len(games), self.observation_size), np.float32)
        masks = np.zeros((len(games), self.num_actions), np.int8)
        self.kernels.observe(self.rules, states, games, seats, observations, masks)
        return observations, masks

    def play(self, states: States, games: Array, actions: Array, may_forfeit: bool = True) -> Moves | int:
        """Move in the states whose indices are `games`. A finished one stays as it is.

        Returns:
            The `Moves`. Without `may_forfeit`, an illegal action changes nothing, and its row is returned.
        """
        by_seat = (len(games), self.players)
        moves = Moves(np.zeros(by_seat), np.empty(len(games), np.int64), np.empty(by_seat, np.bool_))
        offender: int = self.kernels.play(self.rules, states, games, actions, may_forfeit, moves)
        return moves if offender < 0 else offender

    def infos(self, states: States) -> dict[str, NDArray[Any]]:
        """What every seat is told beside its observation, in new arrays with a row for each state."""
        return {}

    # Checks of what comes from outside.

    def checked_observations(self, observations: ArrayLike) -> NDArray[np.float32]:
        """`observations` as compiled code needs them. Only their shape is checked."""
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
        """`states` as a plain array that is safe for compiled code, which checks no index itself."""
        if not isinstance(states, np.ndarray) or states.dtype != self.state_dtype or states.ndim != 1:
            raise HandzooError(f"States of {self.name} are a one-dimensional array of game.state_dtype.")
        states = np.asarray(states) if states.flags.carray else np.array(states)
        possible = self._in_range(states)
        if not possible.all():
            raise HandzooError(
                f"State {np.argmin(possible)} is impossible in {self}: it is out of range or inconsistent."
            )
        return states

    def playable_states(self, states: States) -> States:
        """`checked_states`, with all that play needs. A game whose states can lack that checks it here."""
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

    # What each game defines.

    @property
    @abc.abstractmethod
    def rules(self) -> Any:
        """The flags as compiled code takes them."""

    @property
    @abc.abstractmethod
    def num_actions(self) -> int:
        """The length of an action mask."""

    @property
    @abc.abstractmethod
    def observation_size(self) -> int:
        """The length of an observation."""

    @property
    @abc.abstractmethod
    def observation_range(self) -> tuple[float, float]:
        """The least and the most that a number in an observation can be."""

    @property
    def return_range(self) -> tuple[float, float]:
        """The least and the most that an episode can pay one seat."""
        return -1.0, 1.0

    @abc.abstractmethod
    def _describe(self, state: np.void, viewer: int | None) -> str:
        """`describe`, with its arguments checked already."""

    @abc.abstractmethod
    def _describe_action(self, state: np.void, action: int) -> str:
        """`describe_action`, for an action that is known to be legal."""

    @abc.abstractmethod
    def _decode(self, observations: NDArray[np.float32]) -> States:
        """The rows may hold anything, even NaN. The result is checked against them."""

    @abc.abstractmethod
    def _in_range(self, states: States) -> NDArray[np.bool_]:
        """Whether each state is one that compiled code can take, with a seat to move that exists."""
