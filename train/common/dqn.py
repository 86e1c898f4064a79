"""A learned best response: deep Q-learning with replay and a target network (Mnih et al., 2015).

A transition runs from one of a seat's decisions to its next, or to the end of the episode.
"""

import copy
from typing import Any

import numpy as np
import torch

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, sample_actions
from handzoo.train.common import neural
from handzoo.train.common.memory import Memory, Rows
from handzoo.train.common.play import Indices, Turn
from handzoo.train.common.sections import joined, section
from handzoo.train.settings import DQNSettings


class Transitions:
    """Holds each seat's last decision until what followed it is known."""

    def __init__(self, game: Game, envs: int) -> None:
        self._players, owners = game.players, envs * game.players
        self._open: Tensors = {
            "observations": np.zeros((owners, game.observation_size), np.float32),
            "actions": np.zeros(owners, np.int64),
            "rewards": np.zeros(owners, np.float32),
            "is_open": np.zeros(owners, np.bool_),
        }

    def close(self, turn: Turn) -> list[Rows]:
        """The transitions that end at this turn's positions, and those that end with its finished games."""
        held, is_open = self._open, self._open["is_open"]
        again = np.flatnonzero(is_open[turn.owners])
        going_on = self._rows(turn.owners[again], turn.observations[again], turn.masks[again])
        held["observations"][turn.owners], held["actions"][turn.owners] = turn.observations, turn.actions
        held["rewards"][turn.owners], is_open[turn.owners] = 0, turn.is_learners
        held["rewards"] += turn.rewards.reshape(-1)
        seats = (turn.finished[:, None] * self._players + np.arange(self._players)).reshape(-1)
        ended = seats[is_open[seats]]
        is_open[ended] = False
        nothing: list[Any] = [np.zeros((len(ended), each.shape[1]), each.dtype) for each in turn[:2]]
        return [going_on, self._rows(ended, *nothing)]

    def snapshot(self) -> Tensors:
        return self._open

    def restore(self, tensors: Tensors) -> None:
        self._open = {name: array.copy() for name, array in tensors.items()}

    def _rows(self, owners: Indices, observations: Observations, masks: Masks) -> Rows:
        began = {name: self._open[name][owners] for name in ("observations", "actions", "rewards")}
        return began | {"next_observations": observations, "next_masks": masks}


class DQN:
    def __init__(self, game: Game, settings: DQNSettings, model: neural.ActorCritic) -> None:
        self._settings, self._updates, self._fresh = settings, 0, 0
        self.weights, self._target = neural.Weights.of(model, settings), copy.deepcopy(model)
        self._transitions, self._replay = Transitions(game, settings.num_envs), Memory(settings.replay_size)

    def critic(self, observations: Observations, masks: Masks) -> tuple[Floats, Floats]:
        """The greedy policy, and the values of the actions."""
        _, values = self.weights.model.judge(observations, masks)
        best = np.where(masks != 0, values, -np.inf).argmax(axis=1)
        return np.eye(masks.shape[1], dtype=np.float32)[best], values

    def choose(
        self, observations: Observations, masks: Masks, progress: float, rng: np.random.Generator
    ) -> Indices:
        """ε-greedy, with an ε that falls linearly to nothing."""
        epsilon = self._settings.exploration * (1 - progress)
        explores = rng.random((len(masks), 1)) < epsilon
        return sample_actions(np.where(explores, masks, self.critic(observations, masks)[0]), rng)

    def remember(self, turn: Turn, rng: np.random.Generator) -> None:
        for rows in self._transitions.close(turn):
            self._replay.add(rows, rng)
            self._fresh += len(rows["actions"])

    def learn(self, rate: float, rng: np.random.Generator) -> None:
        """Replay `epochs` transitions for each new one."""
        settings = self._settings
        steps, self._fresh = divmod(self._fresh, settings.batch_size)
        for _ in range(steps * settings.epochs):
            batch = self._replay.sample(settings.batch_size, rng, settings.device)
            self.weights.descend(self.loss(batch), rate)
            self._updates += 1
            if self._updates % settings.target_interval == 0:
                self._target.load_state_dict(self.weights.model.state_dict())
        self.weights.update_average()

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        """The squared error against the reward plus the target network's best value, where a move is left."""
        with torch.no_grad():
            is_legal = batch["next_masks"].T != 0
            best = self._target.values(batch["next_observations"]).masked_fill(~is_legal, -torch.inf).amax(0)
            aims = batch["rewards"] + self._settings.discount * best.where(is_legal.any(0), 0)
        values = self.weights.model.values(batch["observations"]).gather(0, batch["actions"][None])
        return (values - aims).square().mean()

    def policy(self) -> NetworkPolicy:
        """Its logits are the averaged network's action values, so it is meant to be played greedily."""
        return self.weights.average.policy(self.weights.average.critic)

    def snapshot(self) -> Tensors:
        return {"counts": np.array([self._updates, self._fresh])} | joined(
            weights=self.weights.snapshot(),
            target=self._target.snapshot(),
            transitions=self._transitions.snapshot(),
            replay=self._replay.snapshot(),
        )

    def restore(self, tensors: Tensors) -> None:
        self._updates, self._fresh = tensors["counts"].tolist()
        self.weights.restore(section(tensors, "weights"))
        self._target.restore(section(tensors, "target"))
        self._transitions.restore(section(tensors, "transitions"))
        self._replay.restore(section(tensors, "replay"))
