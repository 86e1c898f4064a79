"""Many games stepped at once."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.envs.batch_loops import batch_loops_for
from handzoo.envs.errors import HandzooError
from handzoo.envs.flags import one_of, true_or_false, whole_number
from handzoo.envs.game import Game, States
from handzoo.envs.illegal import ILLEGAL_POLICIES, ForfeitWarning, describe_illegal
from handzoo.envs.rng import seed_words

MAX_ENVS = 100_000_000


@dataclasses.dataclass(slots=True)
class Step:
    """A batch after one step. A game that has just finished already shows its next start."""

    observation: NDArray[np.float32]  # (envs, width), for the seat to move
    action_mask: NDArray[np.int8]  # (envs, actions)
    player: NDArray[np.int64]  # (envs,), the seat to move
    rewards: NDArray[np.float32]  # (envs, seats)
    terminated: NDArray[np.bool_]  # (envs,)
    truncated: NDArray[np.bool_]  # (envs,)
    final_observation: NDArray[np.float32]  # (finished games, seats, width), in the order of `finished`

    @property
    def finished(self) -> NDArray[np.intp]:
        """The indices of the games that ended in this step."""
        return np.flatnonzero(self.terminated | self.truncated)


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
        self._illegal = one_of("illegal", illegal, ILLEGAL_POLICIES)
        self._rules = starting_rules(game, random_start)
        self._states = np.zeros(self.num_envs, game.state_dtype)
        self._states["rng"] = seed_words(seed, self.num_envs)
        self._all_active = np.ones(self.num_envs, np.bool_)
        self._has_started = self._has_warned = False

    def reset(self, seed: int | None = None) -> Step:
        if seed is not None:
            self._states["rng"] = seed_words(seed, self.num_envs)
        self.game.loops.start(self._rules, self._states)
        self._has_started = True
        return self.current()

    def step(self, actions: ArrayLike, active: ArrayLike | None = None) -> Step:
        """Play one action in each game, or in each game where `active` is true."""
        self._require_start()
        loops, moving = self.game.loops, self._checked_active(active)
        given = np.asarray(actions)
        if given.shape != (self.num_envs,):
            raise HandzooError(f"actions must have shape ({self.num_envs},), not {given.shape}.")
        is_whole = given.dtype.kind in "iu"
        moves = np.ascontiguousarray(given, np.int64) if is_whole else np.full(self.num_envs, -1)
        offender = loops.first_illegal(self._rules, self._states, moves, moving)
        if offender >= 0:
            self._refuse(offender, given.item(offender))
        outcome = self._blank_outcome()
        finished = loops.play(self._rules, self._states, moves, moving, offender < 0, *outcome)
        return self._step(finished, *outcome)

    def current(self) -> Step:
        """The games as they stand, with no rewards."""
        self._require_start()
        return self._step(0, *self._blank_outcome())

    def observe(self, seats: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """Each game's observation and mask from one seat, or from a seat for each game."""
        self._require_start()
        return self.game.encode(self._states, seats)

    @property
    def state(self) -> States:
        """A copy of every game, future cards included. Assign one game or `num_envs` to go on from there."""
        self._require_start()
        return self._states.copy()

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
        self._has_started = True

    def _blank_outcome(self) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
        rewards = np.zeros((self.num_envs, self.game.players), np.float32)
        return rewards, np.zeros(self.num_envs, np.bool_), np.zeros(self.num_envs, np.bool_)

    def _step(
        self, finished: int, rewards: NDArray[np.float32], terminated: NDArray[Any], truncated: NDArray[Any]
    ) -> Step:
        game, width = self.game, self.game.observation_size
        finals = np.zeros((finished, game.players, width), np.float32)
        observations = np.zeros((self.num_envs, width), np.float32)
        masks = np.zeros((self.num_envs, game.num_actions), np.int8)
        movers = np.empty(self.num_envs, np.int64)
        batch_loops_for(*game.modules)(self._rules, self._states, finals, observations, masks, movers)
        return Step(observations, masks, movers, rewards, terminated, truncated, finals)

    def _checked_active(self, active: ArrayLike | None) -> NDArray[np.bool_]:
        if active is None:
            return self._all_active
        moving = np.ascontiguousarray(active)
        if moving.dtype != np.bool_ or moving.shape != (self.num_envs,):
            raise HandzooError(f"active must be {self.num_envs} booleans, one for each game.")
        return moving

    def _refuse(self, index: int, action: object) -> None:
        if self._illegal == "forfeit" and self._has_warned:
            return
        message = f"In game {index}, {describe_illegal(self.game, self._states[index : index + 1], action)}"
        if self._illegal == "raise":
            raise HandzooError(message)
        warnings.warn(ForfeitWarning(message), stacklevel=3)
        self._has_warned = True

    def _require_start(self) -> None:
        if not self._has_started:
            raise HandzooError("Call reset() first.")
