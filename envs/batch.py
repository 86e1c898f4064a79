"""Many games stepped at once."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.envs.batch_loops import step_loop, words_in_use
from handzoo.envs.errors import HandzooError
from handzoo.envs.flags import true_or_false, whole_number
from handzoo.envs.game import Game, States
from handzoo.envs.illegal import Referee, action_numbers
from handzoo.envs.rng import seed_words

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
    observe_finals: dataclasses.InitVar[Callable[[], NDArray[np.float32]]]

    def __post_init__(self, observe_finals: Callable[[], NDArray[np.float32]]) -> None:
        self._observe_finals = observe_finals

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


class BatchEnv:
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
        self._referee = Referee(game, illegal)
        self._rules = starting_rules(game, random_start)
        self._states = np.zeros(self.num_envs, game.state_dtype)
        self._states["rng"] = seed_words(seed, self.num_envs)
        self._all_active = np.ones(self.num_envs, np.bool_)
        self._width, self._num_actions = game.observation_size, game.num_actions
        self._words = words_in_use(game.state_dtype, game.players)
        self._has_started = False

    def reset(self, seed: int | None = None) -> Step:
        if seed is not None:
            self._states["rng"] = seed_words(seed, self.num_envs)
        self.game.loops.start(self._rules, self._states)
        self._take_up_states()
        return self.current()

    def step(self, actions: ArrayLike, active: ArrayLike | None = None) -> Step:
        """Play one action in each game, or in each game where `active` is true."""
        self._require_start()
        moves, moving = action_numbers(actions, self.num_envs), self._checked_active(active)
        result = self._advance(moves, moving, may_forfeit=False)
        while not isinstance(result, Step):
            self._referee.object_to(np.asarray(actions).item(result), self._present_states(), result)
            result = self._advance(moves, moving, may_forfeit=True)
        return result

    def current(self) -> Step:
        """The games as they stand, with no rewards."""
        return self.step(np.zeros(self.num_envs, np.int64), ~self._all_active)

    def observe(self, seats: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """Each game's observation and mask from one seat, or from a seat for each game."""
        self._require_start()
        return self.game.encode(self._present_states(), seats)

    @property
    def state(self) -> States:
        """A copy of every game, future cards included. Assign one game or `num_envs` to go on from there."""
        self._require_start()
        return self._present_states().copy()

    @state.setter
    def state(self, states: States) -> None:
        states = self.game.checked_states(states)
        if len(states) not in (1, self.num_envs):
            raise HandzooError(f"state must hold 1 or {self.num_envs} games, not {len(states)}.")
        if (states["terminated"] | states["truncated"]).any():
            raise HandzooError("state must hold games that have not finished.")
        if not self.game.encode(states)[1].any(axis=1).all():
            raise HandzooError("state holds an impossible game: the seat to move has no legal action.")
        self._states[:] = states
        self._take_up_states()

    def _take_up_states(self) -> None:
        """Go on from `_states`, which has just been written."""
        self._has_started = True

    def _present_states(self) -> States:
        return self._states

    def _advance(self, moves: NDArray[np.int64], moving: NDArray[np.bool_], may_forfeit: bool) -> Step | int:
        """The step; or, with nothing changed, the index of an illegal move."""
        count, is_large = self.num_envs, self.num_envs >= LARGE_BATCH
        fixed = (self._rules, (self._width, self._words)) if is_large else (None, None)
        loop = step_loop(*self.game.modules, *fixed)
        words = self._states.view(np.uint64).reshape(count, -1)
        outputs, finals = self._blank_outputs(), np.empty((count, self._words), np.uint64)
        rules = None if is_large else self._rules
        finished = loop(rules, self._states, words, moves, moving, may_forfeit, *outputs, finals)
        if finished < 0:
            return ~finished
        return Step(*outputs, functools.partial(_observe_every_seat, self.game, finals[:finished]))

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

    def _require_start(self) -> None:
        if not self._has_started:
            raise HandzooError("Call reset() first.")


def _observe_every_seat(game: Game, words: NDArray[np.uint64]) -> NDArray[np.float32]:
    """The observations of the states whose leading words these are."""
    count, players = len(words), game.players
    states = np.empty(count * players, game.state_dtype)
    states.view(np.uint64).reshape(count, players, game.state_dtype.itemsize // 8)[:, :, : words.shape[1]] = (
        words[:, None]
    )
    observations = np.empty((count * players, game.observation_size), np.float32)
    masks = np.empty((count * players, game.num_actions), np.int8)
    game.loops.observe(game.rules, states, np.tile(np.arange(players), count), observations, masks)
    return observations.reshape(count, players, game.observation_size)
