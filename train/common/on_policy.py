"""A learner with one actor-critic, which learns from each round of play and then forgets it."""

import abc
from typing import Any, Generic

import numpy as np
import torch
from numpy.typing import NDArray

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.train.common import neural
from handzoo.train.common.experience import Decisions, Experience
from handzoo.train.common.loop import Learner, Schedule
from handzoo.train.common.networks import ActorCritic
from handzoo.train.common.neural import OwnSettings
from handzoo.train.common.sections import joined, section


class OnPolicyLearner(Learner, Generic[OwnSettings]):
    """A subclass gives `play`, which sets `played`, and `loss`."""

    played: Decisions

    def __init__(self, settings: OwnSettings, experience: Experience, model: ActorCritic) -> None:
        self.settings = settings
        self.experience = experience
        self.weights = neural.Weights.of(model, settings)

    @property
    def decisions(self) -> int:
        return self.experience.decisions

    @abc.abstractmethod
    def loss(self, batch: Decisions, schedule: Schedule) -> torch.Tensor:
        """The actor's and the critic's loss on a minibatch."""

    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        self.fit(schedule, rng)
        self.weights.update_average()

    def fit(self, schedule: Schedule, rng: np.random.Generator) -> None:
        """Make `epochs` passes over the last round, in equal minibatches of about `batch_size`."""
        count = len(self.played.actions)
        if count == 0:
            return
        learning_rate = neural.learning_rate(self.settings, schedule.progress)
        minibatches = max(1, round(count / self.settings.batch_size))
        for epoch in range(self.settings.epochs):
            # A round comes already shuffled.
            shuffled = self.played.take(rng.permutation(count)) if epoch else self.played
            for columns in zip(*(np.array_split(column, minibatches) for column in shuffled), strict=True):
                self.weights.descend(self.loss(Decisions(*columns), schedule), learning_rate)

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
        """The array on the learner's device."""
        return torch.as_tensor(array, device=self.settings.device)
