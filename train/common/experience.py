"""Play, turned into decisions that each carry a return from their own seat's side."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, sample_actions
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.play import Critic, Indices, Play, Turn
from handzoo.train.settings import SoftSettings

# From observations, masks and the critic's probabilities to what each mover pays the other seats.
Penalty = Callable[[Observations, Masks, Floats], Floats]


class Decisions(NamedTuple):
    observations: Observations
    masks: Masks
    probabilities: Floats
    actions: Indices
    owners: Indices
    returns: Floats  # For a decision that is still waiting, its rewards so far.

    def take(self, rows: Indices) -> Self:
        columns: list[Any] = [column.take(rows, axis=0) for column in self]
        return type(self)(*columns)


class Valued(NamedTuple):
    turn: Turn
    decisions: Decisions
    values: Floats  # Of the position, to its mover, before any penalty.
    action_values: Floats  # Of the move made.
    penalties: Floats | None


class Experience:
    """A decision waits, across calls of `play`, until its seat moves again or its game ends."""

    def __init__(
        self,
        game: Game,
        settings: SoftSettings,
        opponents: Opponents,
        rng: np.random.Generator,
        *,
        exploration: float = 0.0,
        episode_moves: int | None = None,
        negamax: bool = False,
        is_central: bool = False,
    ) -> None:
        self._players, self._settings = game.players, settings
        self._exploration, self._negamax = exploration, negamax
        self._play = Play(game, settings, opponents.rival, rng, episode_moves, negamax, is_central)
        observations, owners = self._play.for_critic(), self._play.owners
        masks, returns = self._play.seen.action_mask, np.zeros(len(owners), np.float32)
        template = Decisions(observations, masks, masks.astype(np.float32), owners, owners, returns)
        self._waiting = template.take(np.arange(0))

    @property
    def decisions(self) -> int:
        return self._play.decisions

    def play(self, critic: Critic, rng: np.random.Generator, penalty: Penalty | None = None) -> Decisions:
        """Make `steps` moves in every game, and hand over, shuffled, the decisions that now have a return.

        A return holds the penalties of all later moves, but not that of its own.
        """
        turns = [self._turn(critic, penalty, rng) for _ in range(self._settings.steps)]
        is_settled = self._settle(turns)
        earlier = np.ones(len(self._waiting.owners), np.bool_)
        is_learners = np.concatenate([earlier, *(each.turn.is_learners for each in turns)])
        columns = zip(self._waiting, *(each.decisions for each in turns), strict=True)
        made = Decisions(*map(np.concatenate, columns))
        self._waiting = made.take(np.flatnonzero(is_learners & ~is_settled))
        return made.take(rng.permutation(np.flatnonzero(is_learners & is_settled)))

    def snapshot(self) -> Tensors:
        return self._play.snapshot() | self._waiting._asdict()

    def restore(self, tensors: Tensors) -> None:
        self._play.restore(tensors)
        self._waiting = Decisions(*(tensors[name] for name in Decisions._fields))

    def _turn(self, critic: Critic, penalty: Penalty | None, rng: np.random.Generator) -> Valued:
        observations, masks = self._play.for_critic(), self._play.seen.action_mask
        probabilities, action_values = critic(observations, masks)
        actions = sample_actions(probabilities, rng)
        explorers = np.flatnonzero(rng.random(len(actions)) < self._exploration)
        actions[explorers] = sample_actions(masks[explorers].astype(np.float32), rng)
        turn, returns = self._play.turn(actions, critic, rng), np.zeros(len(actions), np.float32)
        return Valued(
            turn,
            Decisions(observations, masks, probabilities, turn.actions, turn.owners, returns),
            np.einsum("ij,ij->i", probabilities, action_values),
            action_values[np.arange(len(actions)), turn.actions],
            penalty(observations, masks, probabilities) * turn.is_learners if penalty else None,
        )

    def _settle(self, turns: list[Valued]) -> NDArray[np.bool_]:
        """Fill in the Q(λ) returns, from the last move back. Tells which are complete, waiting ones first."""
        discount, trace_decay = np.float32(self._settings.discount), np.float32(self._settings.trace_decay)
        ahead = np.zeros((self._settings.num_envs, self._players), np.float32)
        is_known = np.zeros(ahead.shape, np.bool_)
        settled: list[NDArray[Any]] = []
        for turn, decisions, values, action_values, penalties in reversed(turns):
            ahead[turn.finished], is_known[turn.finished] = 0, True
            ahead += turn.rewards
            owners, returns = turn.owners, decisions.returns
            returns[:] = ahead.take(owners)
            settled.append(is_known.take(owners))
            td_error = (returns - action_values) * settled[-1]
            if penalties is not None:
                values = values - penalties
                ahead += penalties[:, None] / max(self._players - 1, 1)
            value = discount * (values + trace_decay * td_error)
            if self._negamax:
                ahead[:], is_known[:] = -value[:, None], True
            ahead.put(owners, value)
            is_known.put(owners, True)
        self._waiting.returns[:] += ahead.take(self._waiting.owners)
        return np.concatenate([is_known.take(self._waiting.owners), *reversed(settled)])
