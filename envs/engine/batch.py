"""Many games stepped at once."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.actions import action_numbers, one_for_each
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.game import Moves as Moves
from handzoo.envs.base.options import FixedOptions
from handzoo.envs.base.rng import seed_words
from handzoo.envs.engine.kernels import step_loop
from handzoo.envs.illegal import Referee

Indices = NDArray[np.intp]

MAX_ENVS = 100_000_000
# From this size on, a batch is worth the second that it takes to compile, once, for its own flags.
LARGE_BATCH = 512


@dataclasses.dataclass
class Step:
    """A batch after one step. A game that has just finished already shows its next start."""

    observation: NDArray[np.float32]  # (envs, width), for the seat to move
    action_mask: NDArray[np.int8]  # (envs, actions)
    player: NDArray[np.int64]  # (envs,), the seat to move
    rewards: NDArray[np.float32]  # (envs, seats)
    terminated: NDArray[np.bool_]  # (envs,)
    truncated: NDArray[np.bool_]  # (envs,)
    finals: dataclasses.InitVar[tuple[Callable[[], NDArray[np.float32]], Callable[[], States]]]

    def __post_init__(self, finals: tuple[Callable[[], NDArray[np.float32]], Callable[[], States]]) -> None:
        self._observe_finals, self.final_positions = finals

    @property
    def finished(self) -> NDArray[np.intp]:
        """The indices of the games that ended in this step."""
        return np.flatnonzero(self.terminated | self.truncated)

    @functools.cached_property
    def final_observation(self) -> NDArray[np.float32]:
        """(finished games, seats, width), in the order of `finished`. Worked out when first read."""
        return self._observe_finals()


def starting_rules(game: Game, random_start: bool) -> Any:
    """The game's rules, with every start a random position if that is asked for."""
    if not true_or_false("random_start", random_start):
        return game.rules
    if "random_start" not in game.rules._fields:
        raise HandzooError(f"{game.name} has no random_start: every game of it is dealt at random.")
    return game.rules._replace(random_start=True)


class BatchEnv(FixedOptions):
    """`num_envs` games, each restarted in the step that ends it. No returned array is ever reused."""

    def __init__(
        self,
        game: Game,
        num_envs: int,
        *,
        seed: int | None = None,
        illegal: str = "raise",
        random_start: bool = False,
    ) -> None:
        self.game = game
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.referee = Referee(game, illegal)
        self.rules = starting_rules(game, random_start)
        self._states = np.zeros(self.num_envs, game.state_dtype)
        self._is_seeded = False  # Without a seed, not before the first game: copies of a new env must differ.
        self._twins: NDArray[np.bool_] | None = None  # Games that were given another's generator.
        if seed is not None:
            self.seed(seed)
        self._all_active = np.ones(self.num_envs, np.bool_)
        self._width, self._num_actions = game.observation_size, game.num_actions
        self._words = _words_in_use(game.state_dtype, game.players)
        self._has_started = False

    def seed(self, seed: int | None) -> None:
        self._states["rng"], self._is_seeded, self._twins = seed_words(seed, self.num_envs), True, None

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        if len(seeds) != self.num_envs:
            raise HandzooError(
                f"Give one seed, or one for each of the {self.num_envs} games, not {len(seeds)}."
            )
        words = {game: seed_words(seed, 1)[0] for game, seed in enumerate(seeds) if seed is not None}
        self._require_seed()
        self._states["rng"][list(words)] = list(words.values())

    def reset(self, seed: int | None = None) -> Step:
        if seed is not None:
            self.seed(seed)
        self.start(np.arange(self.num_envs))
        return self.current()

    def step(self, actions: ArrayLike, active: ArrayLike | None = None) -> Step:
        """Play one action in each game, or in each game where `active` is true."""
        self.require_start()
        given, moving = one_for_each(actions, self.num_envs), self._checked_active(active)
        moves = action_numbers(given, self._num_actions)
        result = self._advance(moves, moving, may_forfeit=False)
        while not isinstance(result, Step):
            self.referee.object_to(given.item(result), self._present_states(), result)
            result = self._advance(moves, moving, may_forfeit=True)
        if self._twins is not None and len(again := result.finished[self._twins[result.finished]]):
            movers = result.player[again] = self.start(again)
            result.observation[again], result.action_mask[again] = self.look(again, movers)
        return result

    def current(self) -> Step:
        """The games as they stand, with no rewards."""
        return self.step(np.zeros(self.num_envs, np.int64), ~self._all_active)

    def observe(self, seats: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """Each game's observation and mask from one seat, or from a seat for each game."""
        self.require_start()
        return self.game.encode(self._present_states(), seats)

    @property
    def state(self) -> States:
        """A copy of every game, future cards included. Assign one game or `num_envs` to go on from there."""
        self.require_start()
        return self._present_states().copy()

    @state.setter
    def state(self, states: States) -> None:
        states = self.game.playable_states(states)
        if len(states) not in (1, self.num_envs):
            raise HandzooError(f"state must hold 1 or {self.num_envs} games, not {len(states)}.")
        if (states["terminated"] | states["truncated"]).any():
            raise HandzooError("state must hold games that have not finished.")
        self._states[:], self._is_seeded = states, True
        # Copies of one game share their future until they end, and are then dealt apart.
        twins = np.ones(self.num_envs, np.bool_)
        twins[np.unique(self._states["rng"], return_index=True)[1]] = False
        self._twins, self._salts = twins if twins.any() else None, seed_words(0, self.num_envs)
        self._take_up_states(np.arange(self.num_envs))

    # The parts of a step, for the games with some indices. Single-agent envs drive a batch through these.

    def start(self, games: Indices) -> NDArray[np.int64]:
        """Returns the seats to move."""
        self._require_seed()
        if self._twins is not None:
            self._states["rng"][games] ^= self._salts[games] * self._twins[games]
            self._twins[games] = False
            self._twins = self._twins if self._twins.any() else None
        self.game.kernels.start(self.rules, self._states, games)
        self._take_up_states(games)
        return self._states["to_move"][games].astype(np.int64)

    def start_alone(self, new_set_up: Any, options: Mapping[str, Any]) -> Any:
        """Start a batch of one through its game's set-up. A refused option changes nothing."""
        self._require_seed()
        states = self._states.copy() if options else self._states
        set_up = new_set_up(self.game, self.rules, states, options)
        self._states = self.live_states = states
        self._has_started = True
        return set_up

    def to_move(self, games: Indices) -> NDArray[np.int64]:
        return (self._present_states() if len(games) else self._states)["to_move"][games].astype(np.int64)

    def prolong(self, games: Indices) -> NDArray[np.int64]:
        """Allow these truncated games one more move. Returns the seats to move."""
        self._states["truncated"][games] = False
        return self.to_move(games)

    def infos(self) -> dict[str, NDArray[Any]]:
        return self.game.infos(self._states)

    def look(self, games: Indices, seats: NDArray[np.int64]) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        return self.game.look(self._states, games, seats)

    def play(self, games: Indices, actions: NDArray[Any]) -> Moves:
        """A game that ends is left as it is."""
        moves = action_numbers(actions, self._num_actions)
        result = self._play(games, moves, may_forfeit=False)
        while not isinstance(result, Moves):
            self.referee.object_to(actions.item(result), self._present_states(), games[result])
            result = self._play(games, moves, may_forfeit=True)
        return result

    def _play(self, games: Indices, moves: NDArray[np.int64], may_forfeit: bool) -> Moves | int:
        return self.game.play(self._states, games, moves, may_forfeit)

    def _take_up_states(self, games: Indices) -> None:
        """Go on from these games of `_states`, which have just been written."""
        self._has_started = True

    def _present_states(self) -> States:
        return self._states

    def _advance(self, moves: NDArray[np.int64], moving: NDArray[np.bool_], may_forfeit: bool) -> Step | int:
        """The step; or, with nothing changed, the index of an illegal move."""
        count, constants = self.num_envs, (self.rules, self._width, self._words)
        fixed, given = (constants, None) if count >= LARGE_BATCH else (None, constants)
        loop, words = step_loop(*self.game.modules, fixed), self._states.view(np.uint64).reshape(count, -1)
        outputs, finals = self._blank_outputs(), np.empty((count, self._words), np.uint64)
        finished = loop(given, self._states, words, moves, moving, may_forfeit, (*outputs, finals))
        if finished < 0:
            return ~finished
        states = functools.partial(_states_from, self.game, finals[:finished])
        return Step(*outputs, (functools.partial(_observe_every_seat, self.game, states), states))

    def _blank_outputs(self) -> tuple[Any, Any, Any, Any, Any, Any]:
        """The arrays of a `Step`, in its order."""
        count = self.num_envs
        return (
            np.empty((count, self._width), np.float32),
            np.empty((count, self._num_actions), np.int8),
            np.empty(count, np.int64),
            np.zeros((count, self.game.players), np.float32),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
        )

    def _checked_active(self, active: ArrayLike | None) -> NDArray[np.bool_]:
        if active is None:
            return self._all_active
        moving = np.array(active)
        if moving.dtype != np.bool_ or moving.shape != (self.num_envs,):
            raise HandzooError(f"active must be {self.num_envs} booleans, one for each game.")
        return moving

    def _require_seed(self) -> None:
        if not self._is_seeded:
            self.seed(None)

    def require_start(self) -> None:
        if not self._has_started:
            raise HandzooError("Call reset() first.")


def _words_in_use(state_dtype: np.dtype[np.void], players: int) -> int:
    """The 8-byte words of a state that matter: a last field named `seats` has room for absent players."""
    names, fields = state_dtype.names or (), state_dtype.fields
    if fields is None or names[-1] != "seats":
        return state_dtype.itemsize // 8
    seats, offset = fields["seats"][:2]
    return -(-(offset + players * seats.base.itemsize) // 8)


def _states_from(game: Game, words: NDArray[np.uint64]) -> States:
    """The states whose leading words these are. The rest, which is never read, is left as it comes."""
    states = np.empty(len(words), game.state_dtype)
    states.view(np.uint64).reshape(len(words), game.state_dtype.itemsize // 8)[:, : words.shape[1]] = words
    return states


def _observe_every_seat(game: Game, finals: Callable[[], States]) -> NDArray[np.float32]:
    count = len(states := finals())
    games, seats = np.arange(count).repeat(game.players), np.tile(np.arange(game.players), count)
    return game.look(states, games, seats)[0].reshape(count, game.players, game.observation_size)
