"""Tabular expected SARSA(λ) (Sutton and Barto, 2018), played by a softmax that cools."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from handzoo.agents.trained import TablePolicy, look_up, masked_softmax, observation_keys
from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.train.common.experience import Experience
from handzoo.train.common.loop import Learner, Schedule, drive, generator
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import TabularSettings

__all__ = ["learn"]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Agent:
    checked = TabularSettings.for_game(game, settings)
    opponents = Opponents(game, checked)
    return drive(Tabular(game, checked, opponents, generator(seed)), opponents, checked, seed, run)


class Tabular(Learner):
    def __init__(
        self, game: Game, settings: TabularSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        self._settings = settings
        self._experience = Experience(game, settings, opponents, rng, **settings.off_policy)
        self._keys = np.zeros(0, np.uint64)
        self._values = np.zeros((0, game.num_actions), np.float32)
        self._visits = np.zeros((0, game.num_actions), np.int64)

    @property
    def decisions(self) -> int:
        return self._experience.decisions

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        self._played = self._experience.play(
            functools.partial(self._critic, schedule.temperature(self._settings)), rng
        )

    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        rows = self._rows(observation_keys(self._played.observations))
        cells, which = np.unique(rows * self._values.shape[1] + self._played.actions, return_inverse=True)
        counts = np.bincount(which)
        means = np.bincount(which, self._played.returns) / counts
        values, visits = self._values.reshape(-1), self._visits.reshape(-1)
        visits[cells] += counts
        # A plain mean at first; then each sample weighs `learning_rate`, so that old opponents are forgotten.
        shares = np.maximum(counts / visits[cells], 1 - (1 - self._settings.learning_rate) ** counts)
        values[cells] += shares * (means - values[cells])

    def latest(self) -> TablePolicy:
        temperature = Schedule(self._settings, self.decisions).temperature(self._settings)
        return TablePolicy(self._keys, self._values / np.float32(temperature))

    def result(self) -> TablePolicy:
        return self.latest()

    def snapshot(self) -> Tensors:
        table: Tensors = {"keys": self._keys, "values": self._values, "visits": self._visits}
        return table | joined(experience=self._experience.snapshot())

    def restore(self, tensors: Tensors) -> None:
        self._keys, self._values, self._visits = tensors["keys"], tensors["values"], tensors["visits"]
        self._experience.restore(section(tensors, "experience"))

    def _critic(self, temperature: float, observations: Observations, masks: Masks) -> tuple[Floats, Floats]:
        values = look_up(self._keys, self._values, observations)
        return masked_softmax(values / np.float32(temperature), masks), values

    def _rows(self, keys: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """Each key's row, which is added if it is new."""
        distinct, which = np.unique(keys, return_inverse=True)
        places = np.searchsorted(self._keys, distinct)
        is_new = places == np.searchsorted(self._keys, distinct, side="right")
        if is_new.any():
            self._keys = np.insert(self._keys, places[is_new], distinct[is_new])
            self._values = np.insert(self._values, places[is_new], 0, axis=0)
            self._visits = np.insert(self._visits, places[is_new], 0, axis=0)
        return np.searchsorted(self._keys, distinct)[which]
