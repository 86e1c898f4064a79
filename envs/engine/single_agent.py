"""The episodes of the Gymnasium vector env and the Stable-Baselines3 env, many at a time."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import kernel
from handzoo.envs.base.actions import action_numbers, one_for_each
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.envs.base.tally import TALLY
from handzoo.envs.engine.episodes import MAX_FALSE_STARTS, EpisodeOptions, Episodes
from handzoo.envs.engine.games import Indices
from handzoo.envs.engine.kernels import TERMINATED, TRUNCATED, Array, Moves


class BudgetSpentError(HandzooError):
    """The last decision of a budget has been made."""


class Outcome(NamedTuple):
    """What the learners' moves, and the replies to them, came to."""

    rewards: NDArray[np.float64]  # (envs,)
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class SingleAgentBatch(Episodes):
    """Episodes in many games at once, whose opponent is asked about all of them together.

    Attributes:
        decisions: The moves made so far, by all seats.
        budget: If set, play stops when `decisions` reaches it, in the middle of a step, with a
            `BudgetSpentError`.
    """

    def __init__(
        self, game: Game, num_envs: int, opponent: Any, options: EpisodeOptions, seed: int | None = None
    ) -> None:
        super().__init__(game, num_envs, opponent, options, seed)
        self.num_envs = self.games.count
        self.decisions = 0
        self.budget: int | None = None
        self._num_actions = game.num_actions
        self._unpaid = np.zeros(self.num_envs)  # Rewards that no step has handed over yet.
        self._outcomes = np.zeros(self.num_envs, np.int64)  # Of each game's last move, for its learner.

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        """Each game is dealt as it would be alone with its seed. None leaves it as it is."""
        self.games.seed_each(seeds)
        if given := [int(seed) for seed in seeds if seed is not None]:
            self.rng = np.random.default_rng(given)

    def reset(self, seed: int | None = None) -> None:
        """Restart every game."""
        if seed is not None:
            self.seed(seed)
        self.restart(self._all)

    def restart(self, games: Indices) -> None:
        """Start these games again, and play each up to the learner's first turn."""
        for _ in range(MAX_FALSE_STARTS):
            if not len(games):
                return
            movers = self.games.start(games)
            seats = self.rng.integers(*self._seats_to_draw, len(games))
            self.seats[games] = seats
            self._outcomes[games] = movers
            self._unpaid[games] = 0
            self._line_up.begin(games, self.rng.random)
            self._await_turns(games[movers != seats])
            games = games[self._outcomes[games] < 0]
        raise self._too_many_false_starts()

    def step(self, actions: ArrayLike) -> Outcome:
        """Play each learner's action and the replies. A game that is over is left alone until `restart`."""
        self.games.require_start()
        is_live = self._outcomes >= 0
        (games,) = is_live.nonzero()
        self._await_turns(self._play(games, one_for_each(actions, self.num_envs)[games]))
        if self._finishes_turn:
            self._finish_turns(games[self._outcomes[games] == TRUNCATED])
        rewards = self._unpaid
        self._unpaid = np.zeros(self.num_envs)
        terminated = is_live & (self._outcomes == TERMINATED)
        truncated = is_live & (self._outcomes == TRUNCATED)
        return Outcome(rewards, terminated, truncated)

    def cut_short(self, games: Indices) -> None:
        """End these games' episodes where they stand."""
        self._outcomes[games] = TRUNCATED

    def is_over(self) -> NDArray[np.bool_]:
        """Whether each game waits for `restart`."""
        return self._outcomes < 0

    def observe(self, games: Indices | None = None) -> tuple[Observations, Masks]:
        """The learner's observations and masks in these games, or in all."""
        self.games.require_start()
        games = self._all if games is None else games
        return self.game.look(self.games.states, games, self.seats[games])

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """Everything but the opponent itself, as plain arrays that safetensors can store."""
        self.games.require_start()
        generator = json.dumps(self.rng.bit_generator.state).encode()
        return {
            "games": self.games.states.view(np.uint8).reshape(self.num_envs, -1).copy(),
            "seats": self.seats.copy(),
            "unpaid": self._unpaid.copy(),
            **self._line_up.snapshot(),
            "decisions": np.array([self.decisions]),
            "generator": np.frombuffer(generator, np.uint8).copy(),
        }

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `snapshot` of a batch like this one. Set the opponent first."""
        if snapshot["games"].shape != (self.num_envs, self.game.state_dtype.itemsize):
            raise HandzooError(f"The snapshot is not of {self.num_envs} games of {self.game}.")
        states = snapshot["games"].reshape(-1).view(self.game.state_dtype)
        if (snapshot["seats"] != states["to_move"]).any():
            raise HandzooError("The snapshot holds a game in which it is not the learner's turn.")
        self._line_up.restore(snapshot)
        self.games.assign(states)
        self.decisions = snapshot["decisions"].item()
        self.seats[:] = snapshot["seats"]
        self._outcomes[:] = snapshot["seats"]
        self._unpaid[:] = snapshot["unpaid"]
        self.rng.bit_generator.state = json.loads(snapshot["generator"].tobytes())

    def _await_turns(self, games: Indices) -> None:
        """Let the opponent move in these games until each is over or waits for the learner."""
        while len(games):
            games = self._reply(games, self._outcomes[games])

    def _finish_turns(self, games: Indices) -> None:
        """Let the opponent move in these truncated games until each is won or waits for the learner."""
        while len(games):
            # The episode stays truncated, but the game may go on, so the learner's mask shows its moves.
            self._outcomes[games] = TRUNCATED
            self.games.states["truncated"][games] = False
            games = games[self.games.to_move(games) != self.seats[games]]
            if len(games):
                self._reply(games, self.games.to_move(games))
            games = games[self._outcomes[games] != TERMINATED]

    def _reply(self, games: Indices, movers: NDArray[np.int64]) -> Indices:
        """One move of the opponent's in each game. Returns those that wait for another."""
        observations, masks = self.game.look(self.games.states, games, movers)
        actions = self._line_up.act(observations, masks, games, movers, self.rng.random(len(games)))
        return self._play(games, actions)

    def _play(self, games: Indices, actions: NDArray[Any]) -> Indices:
        """One move in each game. Returns those that then wait for the opponent."""
        if self.budget is not None and self.decisions + len(games) > self.budget:
            left = self.budget - self.decisions
            if left > 0:
                self._play(games[:left], actions[:left])
            raise BudgetSpentError(f"The budget of {self.budget:,} decisions is spent.")
        states = self.games.states
        numbers = action_numbers(actions, self._num_actions)
        moves = self.game.play(states, games, numbers, may_forfeit=False)
        while not isinstance(moves, Moves):
            self._referee.object_to(actions.item(moves), states, games[moves])
            moves = self.game.play(states, games, numbers, may_forfeit=True)
        made = len(games)
        self.decisions += made
        TALLY.decisions += made
        waiting = np.empty(made, np.intp)
        count = _settle((self.seats, self._unpaid, self._outcomes), games, tuple(moves), waiting)
        return waiting[:count]


@kernel
def _settle(learners: Any, games: Array, moves: Any, waiting: Array) -> int:
    """Note what a move in each game meant for its learner, and list the games that wait for the opponent."""
    seats, unpaid, last_outcomes = learners
    rewards, outcomes, is_out = moves
    count = 0
    for row, game in enumerate(games):
        seat = seats[game]
        outcome = TERMINATED if is_out[row, seat] else outcomes[row]
        unpaid[game] += rewards[row, seat]
        last_outcomes[game] = outcome
        waiting[count] = game
        count += outcome >= 0 and outcome != seat
    return count
