"""Play on the batched env, turned into decisions that each carry a return from their own seat's side."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.game import Game, Moves, States
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.policy import Masks, Observations, sample_actions
from handzoo.envs.engine.batch import Step
from handzoo.envs.engine.kernels import TERMINATED
from handzoo.train.common.opponents import Opponents
from handzoo.train.settings import ActionValueSettings

Indices = NDArray[np.int64]

# From observations and masks to the probabilities and the values of the actions.
Critic = Callable[[Observations, Masks], tuple[Floats, Floats]]


class Decisions(NamedTuple):
    observations: Observations
    masks: Masks
    probabilities: Floats
    actions: Indices
    owners: Indices  # game × players + seat
    returns: Floats  # For a decision that is still waiting, its rewards so far.

    def take(self, rows: Indices) -> Self:
        columns: list[Any] = [column.take(rows, axis=0) for column in self]
        return type(self)(*columns)


class Turn(NamedTuple):
    """One move in every game."""

    decisions: Decisions
    is_learners: NDArray[np.bool_]
    values: Floats  # Of the position, to its mover.
    action_values: Floats  # Of the move made.
    rewards: Floats  # (envs, seats), with each seat's own final value added at a truncation.
    finished: Indices


class Experience:
    """A decision waits, across calls of `play`, until its seat moves again or its game ends."""

    def __init__(
        self, game: Game, settings: ActionValueSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        self.decisions = 0
        self._game, self._settings, self._opponents = game, settings, opponents
        envs, seed = settings.num_envs, int(rng.integers(2**63))
        limit = {"max_moves": settings.episode_moves} if settings.episode_moves else {}
        played = game.from_flags(game.flags | limit)
        self._env = Makers(game.id).batch_env(
            envs, game=played, seed=seed, random_start=settings.random_start
        )
        self._step = self._env.reset()
        self._games = np.arange(envs)
        self._seats = rng.integers(game.players, size=envs)  # The learner's, where it has an opponent.
        self._rivals = LineUp([opponents.policy] * game.players, envs)
        self._rivals.begin(self._games, rng.random)
        template = self._decisions(self._step.action_mask.astype(np.float32), self._games)
        self._waiting = template.take(np.arange(0))

    def play(self, critic: Critic, rng: np.random.Generator) -> Decisions:
        """Make `steps` moves in every game, and hand over, shuffled, the decisions that now have a return."""
        turns = [self._turn(critic, rng) for _ in range(self._settings.steps)]
        is_settled = self._settle(turns)
        earlier = np.ones(len(self._waiting.owners), np.bool_)
        is_learners = np.concatenate([earlier, *(turn.is_learners for turn in turns)])
        columns = zip(self._waiting, *(turn.decisions for turn in turns), strict=True)
        made = Decisions(*map(np.concatenate, columns))
        self._waiting = made.take(np.flatnonzero(is_learners & ~is_settled))
        return made.take(rng.permutation(np.flatnonzero(is_learners & is_settled)))

    def snapshot(self) -> Tensors:
        return {
            "decisions": np.array(self.decisions),
            "games": self._env.state.view(np.uint8),
            "seats": self._seats,
            **self._rivals.snapshot(),
            **self._waiting._asdict(),
        }

    def restore(self, tensors: Tensors) -> None:
        self.decisions = int(tensors["decisions"])
        self._seats = tensors["seats"]
        self._rivals.restore(tensors)
        self._env.state = tensors["games"].view(self._game.state_dtype)
        self._step = self._env.current()
        self._waiting = Decisions(*(tensors[name] for name in Decisions._fields))

    def _turn(self, critic: Critic, rng: np.random.Generator) -> Turn:
        seen = self._step
        probabilities, action_values = critic(seen.observation, seen.action_mask)
        actions = sample_actions(probabilities, rng)
        explorers = np.flatnonzero(rng.random(len(actions)) < self._settings.exploration)
        actions[explorers] = sample_actions(seen.action_mask[explorers].astype(np.float32), rng)
        is_learners = self._is_learners(self._games, seen.player)
        actions = self._with_rivals(
            actions, seen.observation, seen.action_mask, self._games, seen.player, rng
        )
        decisions = self._decisions(probabilities, actions)
        self._step = self._env.step(actions)
        self.decisions += len(actions)
        finished, rewards = self._step.finished, self._rewards(self._step, critic, rng)
        self._seats[finished] = rng.integers(self._game.players, size=len(finished))
        self._rivals.begin(finished, rng.random)
        values = np.einsum("ij,ij->i", probabilities, action_values)
        return Turn(decisions, is_learners, values, action_values[self._games, actions], rewards, finished)

    def _decisions(self, probabilities: Floats, actions: Indices) -> Decisions:
        seen, returns = self._step, np.zeros(len(actions), np.float32)
        owners = self._games * self._game.players + seen.player
        return Decisions(seen.observation, seen.action_mask, probabilities, actions, owners, returns)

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
        rows = np.arange(len(games))
        while len(rows):
            states["truncated"], movers = False, states["to_move"][rows].astype(np.int64)
            seen = game.look(states, rows, movers)
            probabilities, action_values = critic(*seen)
            value = discount * (probabilities * action_values).sum(axis=1)
            if self._settings.negamax:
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
        theirs = np.flatnonzero(~self._is_learners(games, movers))
        rows = observations[theirs], masks[theirs], games[theirs], movers[theirs]
        actions[theirs] = self._rivals.act(*rows, rng.random(len(theirs)))
        return actions

    def _is_learners(self, games: Indices, movers: Indices) -> NDArray[np.bool_]:
        return np.asarray((movers == self._seats[games]) | self._opponents.is_self)

    def _settle(self, turns: list[Turn]) -> NDArray[np.bool_]:
        """Fill in the Q(λ) returns, from the last move back. Tells which are complete, waiting ones first."""
        discount, trace_decay = np.float32(self._settings.discount), np.float32(self._settings.trace_decay)
        ahead = np.zeros((len(self._games), self._game.players), np.float32)
        is_known = np.zeros(ahead.shape, np.bool_)
        settled: list[NDArray[Any]] = []
        for turn in reversed(turns):
            ahead[turn.finished], is_known[turn.finished] = 0, True
            ahead += turn.rewards
            owners, returns = turn.decisions.owners, turn.decisions.returns
            returns[:] = ahead.take(owners)
            settled.append(is_known.take(owners))
            td_error = (returns - turn.action_values) * settled[-1]
            value = discount * (turn.values + trace_decay * td_error)
            if self._settings.negamax:
                ahead[:], is_known[:] = -value[:, None], True
            ahead.put(owners, value)
            is_known.put(owners, True)
        self._waiting.returns[:] += ahead.take(self._waiting.owners)
        return np.concatenate([is_known.take(self._waiting.owners), *reversed(settled)])
