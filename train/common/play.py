"""Many games in progress on the batched env, with the opponents in their seats."""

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
from handzoo.envs.engine.batch import Step
from handzoo.envs.engine.kernels import TERMINATED
from handzoo.train.settings import Settings

Indices = NDArray[np.int64]

# From observations and masks to the probabilities and the values of the actions.
Critic = Callable[[Observations, Masks], tuple[Floats, Floats]]
Look = Callable[[Indices, Indices], tuple[Observations, Masks]]  # At these games, from these seats.


class Turn(NamedTuple):
    """One move in every game."""

    observations: Observations
    masks: Masks
    actions: Indices
    owners: Indices  # game × players + seat
    is_learners: NDArray[np.bool_]
    rewards: Floats  # (envs, seats), with each seat's own final value added at a truncation.
    finished: Indices


class Play:
    """With a `rival`, the learner has one seat, drawn for each episode. With none, it has them all."""

    def __init__(
        self,
        game: Game,
        settings: Settings,
        rival: Agent | None,
        rng: np.random.Generator,
        episode_moves: int | None = None,
        negamax: bool = False,
        is_central: bool = False,
    ) -> None:
        self.decisions, self._is_central = 0, is_central
        self._game, self._settings, self._negamax = game, settings, negamax
        envs, seed = settings.num_envs, int(rng.integers(2**63))
        played = game.from_flags(game.flags | ({"max_moves": episode_moves} if episode_moves else {}))
        self._env = Makers(game.id).batch_env(
            envs, game=played, seed=seed, random_start=settings.random_start
        )
        self.seen = self._env.reset()
        self._games = np.arange(envs)
        self._seats = rng.integers(game.players, size=envs)
        self._rivals = None if rival is None else LineUp([rival] * game.players, envs)
        if self._rivals:
            self._rivals.begin(self._games, rng.random)

    @property
    def owners(self) -> Indices:
        """Whose move it is in each game."""
        return np.asarray(self._games * self._game.players + self.seen.player)

    def for_critic(self) -> Observations:
        """Each mover's observation and then, for a centralised critic, those of the seats that follow."""
        return self._widened(self.seen.observation, self._env.look, self._games, self.seen.player)

    def turn(self, actions: Indices, critic: Critic, rng: np.random.Generator) -> Turn:
        """Play these actions where it is the learner's move. The critic values truncated games."""
        seen, owners = self.seen, self.owners
        is_learners = self._is_learners(self._games, seen.player)
        actions = self._with_rivals(
            actions, seen.observation, seen.action_mask, self._games, seen.player, rng
        )
        self.seen = self._env.step(actions)
        self.decisions += len(actions)
        finished, rewards = self.seen.finished, self._rewards(self.seen, critic, rng)
        self._seats[finished] = rng.integers(self._game.players, size=len(finished))
        if self._rivals:
            self._rivals.begin(finished, rng.random)
        return Turn(seen.observation, seen.action_mask, actions, owners, is_learners, rewards, finished)

    def snapshot(self) -> Tensors:
        own = {"decisions": np.array(self.decisions), "games": self._env.state.view(np.uint8)}
        return own | {"seats": self._seats} | (self._rivals.snapshot() if self._rivals else {})

    def restore(self, tensors: Tensors) -> None:
        self.decisions, self._seats = int(tensors["decisions"]), tensors["seats"]
        if self._rivals:
            self._rivals.restore(tensors)
        self._env.state = tensors["games"].view(self._game.state_dtype)
        self.seen = self._env.current()

    def _rewards(self, step: Step, critic: Critic, rng: np.random.Generator) -> Floats:
        rewards = step.rewards * np.float32(self._settings.reward_scale)
        if step.truncated.any():
            states = step.final_positions()[step.truncated[step.finished]]
            rewards[step.truncated] += self._bootstrap(states, np.flatnonzero(step.truncated), critic, rng)
        return rewards

    def _bootstrap(self, states: States, games: Indices, critic: Critic, rng: np.random.Generator) -> Floats:
        """Each seat's value after truncation. The critic values only movers, so play goes on to each."""
        game, discount = self._game, np.float32(self._settings.discount)
        values, is_due = (
            np.zeros((len(games), game.players), np.float32),
            np.ones((len(games), game.players), bool),
        )
        rows, look = np.arange(len(games)), functools.partial(game.look, states)
        while len(rows):
            states["truncated"], movers = False, states["to_move"][rows].astype(np.int64)
            seen = look(rows, movers)
            probabilities, action_values = critic(self._widened(seen[0], look, rows, movers), seen[1])
            value = discount * (probabilities * action_values).sum(axis=1)
            if self._negamax:
                return np.asarray(
                    value[:, None] * np.where(np.arange(2) == movers[:, None], 1, -1), np.float32
                )
            values[rows, movers] += value * is_due[rows, movers]
            is_due[rows, movers] = False
            going = np.flatnonzero(is_due[rows].any(axis=1))
            rows, movers, seen = rows[going], movers[going], (seen[0][going], seen[1][going])
            actions = self._with_rivals(
                sample_actions(probabilities[going], rng), *seen, games[rows], movers, rng
            )
            paid, outcomes, is_out = cast(Moves, game.play(states, rows, actions))
            self.decisions += len(rows)
            values[rows] += is_due[rows] * paid * self._settings.reward_scale
            is_due[rows] &= ~is_out & (outcomes != TERMINATED)[:, None]
            rows = rows[is_due[rows].any(axis=1)]
        return values

    def _widened(self, own: Observations, look: Look, games: Indices, movers: Indices) -> Observations:
        if not self._is_central:
            return own
        players = self._game.players
        return np.hstack([own, *(look(games, (movers + after) % players)[0] for after in range(1, players))])

    def _with_rivals(
        self,
        actions: Indices,
        observations: Observations,
        masks: Masks,
        games: Indices,
        movers: Indices,
        rng: np.random.Generator,
    ) -> Indices:
        """The learner's actions, with the opponent's in the seats that are not the learner's."""
        if self._rivals is None:
            return actions
        theirs = np.flatnonzero(~self._is_learners(games, movers))
        rows = observations[theirs], masks[theirs], games[theirs], movers[theirs]
        actions[theirs] = self._rivals.act(*rows, rng.random(len(theirs)))
        return actions

    def _is_learners(self, games: Indices, movers: Indices) -> NDArray[np.bool_]:
        return np.asarray((movers == self._seats[games]) | (self._rivals is None))
