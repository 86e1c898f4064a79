"""Many games in progress on the batched env, with the opponents in their seats."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game, Moves, States
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.policy import Masks, Observations, sample_actions
from handzoo.envs.base.tally import TALLY
from handzoo.envs.engine.batch import Step
from handzoo.envs.engine.kernels import TERMINATED
from handzoo.envs.engine.single_agent import BudgetSpentError
from handzoo.train.settings import Settings

Indices = NDArray[np.int64]

# From observations and masks to the probabilities and the values of the actions.
Critic = Callable[[Observations, Masks], tuple[Floats, Floats]]
Look = Callable[[Indices, Indices], tuple[Observations, Masks]]  # At these games, from these seats.


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlayOptions:
    """How a learner's play departs from its policy's own in the real game.

    Attributes:
        exploration: The chance of a uniformly random move, ε.
        episode_moves: A move limit in place of the game's own.
        negamax: A position's value to the seat that waits is minus its value to the mover.
        is_central: The critic is shown every seat's observation.
    """

    exploration: float = 0.0
    episode_moves: int | None = None
    negamax: bool = False
    is_central: bool = False


ON_POLICY = PlayOptions()


class Turn(NamedTuple):
    """One move in every game."""

    observations: Observations
    masks: Masks
    actions: Indices
    owners: Indices  # Who moved, as game × players + seat.
    is_learners: NDArray[np.bool_]
    rewards: Floats  # (envs, seats), with each seat's own final value added at a truncation.
    finished: Indices  # The games that this move ended.


class Positions(NamedTuple):
    """Some games, each as the seat to move sees it."""

    observations: Observations
    masks: Masks
    games: Indices
    movers: Indices


class Play:
    """With a `rival`, the learner has one seat, drawn for each episode. With none, it has them all.

    Attributes:
        seen: The games as they stand.
        decisions: Moves made so far, by all seats.
        budget: Play stops in the middle of a turn when `decisions` reaches it.
    """

    def __init__(
        self,
        game: Game,
        settings: Settings,
        rival: Agent | None,
        rng: np.random.Generator,
        options: PlayOptions = ON_POLICY,
    ) -> None:
        self._game = game
        self._settings = settings
        self._options = options
        self.decisions = 0
        self.budget = settings.length

        move_limit = {"max_moves": options.episode_moves} if options.episode_moves else {}
        self._env = Makers(game.id).batch_env(
            settings.num_envs,
            game=game.from_flags(game.flags | move_limit),
            seed=int(rng.integers(2**63)),
            random_start=settings.random_start,
        )
        self.seen = self._env.reset()
        self._games = np.arange(settings.num_envs)
        self._seats = rng.integers(game.players, size=settings.num_envs)  # The learner's.
        self._rivals = None if rival is None else LineUp([rival] * game.players, settings.num_envs)
        if self._rivals:
            self._rivals.begin(self._games, rng.random)

    @property
    def owners(self) -> Indices:
        """Whose move it is in each game, as game × players + seat."""
        return np.asarray(self._games * self._game.players + self.seen.player)

    def for_critic(self) -> Observations:
        """Each mover's observation and then, for a centralised critic, those of the seats that follow."""
        return self._critic_inputs(self.seen.observation, self._env.look, self._games, self.seen.player)

    def turn(self, actions: Indices, critic: Critic, rng: np.random.Generator) -> Turn:
        """Play these actions where it is the learner's move. The critic values truncated games."""
        before = Positions(self.seen.observation, self.seen.action_mask, self._games, self.seen.player)
        owners = self.owners
        is_learners = self._is_learners(before)
        actions = self._with_rivals(actions, before, rng)

        self._step(actions)
        rewards = self._rewards(self.seen, critic, rng)

        finished = self.seen.finished
        self._seats[finished] = rng.integers(self._game.players, size=len(finished))
        if self._rivals:
            self._rivals.begin(finished, rng.random)
        return Turn(before.observations, before.masks, actions, owners, is_learners, rewards, finished)

    def snapshot(self) -> Tensors:
        """The games in progress, with the seats and the opponents that they drew."""
        own: Tensors = {
            "decisions": np.array(self.decisions),
            "games": self._env.state.view(np.uint8),
            "seats": self._seats,
        }
        return own | (self._rivals.snapshot() if self._rivals else {})

    def restore(self, tensors: Tensors) -> None:
        """Go on from a `snapshot`."""
        self.decisions = int(tensors["decisions"])
        self._seats = tensors["seats"]
        if self._rivals:
            self._rivals.restore(tensors)
        self._env.state = tensors["games"].view(self._game.state_dtype)
        self.seen = self._env.current()

    def _spend(self, moves: int) -> int:
        """Count as many of these moves as the budget has left, and return that number."""
        allowed = min(moves, max(self.budget - self.decisions, 0))
        self.decisions += allowed
        return allowed

    def _step(self, actions: Indices) -> None:
        allowed = self._spend(len(actions))
        if allowed < len(actions):
            self.seen = self._env.step(actions, active=self._games < allowed)
            raise BudgetSpentError(f"The budget of {self.budget:,} decisions is spent.")
        self.seen = self._env.step(actions)

    def _step_on(self, states: States, rows: Indices, actions: Indices) -> Moves:
        """A move in games that the env has already truncated."""
        allowed = self._spend(len(rows))
        moves = self._game.play(states, rows[:allowed], actions[:allowed])
        TALLY.decisions += allowed
        if allowed < len(rows):
            raise BudgetSpentError(f"The budget of {self.budget:,} decisions is spent.")
        return cast(Moves, moves)

    def _rewards(self, step: Step, critic: Critic, rng: np.random.Generator) -> Floats:
        rewards = step.rewards * np.float32(self._settings.reward_scale)
        if step.truncated.any():
            states = step.final_positions()[step.truncated[step.finished]]
            rewards[step.truncated] += self._bootstrap(states, np.flatnonzero(step.truncated), critic, rng)
        return rewards

    def _bootstrap(self, states: States, games: Indices, critic: Critic, rng: np.random.Generator) -> Floats:
        """Each seat's value after truncation. The critic values only movers, so play goes on to each."""
        discount = np.float32(self._settings.discount)
        look = functools.partial(self._game.look, states)
        values = np.zeros((len(games), self._game.players), np.float32)
        is_due = np.ones(values.shape, np.bool_)  # The seats that have no value yet.
        rows = np.arange(len(games))
        while len(rows):
            states["truncated"] = False
            movers = states["to_move"][rows].astype(np.int64)
            observations, masks = look(rows, movers)
            inputs = self._critic_inputs(observations, look, rows, movers)
            probabilities, action_values = critic(inputs, masks)
            value = discount * (probabilities * action_values).sum(axis=1)
            if self._options.negamax:
                signs = np.where(np.arange(2) == movers[:, None], 1, -1)
                return np.asarray(value[:, None] * signs, np.float32)
            values[rows, movers] += value * is_due[rows, movers]
            is_due[rows, movers] = False

            going = np.flatnonzero(is_due[rows].any(axis=1))
            rows = rows[going]
            positions = Positions(observations[going], masks[going], games[rows], movers[going])
            actions = self._with_rivals(sample_actions(probabilities[going], rng), positions, rng)
            rewards, outcomes, is_out = self._step_on(states, rows, actions)
            values[rows] += is_due[rows] * rewards * self._settings.reward_scale
            is_due[rows] &= ~is_out & (outcomes != TERMINATED)[:, None]
            rows = rows[is_due[rows].any(axis=1)]
        return values

    def _critic_inputs(self, own: Observations, look: Look, games: Indices, movers: Indices) -> Observations:
        if not self._options.is_central:
            return own
        players = self._game.players
        others = [look(games, (movers + after) % players)[0] for after in range(1, players)]
        return np.hstack([own, *others])

    def _with_rivals(self, actions: Indices, positions: Positions, rng: np.random.Generator) -> Indices:
        """The learner's actions, with the opponent's in the seats that are not the learner's."""
        if self._rivals is None:
            return actions
        theirs = np.flatnonzero(~self._is_learners(positions))
        actions[theirs] = self._rivals.act(
            positions.observations[theirs],
            positions.masks[theirs],
            positions.games[theirs],
            positions.movers[theirs],
            rng.random(len(theirs)),
        )
        return actions

    def _is_learners(self, positions: Positions) -> NDArray[np.bool_]:
        return np.asarray((positions.movers == self._seats[positions.games]) | (self._rivals is None))
