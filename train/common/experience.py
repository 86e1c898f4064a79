"""Play on the batched env, turned into decisions that each carry a return from their own seat's side."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.game import Game
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.policy import Masks, Observations, sample_actions
from handzoo.envs.engine.batch import Step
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
        is_learners = (seen.player == self._seats) | self._opponents.is_self
        theirs = np.flatnonzero(~is_learners)
        rows = seen.observation[theirs], seen.action_mask[theirs], theirs, seen.player[theirs]
        actions[theirs] = self._rivals.act(*rows, rng.random(len(theirs)))
        decisions = self._decisions(probabilities, actions)
        self._step = self._env.step(actions)
        self.decisions += len(actions)
        finished = self._step.finished
        self._seats[finished] = rng.integers(self._game.players, size=len(finished))
        self._rivals.begin(finished, rng.random)
        values = np.einsum("ij,ij->i", probabilities, action_values)
        rewards = self._rewards(self._step, critic)
        return Turn(decisions, is_learners, values, action_values[self._games, actions], rewards, finished)

    def _decisions(self, probabilities: Floats, actions: Indices) -> Decisions:
        seen, returns = self._step, np.zeros(len(actions), np.float32)
        owners = self._games * self._game.players + seen.player
        return Decisions(seen.observation, seen.action_mask, probabilities, actions, owners, returns)

    def _rewards(self, step: Step, critic: Critic) -> Floats:
        rewards = step.rewards * np.float32(self._settings.reward_scale)
        if step.truncated.any():
            finals = step.final_observation[step.truncated[step.finished]]
            finals = finals.reshape(-1, self._game.observation_size)
            # The moves that each seat would have: none for one that is out, whose value is then zero.
            _, masks = self._game.encode(self._game.decode(finals), 0)
            probabilities, action_values = critic(finals, masks)
            values = (probabilities * action_values * masks).sum(axis=1).reshape(-1, self._game.players)
            if self._settings.negamax:
                values = -values[:, ::-1]  # The last mover's value is minus that of the seat now to move.
            rewards[step.truncated] += self._settings.discount * values
        return rewards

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
