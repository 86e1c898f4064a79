"""What the two neural learners share: the network, its optimizer and the average of its weights."""

import contextlib
import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.core.mlp import Network
from handzoo.envs.base.game import Game
from handzoo.train.common.loop import Schedule
from handzoo.train.common.sections import joined, section
from handzoo.train.common.soap import Soap
from handzoo.train.settings import MMDSettings, PPOSettings

OPTIMIZERS: dict[str, Any] = {"soap": Soap, "adam": torch.optim.Adam}
ILLEGAL_LOGIT = -1e9


class ActorCritic(nn.Module):
    """One ReLU network with two heads. Outputs have actions first: torch is slow along a short last axis."""

    def __init__(self, game: Game, hidden: list[int], critic_outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        widths = [game.observation_size, *hidden]
        self.trunk = nn.ModuleList(_layer(*pair, 1.0, rng) for pair in itertools.pairwise(widths))
        self.actor = _layer(hidden[-1], game.num_actions, 0.01, rng)
        self.critic = _layer(hidden[-1], critic_outputs, 0.01, rng)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Log probabilities, (actions, n), and the critic's outputs, (critic_outputs, n)."""
        features = observations
        for layer in self.trunk:
            features = layer(features).relu_()
        weights = torch.cat([self.actor.weight, self.critic.weight])
        biases = torch.cat([self.actor.bias, self.critic.bias])
        outputs = torch.addmm(biases[:, None], weights, features.T)
        logits, values = outputs.tensor_split([self.actor.out_features])
        return logits.masked_fill(masks.T == 0, ILLEGAL_LOGIT).log_softmax(0), values

    @torch.no_grad()
    def follow_critic(self, temperature: float) -> None:
        """Make the policy a softmax of the critic's outputs."""
        self.actor.weight.copy_(self.critic.weight / temperature)
        self.actor.bias.copy_(self.critic.bias / temperature)

    def policy(self) -> NetworkPolicy:
        layers = [*self.trunk, self.actor]
        weights = tuple(to_array(layer.weight).T.copy() for layer in layers)
        return NetworkPolicy(Network(weights, tuple(to_array(layer.bias) for layer in layers)))


class Weights:
    """A network in training, with all that a checkpoint must hold of it."""

    def __init__(self, model: ActorCritic, optimizer: torch.optim.Optimizer, averaging: float) -> None:
        self.model, self.optimizer, self.average = model, optimizer, copy.deepcopy(model)
        self._averaging, self._updates = averaging, 0

    @torch.no_grad()
    def update_average(self) -> None:
        """Polyak averaging: self-play circles an equilibrium, so its average is nearer than any iterate."""
        for average, latest in zip(self.average.parameters(), self.model.parameters(), strict=True):
            average.lerp_(latest, 1 / (1 + self._averaging * self._updates))
        self._updates += 1

    def snapshot(self) -> Tensors:
        states = {str(index): _arrays(state) for index, state in self.optimizer.state_dict()["state"].items()}
        parts = joined(model=_arrays(self.model.state_dict()), average=_arrays(self.average.state_dict()))
        return parts | joined(**states) | {"updates": np.array(self._updates)}

    def restore(self, tensors: Tensors) -> None:
        self._updates = int(tensors["updates"])
        self.model.load_state_dict(_tensors(section(tensors, "model")))
        self.average.load_state_dict(_tensors(section(tensors, "average")))
        saved = self.optimizer.state_dict()
        states = {
            index: _tensors(section(tensors, str(index))) for index in saved["param_groups"][0]["params"]
        }
        self.optimizer.load_state_dict(
            saved | {"state": {index: one for index, one in states.items() if one}}
        )


def learning_rate(settings: MMDSettings | PPOSettings, schedule: Schedule) -> float:
    return settings.learning_rate * (1 - schedule.progress)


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
