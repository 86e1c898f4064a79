"""Many games, each seen from one seat, with an opponent playing all the other seats."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.envs import rendering
from handzoo.envs.batch import MAX_ENVS, starting_rules
from handzoo.envs.errors import HandzooError
from handzoo.envs.flags import whole_number
from handzoo.envs.game import Game
from handzoo.envs.illegal import Referee
from handzoo.envs.one_seat_loops import LEARNER, one_seat_loops_for
from handzoo.envs.policy import Actor, Masks, Observations, Policy
from handzoo.envs.rng import seed_words

Seat = int | Literal["random"]
Indices = NDArray[np.intp]

MAX_FALSE_STARTS = 1000


@dataclasses.dataclass(slots=True)
class Outcome:
    """What the learners' moves, and the replies to them, came to."""

    rewards: NDArray[np.float32]  # (envs,)
    terminated: NDArray[np.bool_]  # (envs,)
    truncated: NDArray[np.bool_]  # (envs,)
    finished: Indices  # The games that are over, until `restart` is called for them.


class OneSeatBatch:
    """The core of the Stable-Baselines3 and Gymnasium vector envs.

    An episode runs from the learner's first turn until the game ends or the learner is out of it. A game
    that ends before that first turn holds no decision to learn from, so another is started in its place.
    """

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Policy,
        *,
        seat: Seat = "random",
        seed: int | None = None,
        illegal: str = "raise",
        random_start: bool = False,
    ) -> None:
        self.game = game
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.decisions = 0  # By all seats.
        self.states = np.zeros(self.num_envs, game.state_dtype)
        self._seats = seats_to_draw(seat, game)
        self._rules = starting_rules(game, random_start)
        self._referee = Referee(game, illegal)
        self._learners = np.zeros(self.num_envs, LEARNER)
        self._all = np.arange(self.num_envs)
        self._rng = np.random.default_rng()
        self._has_started = False
        self.opponent = opponent
        self.seed(seed)

    @property
    def opponent(self) -> Policy:
        """A new opponent takes over the games in progress, drawing anew if it is a mixture."""
        return self._opponent

    @opponent.setter
    def opponent(self, policy: Policy) -> None:
        if not callable(policy):
            raise HandzooError(f"opponent must be a policy, which is a callable, not {policy!r}.")
        self._opponent = policy
        self._actor = Actor(policy, self.num_envs, self.game.players, self._rng)

    @property
    def seats(self) -> NDArray[np.int64]:
        """The learner's seat in each game."""
        return np.array(self._learners["seat"])

    def seed(self, seed: int | None) -> None:
        words = seed_words(seed, self.num_envs + 1)
        self.states["rng"] = words[:-1]
        self._rng.bit_generator.state = np.random.PCG64(words[-1]).state

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self.seed(seed)
        self.restart(self._all)
        self._has_started = True

    def restart(self, games: Indices) -> None:
        """Start these games again, and play each up to the learner's first turn."""
        for _ in range(MAX_FALSE_STARTS):
            if not len(games):
                return
            one_seat_loops_for(*self.game.modules).start(self._rules, self.states, games)
            self._seat_learners(games)
            self._reply(games)
            games = games[self.is_over()[games]]
        raise never_moves(self.game)

    def step(self, actions: ArrayLike) -> Outcome:
        """Play each learner's action and the replies. A game that is already over is left alone."""
        self.require_start()
        is_live = ~self.is_over()
        games, learners = np.flatnonzero(is_live), self._learners
        self._play(games, self._referee.checked_moves(self.states, actions, is_live)[games])
        self._reply(games)
        rewards, learners["unpaid"] = learners["unpaid"].astype(np.float32), 0
        terminated, truncated = learners["terminated"] & is_live, learners["truncated"] & is_live
        return Outcome(rewards, terminated, truncated, np.flatnonzero(terminated | truncated))

    def is_over(self) -> NDArray[np.bool_]:
        return np.asarray(self._learners["terminated"] | self._learners["truncated"])

    def render(self, mode: str | None) -> list[Any]:
        """Each game as its learner sees it."""
        self.require_start()
        tables = zip(self.states, self.seats.tolist(), strict=True)
        return [rendering.render(mode, self.game, state, seat) for state, seat in tables]

    def observe(self, games: Indices | None = None) -> tuple[Observations, Masks]:
        """The learner's view of these games, or of all."""
        self.require_start()
        games = self._all if games is None else games
        return self._observe(games, self._learners["seat"][games])

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """Everything but the opponent itself, as plain arrays that safetensors can store."""
        self.require_start()
        generator = json.dumps(self._rng.bit_generator.state).encode()
        return {
            "games": self.states.view(np.uint8).reshape(self.num_envs, -1).copy(),
            "seats": self.seats,
            "unpaid": self._learners["unpaid"].copy(),
            "drawn": self._actor.drawn.copy(),
            "decisions": np.array([self.decisions]),
            "generator": np.frombuffer(generator, np.uint8).copy(),
        }

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `snapshot` of a batch like this one. Set the opponent first."""
        if snapshot["games"].shape != (self.num_envs, self.game.state_dtype.itemsize):
            raise HandzooError(f"The snapshot is not of {self.num_envs} games of {self.game}.")
        states = self.game.checked_states(snapshot["games"].reshape(-1).view(self.game.state_dtype))
        if (states["terminated"] | states["truncated"] | (snapshot["seats"] != states["to_move"])).any():
            raise HandzooError("The snapshot holds a game in which it is not the learner's turn.")
        self._actor.drawn = snapshot["drawn"]
        self.states[:], self._learners[:] = states, 0
        self._learners["seat"], self._learners["unpaid"] = snapshot["seats"], snapshot["unpaid"]
        self._rng.bit_generator.state = json.loads(snapshot["generator"].tobytes())
        self.decisions, self._has_started = snapshot["decisions"].item(), True

    def require_start(self) -> None:
        if not self._has_started:
            raise HandzooError("Call reset() first.")

    def _seat_learners(self, games: Indices) -> None:
        learners = np.zeros(len(games), LEARNER)
        learners["seat"] = self._rng.integers(self._seats.start, self._seats.stop, len(games))
        self._learners[games] = learners
        self._actor.begin(games)

    def _reply(self, games: Indices) -> None:
        """Let the opponent move in these games until each is over or waits for the learner."""
        while True:
            movers = self.states["to_move"][games].astype(np.int64)
            waiting = (movers != self._learners["seat"][games]) & ~self.is_over()[games]
            games, movers = games[waiting], movers[waiting]
            if not len(games):
                return
            self._play(games, self._actor.act(*self._observe(games, movers), games, movers))

    def _play(self, games: Indices, actions: NDArray[np.int64]) -> None:
        loops, paid = one_seat_loops_for(*self.game.modules), np.zeros(self.game.players)
        loops.play(self._rules, self.states, games, actions, self._learners, paid)
        self.decisions += len(games)

    def _observe(self, games: Indices, seats: NDArray[np.int64]) -> tuple[Observations, Masks]:
        observations = np.empty((len(games), self.game.observation_size), np.float32)
        masks = np.zeros((len(games), self.game.num_actions), np.int8)
        loops = one_seat_loops_for(*self.game.modules)
        loops.observe(self._rules, self.states, games, seats, observations, masks)
        return observations, masks


def seats_to_draw(seat: object, game: Game) -> range:
    if not isinstance(seat, str):
        first = whole_number("seat", seat, 0, game.players - 1)
        return range(first, first + 1)
    if seat != "random":
        raise HandzooError(f"seat must be 'random' or a number from 0 to {game.players - 1}, not {seat!r}.")
    return range(game.players)


def never_moves(game: Game) -> HandzooError:
    return HandzooError(
        f"{MAX_FALSE_STARTS:,} games of {game} in a row ended before the learner's first turn. "
        "Choose an earlier seat or another opponent."
    )
