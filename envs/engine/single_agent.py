"""The episodes of every single-agent env: a learner in one seat, and an opponent in all the others."""

import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import kernel
from handzoo.envs.base.actions import one_for_each
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.catalog import part
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.policy import Masks, Observations
from handzoo.envs.base.rng import seed_words
from handzoo.envs.engine.batch import BatchEnv, Indices
from handzoo.envs.engine.kernels import TERMINATED, TRUNCATED, Array
from handzoo.envs.render import modes

Seat = int | Literal["random"]

MAX_FALSE_STARTS = 1000


class Outcome(NamedTuple):
    """What the learners' moves, and the replies to them, came to."""

    rewards: NDArray[np.float64]  # (envs,)
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class SingleAgentBatch:
    """An episode runs from the learner's first turn until the game ends or the learner is out of it.

    A game that ends before that turn holds no decision to learn from, so another is started in its place.
    """

    def __init__(
        self,
        batch: BatchEnv,
        opponent: Agent,
        seat: Seat = "random",
        seed: int | None = None,
        finish_turn: bool = False,
    ) -> None:
        self.batch, self.game, self.num_envs = batch, batch.game, batch.num_envs
        self.decisions = 0  # By all seats.
        self.seats, self._seats_to_draw = np.zeros(self.num_envs, np.int64), seats_to_draw(seat, self.game)
        self._unpaid = np.zeros(self.num_envs)  # Rewards that no step has handed over yet.
        self._outcomes = np.zeros(self.num_envs, np.int64)  # Of each game's last move, for its learner.
        self._all = np.arange(self.num_envs)
        self._finishes_turn = true_or_false("finish_turn", finish_turn)
        if seed is not None:
            self.seed(seed)
        self.opponent = opponent

    @property
    def opponent(self) -> Agent:
        """A new opponent takes over the games in progress, drawing anew if it is a mixture."""
        return self._opponent

    @opponent.setter
    def opponent(self, agent: Agent) -> None:
        # Agents are a later layer, and a name or a run may be assigned here at any time.
        self._seat_opponent(part("handzoo.agents.loading:resolve")(agent, self.game))

    def _seat_opponent(self, policy: Agent) -> None:
        self._opponent, self._line_up = policy, LineUp([policy] * self.game.players, self.num_envs)
        if "rng" in vars(self):
            self._line_up.begin(self._all, self.rng.random)

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """For the seats and the opponent. It is made late, so that copies of a new env differ."""
        return np.random.default_rng()

    def seed(self, seed: int) -> None:
        self.batch.seed(seed)
        self.rng = np.random.default_rng(seed_words(seed, self.num_envs + 1)[-1])

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        """Each game is dealt as it would be alone with its seed. None leaves it as it is."""
        self.batch.seed_each(seeds)
        if given := [int(seed) for seed in seeds if seed is not None]:
            self.rng = np.random.default_rng(given)

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self.seed(seed)
        self.restart(self._all)

    def restart(self, games: Indices) -> None:
        """Start these games again, and play each up to the learner's first turn."""
        for _ in range(MAX_FALSE_STARTS):
            if not len(games):
                return
            movers = self._outcomes[games] = self.batch.start(games)
            seats = self.seats[games] = self.rng.integers(*self._seats_to_draw, len(games))
            self._unpaid[games] = 0
            self._line_up.begin(games, self.rng.random)
            self._reply(games[movers != seats])
            games = games[self._outcomes[games] < 0]
        raise too_many_false_starts(self.game)

    def step(self, actions: ArrayLike) -> Outcome:
        """Play each learner's action and the replies. A game that is over is left alone until `restart`."""
        self.batch.require_start()
        is_live = self._outcomes >= 0
        games = is_live.nonzero()[0]
        self._reply(self._play(games, one_for_each(actions, self.num_envs)[games]))
        while self._finishes_turn and len(games := games[self._outcomes[games] == TRUNCATED]):
            games = games[self.batch.to_move(games) != self.seats[games]]
            self._outcomes[games] = self.batch.prolong(games)
            self._reply(games)
        rewards, self._unpaid = self._unpaid, np.zeros(self.num_envs)
        has_ended, terminated = is_live & (self._outcomes < 0), is_live & (self._outcomes == TERMINATED)
        return Outcome(rewards, terminated, has_ended ^ terminated)

    def cut_short(self, games: Indices) -> None:
        self._outcomes[games] = TRUNCATED

    def is_over(self) -> NDArray[np.bool_]:
        return self._outcomes < 0

    def render(self, mode: str | None) -> list[Any]:
        """Each game as its learner sees it."""
        tables = zip(self.batch.state, self.seats.tolist(), strict=True)
        return [modes.render(mode, self.game, state, seat) for state, seat in tables]

    def observe(self, games: Indices | None = None) -> tuple[Observations, Masks]:
        """The learner's observations and masks in these games, or in all."""
        self.batch.require_start()
        games = self._all if games is None else games
        return self.batch.look(games, self.seats[games])

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """Everything but the opponent itself, as plain arrays that safetensors can store."""
        return {
            "games": self.batch.state.view(np.uint8).reshape(self.num_envs, -1),
            "seats": self.seats.copy(),
            "unpaid": self._unpaid.copy(),
            **self._line_up.snapshot(),
            "decisions": np.array([self.decisions]),
            "generator": np.frombuffer(json.dumps(self.rng.bit_generator.state).encode(), np.uint8).copy(),
        }

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `snapshot` of a batch like this one. Set the opponent first."""
        if snapshot["games"].shape != (self.num_envs, self.game.state_dtype.itemsize):
            raise HandzooError(f"The snapshot is not of {self.num_envs} games of {self.game}.")
        states = snapshot["games"].reshape(-1).view(self.game.state_dtype)
        if (snapshot["seats"] != states["to_move"]).any():
            raise HandzooError("The snapshot holds a game in which it is not the learner's turn.")
        self._line_up.restore(snapshot)
        self.batch.state, self.decisions = states, snapshot["decisions"].item()
        self.seats[:], self._outcomes[:], self._unpaid[:] = (
            snapshot["seats"],
            snapshot["seats"],
            snapshot["unpaid"],
        )
        self.rng.bit_generator.state = json.loads(snapshot["generator"].tobytes())

    def _reply(self, games: Indices) -> None:
        """Let the opponent move in these games until each is over or waits for the learner."""
        while len(games):
            movers = self._outcomes[games]
            seen, dice = self.batch.look(games, movers), self.rng.random(len(games))
            games = self._play(games, self._line_up.act(*seen, games, movers, dice))

    def _play(self, games: Indices, actions: NDArray[Any]) -> Indices:
        moves, waiting = self.batch.play(games, actions), np.empty(len(games), np.intp)
        self.decisions += len(games)
        return waiting[: _settle(self.seats, self._unpaid, self._outcomes, games, *moves, waiting)]


@kernel
def _settle(
    seats: Array,
    unpaid: Array,
    last: Array,
    games: Array,
    rewards: Array,
    outcomes: Array,
    out: Array,
    waiting: Array,
) -> int:
    """Note what a move in each game meant for its learner, and list the games that wait for the opponent."""
    count = 0
    for row, game in enumerate(games):
        unpaid[game] += rewards[row, seats[game]]
        last[game] = TERMINATED if out[row, seats[game]] else outcomes[row]
        waiting[count] = game
        count += last[game] >= 0 and last[game] != seats[game]
    return count


def seats_to_draw(seat: object, game: Game) -> tuple[int, int]:
    if not isinstance(seat, str):
        first = whole_number("seat", seat, 0, game.players - 1)
        return first, first + 1
    if seat != "random":
        raise HandzooError(f"seat must be 'random' or a number from 0 to {game.players - 1}, not {seat!r}.")
    return 0, game.players


def too_many_false_starts(game: Game) -> HandzooError:
    return HandzooError(
        f"{MAX_FALSE_STARTS:,} games of {game} in a row ended before the learner's first turn. "
        "Choose an earlier seat or another opponent."
    )
