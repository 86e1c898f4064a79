"""A learner with one actor-critic, which learns from each round of play and then forgets it."""

import abc
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.envs.base.game import Game
from handzoo.train.common import neural
from handzoo.train.common.experience import Decisions, Experience
from handzoo.train.common.loop import Learner, Schedule
from handzoo.train.common.sections import joined, section
from handzoo.train.settings import NeuralSettings

Own = TypeVar("Own", bound=NeuralSettings)


class OnPolicyLearner(Learner, Generic[Own]):
    played: Decisions  # By the last call of `play`.

    def __init__(self, game: Game, settings: Own, experience: Experience, rng: np.random.Generator) -> None:
        self.settings, self.experience = settings, experience
        self.weights = neural.Weights.of(self.network(game, rng), settings)

    def network(self, game: Game, rng: np.random.Generator) -> neural.ActorCritic:
        return neural.ActorCritic(game, self.settings, game.num_actions, rng)

    @property
    def decisions(self) -> int:
        return self.experience.decisions

    @abc.abstractmethod
    def loss(self, batch: Decisions, schedule: Schedule) -> torch.Tensor: ...

    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        self.fit(schedule, rng)
        self.weights.update_average()

    def fit(self, schedule: Schedule, rng: np.random.Generator) -> None:
        rate, count = neural.learning_rate(self.settings, schedule.progress), len(self.played.actions)
        batches = max(1, round(count / self.settings.batch_size))
        for epoch in range(self.settings.epochs if count else 0):
            played = self.played.take(rng.permutation(count)) if epoch else self.played
            for columns in zip(*(np.array_split(column, batches) for column in played), strict=True):
                self.weights.descend(self.loss(Decisions(*columns), schedule), rate)

    def latest(self) -> NetworkPolicy:
        return self.weights.model.policy()

    def result(self) -> NetworkPolicy:
        return self.weights.average.policy()

    def snapshot(self) -> Tensors:
        return joined(weights=self.weights.snapshot(), experience=self.experience.snapshot())

    def restore(self, tensors: Tensors) -> None:
        self.weights.restore(section(tensors, "weights"))
        self.experience.restore(section(tensors, "experience"))

    def tensor(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.as_tensor(array, device=self.settings.device)
