"""The training loop that all learners share: play a round, learn from it, and now and then log and save."""

import abc
import time

import numpy as np

from handzoo.agents.trained import Storable
from handzoo.core.files import Tensors
from handzoo.envs.base.agent import Agent
from handzoo.envs.engine.single_agent import BudgetSpentError
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import Settings, SoftSettings

SECONDS_BETWEEN_CHECKPOINTS = 30


class Schedule:
    """Where training stands after `decisions`. Its `progress` runs from 0 to 1."""

    def __init__(self, settings: Settings, decisions: int) -> None:
        self.progress = min(decisions / settings.length, 1.0)

    def temperature(self, settings: SoftSettings) -> float:
        """It falls geometrically, from `temperature` to `final_temperature`."""
        fall = settings.final_temperature / settings.temperature
        return float(settings.temperature * fall**self.progress)


class Learner(abc.ABC):
    """Its whole state is in `snapshot`, and it draws only from the generators that it is handed."""

    @property
    @abc.abstractmethod
    def decisions(self) -> int:
        """Moves made so far, by all seats."""

    @abc.abstractmethod
    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        """Collect one round of experience. Raises `BudgetSpentError` if the budget ends within it."""

    @abc.abstractmethod
    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        """Learn from the last call of `play`."""

    @abc.abstractmethod
    def latest(self) -> Storable:
        """A copy of the policy that is playing now."""

    @abc.abstractmethod
    def result(self) -> Agent:
        """The agent to hand over if training ended now."""

    @abc.abstractmethod
    def snapshot(self) -> Tensors:
        """Its part of a checkpoint. The names are a stored format, which later releases must read."""

    @abc.abstractmethod
    def restore(self, tensors: Tensors) -> None:
        """Go on from a `snapshot`."""


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Random numbers unrelated to those of any other stream, and to a scorecard's with the same seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0xC0DE, *stream)))


def drive(learner: Learner, opponents: Opponents, settings: Settings, seed: int, run: Run) -> Agent:
    """Train for exactly `settings.length` decisions, from the run's checkpoint if it has one."""
    if checkpoint := run.restore():
        learner.restore(section(checkpoint.tensors, "learner"))
        opponents.restore(section(checkpoint.tensors, "opponents"), type(learner.latest()))
    else:
        run.log(0, learner.result())

    def points_due() -> int:
        return learner.decisions * settings.points // settings.length

    saved_at = time.monotonic()
    while learner.decisions < settings.length:
        points_before = points_due()
        train_one_round(learner, opponents, settings, seed)

        is_point = points_due() > points_before
        run.log(learner.decisions, learner.result() if is_point else None)
        if is_point or time.monotonic() > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
            tensors = joined(learner=learner.snapshot(), opponents=opponents.snapshot())
            run.checkpoint(learner.decisions, tensors)
            saved_at = time.monotonic()
    return learner.result()


def train_one_round(learner: Learner, opponents: Opponents, settings: Settings, seed: int) -> None:
    """Play a round and learn from it, unless the budget ends before the round does."""
    rng = generator(seed, learner.decisions)  # A generator for each round leaves no random state to save.
    schedule = Schedule(settings, learner.decisions)
    opponents.update(learner.latest(), schedule.progress)
    try:
        learner.play(schedule, rng)
    except BudgetSpentError:
        return
    learner.learn(schedule, rng)
