"""What the neural learners share: the network, its optimizer and the average of its weights."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar, cast

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import nn

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats, Network
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.train.common.loop import Learner, drive, generator
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.common.soap import Soap
from handzoo.train.runs.run import Run
from handzoo.train.settings import NeuralSettings

OPTIMIZERS: dict[str, Any] = {"soap": Soap, "adam": torch.optim.Adam}
ILLEGAL_LOGIT = -1e9
CPU_HAS_HALF = bool(get_host_cpu_features().get("avx512bf16"))

Own = TypeVar("Own", bound=NeuralSettings)


class ActorCritic(nn.Module):
    """One ReLU network with two heads. Outputs have actions first: torch is slow along a short last axis."""

    def __init__(
        self,
        game: Game,
        settings: NeuralSettings,
        critic_outputs: int,
        rng: np.random.Generator,
        seats: int = 1,
    ) -> None:
        super().__init__()
        hidden, is_quick = settings.hidden, CPU_HAS_HALF or settings.device != "cpu"
        self._dtype = torch.bfloat16 if settings.half_precision and is_quick else torch.float32
        widths = [seats * game.observation_size, *hidden]
        self.trunk = nn.ModuleList(_layer(*pair, 1.0, rng) for pair in itertools.pairwise(widths))
        self.actor = _layer(hidden[-1], game.num_actions, 0.01, rng)
        self.critic = _layer(hidden[-1], critic_outputs, 0.01, rng)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Log probabilities, (actions, n), and the critic's outputs, (critic_outputs, n)."""
        features = self._features(observations)
        weights = torch.cat([self.actor.weight, self.critic.weight])
        biases = torch.cat([self.actor.bias, self.critic.bias])
        outputs = torch.addmm(biases[:, None], weights, features.T)
        logits, values = outputs.tensor_split([self.actor.out_features])
        return logits.masked_fill(masks.T == 0, ILLEGAL_LOGIT).log_softmax(0), values

    def values(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.critic.bias[:, None], self.critic.weight, self._features(observations).T)

    @torch.no_grad()
    def judge(self, observations: Observations, masks: Masks) -> tuple[Floats, Floats]:
        """Probabilities and the critic's outputs, with a row for each observation."""
        logs, values = self(
            *(torch.as_tensor(each, device=self.actor.bias.device) for each in (observations, masks))
        )
        return logs.exp().cpu().numpy().T, values.cpu().numpy().T

    @torch.no_grad()
    def follow_critic(self, temperature: float) -> None:
        """Make the policy a softmax of the critic's outputs."""
        self.actor.weight.copy_(self.critic.weight / temperature)
        self.actor.bias.copy_(self.critic.bias / temperature)

    def policy(self, head: nn.Linear | None = None) -> NetworkPolicy:
        layers = [*self.trunk, head or self.actor]
        weights = tuple(to_array(layer.weight).T.copy() for layer in layers)
        return NetworkPolicy(Network(weights, tuple(to_array(layer.bias) for layer in layers)))

    def snapshot(self) -> Tensors:
        return _arrays(self.state_dict())

    def restore(self, tensors: Tensors) -> None:
        self.load_state_dict(_tensors(tensors))

    def _features(self, observations: torch.Tensor) -> torch.Tensor:
        features, dtype = observations.to(self._dtype), self._dtype
        for layer in cast("Iterable[nn.Linear]", self.trunk):
            features = nn.functional.linear(features, layer.weight.to(dtype), layer.bias.to(dtype)).relu_()
        return features.float()


class Weights:
    """A network in training, with all that a checkpoint must hold of it."""

    def __init__(self, model: ActorCritic, optimizer: torch.optim.Optimizer, averaging: float) -> None:
        self.model, self.optimizer, self.average = model, optimizer, copy.deepcopy(model)
        self._averaging, self._updates = averaging, 0

    @classmethod
    def of(cls, model: ActorCritic, settings: NeuralSettings) -> Self:
        optimizer = OPTIMIZERS[settings.optimizer](model.to(settings.device).parameters(), lr=0.0)
        return cls(model, optimizer, settings.averaging)

    def descend(self, loss: torch.Tensor, rate: float) -> None:
        self.optimizer.param_groups[0]["lr"] = rate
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
        states = {str(index): _arrays(state) for index, state in self.optimizer.state_dict()["state"].items()}
        parts = joined(model=self.model.snapshot(), average=self.average.snapshot())
        return parts | joined(**states) | {"updates": np.array(self._updates)}

    def restore(self, tensors: Tensors) -> None:
        self._updates = int(tensors["updates"])
        self.model.restore(section(tensors, "model"))
        self.average.restore(section(tensors, "average"))
        saved = self.optimizer.state_dict()
        states = {
            index: _tensors(section(tensors, str(index))) for index in saved["param_groups"][0]["params"]
        }
        self.optimizer.load_state_dict(
            saved | {"state": {index: one for index, one in states.items() if one}}
        )


def train(
    make: Callable[[Game, Own, Opponents, np.random.Generator], Learner],
    game: Game,
    settings: Own,
    seed: int,
    run: Run,
) -> Agent:
    opponents = Opponents(game, settings)
    with torch_threads(settings.threads):
        return drive(make(game, settings, opponents, generator(seed)), opponents, settings, seed, run)


def learning_rate(settings: NeuralSettings, progress: float) -> float:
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


def to_array(tensor: torch.Tensor) -> np.ndarray[Any, Any]:
    return tensor.detach().cpu().numpy().copy()


def _layer(inputs: int, outputs: int, gain: float, rng: np.random.Generator) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, device="meta")
    weight = rng.normal(0, gain / inputs**0.5, (outputs, inputs))
    layer.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float32))
    layer.bias = nn.Parameter(torch.zeros(outputs))
    return layer


def _arrays(tensors: dict[str, torch.Tensor]) -> Tensors:
    return {name: to_array(tensor) for name, tensor in tensors.items()}


def _tensors(arrays: Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
