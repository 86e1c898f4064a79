"""Training a network: its optimizer, the average of its weights, and torch's settings."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import numpy as np
import torch

from handzoo.core.files import Tensors
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.train.common.loop import Learner, drive, generator
from handzoo.train.common.networks import CPU_HAS_HALF as CPU_HAS_HALF
from handzoo.train.common.networks import ActorCritic, to_arrays, to_tensors
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.common.soap import Soap
from handzoo.train.runs.run import Run
from handzoo.train.settings import NeuralSettings

OPTIMIZERS: dict[str, Any] = {"soap": Soap, "adam": torch.optim.Adam}

OwnSettings = TypeVar("OwnSettings", bound=NeuralSettings)


class Weights:
    """A network in training, with its optimizer and its running average."""

    def __init__(self, model: ActorCritic, optimizer: torch.optim.Optimizer, averaging: float) -> None:
        self.model = model
        self.optimizer = optimizer
        self.average = copy.deepcopy(model)
        self._averaging = averaging
        self._updates = 0  # Of the average.

    @classmethod
    def of(cls, model: ActorCritic, settings: NeuralSettings) -> Self:
        """Move the model to the device that the settings name, and give it their optimizer."""
        optimizer = OPTIMIZERS[settings.optimizer](model.to(settings.device).parameters(), lr=0.0)
        return cls(model, optimizer, settings.averaging)

    def descend(self, loss: torch.Tensor, learning_rate: float) -> None:
        """Make one gradient step."""
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        self.optimizer.step()

    @torch.no_grad()
    def update_average(self) -> None:
        """Polyak averaging: self-play circles an equilibrium, so its average is nearer than any iterate."""
        for average, latest in zip(self.average.parameters(), self.model.parameters(), strict=True):
            average.lerp_(latest, 1 / (1 + self._averaging * self._updates))
        self._updates += 1

    def snapshot(self) -> Tensors:
        """Both networks, and the optimizer's state for each parameter under that parameter's index."""
        networks = joined(model=self.model.snapshot(), average=self.average.snapshot())
        states = self.optimizer.state_dict()["state"]
        optimizer = joined(**{str(index): to_arrays(state) for index, state in states.items()})
        return networks | optimizer | {"updates": np.array(self._updates)}

    def restore(self, tensors: Tensors) -> None:
        """Go on from a `snapshot`."""
        self._updates = int(tensors["updates"])
        self.model.restore(section(tensors, "model"))
        self.average.restore(section(tensors, "average"))
        saved = self.optimizer.state_dict()
        states = {}
        for index in saved["param_groups"][0]["params"]:
            if state := section(tensors, str(index)):  # A parameter that has had no gradient has none.
                states[index] = to_tensors(state)
        self.optimizer.load_state_dict(saved | {"state": states})


def train(
    make: Callable[[Game, OwnSettings, Opponents, np.random.Generator], Learner],
    game: Game,
    settings: OwnSettings,
    seed: int,
    run: Run,
) -> Agent:
    """Make a neural learner and train it, on the threads that its settings allow."""
    opponents = Opponents(game, settings)
    with torch_threads(settings.threads):
        learner = make(game, settings, opponents, generator(seed))
        return drive(learner, opponents, settings, seed, run)


def learning_rate(settings: NeuralSettings, progress: float) -> float:
    """It falls linearly to 0."""
    return settings.learning_rate * (1 - progress)


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """A stated number of threads, since it changes how sums round, and no slow denormal arithmetic."""
    previous = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous)
