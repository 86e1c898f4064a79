"""The loop that all learners share: play, learn, and now and then log and save."""

import abc
import time

import numpy as np

from handzoo.agents.trained import Storable
from handzoo.core.files import Tensors
from handzoo.envs.base.agent import Agent
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import Settings, SoftSection

SECONDS_BETWEEN_CHECKPOINTS = 30


class Learner(abc.ABC):
    """Its whole state is in `snapshot`, and it draws only from the generators that it is handed."""

    @property
    @abc.abstractmethod
    def decisions(self) -> int:
        """Moves made so far, by all seats."""

    @abc.abstractmethod
    def play(self, schedule: "Schedule", rng: np.random.Generator) -> None: ...

    @abc.abstractmethod
    def learn(self, schedule: "Schedule", rng: np.random.Generator) -> None:
        """Learn from the last call of `play`."""

    @abc.abstractmethod
    def latest(self) -> Storable:
        """A copy of the policy that is playing now."""

    @abc.abstractmethod
    def result(self) -> Agent:
        """The policy to hand over if training ended now."""

    @abc.abstractmethod
    def snapshot(self) -> Tensors: ...

    @abc.abstractmethod
    def restore(self, tensors: Tensors) -> None: ...


class Schedule:
    """Where training stands after `decisions`."""

    def __init__(self, settings: Settings, decisions: int) -> None:
        self.progress = min(decisions / settings.length, 1.0)

    def temperature(self, settings: SoftSection) -> float:
        fall = settings.final_temperature / settings.temperature
        return float(settings.temperature * fall**self.progress)


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Random numbers unrelated to those of any other stream, and to a scorecard's with the same seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0xC0DE, *stream)))


def drive(learner: Learner, opponents: Opponents, settings: Settings, seed: int, run: Run) -> Agent:
    if checkpoint := run.restore():
        learner.restore(section(checkpoint.tensors, "learner"))
        opponents.restore(section(checkpoint.tensors, "opponents"), type(learner.latest()))
    else:
        run.log(0, learner.result())
    end, saved_at = settings.length, time.monotonic()
    while (before := learner.decisions) < end:
        # A generator for each round of play leaves no random state to save.
        rng, schedule = generator(seed, before), Schedule(settings, before)
        opponents.update(learner.latest(), schedule.progress)
        learner.play(schedule, rng)
        if learner.decisions <= end:  # A round that overruns the budget is thrown away.
            learner.learn(schedule, rng)
        spent = min(learner.decisions, end)
        is_point = spent * settings.points // end > before * settings.points // end
        run.log(spent, learner.result() if is_point else None)
        if is_point or time.monotonic() > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
            run.checkpoint(spent, joined(learner=learner.snapshot(), opponents=opponents.snapshot()))
            saved_at = time.monotonic()
    return learner.result()
