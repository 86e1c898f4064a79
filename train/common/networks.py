"""The actor-critic network of every neural learner."""

import itertools
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from numpy.typing import NDArray
from torch import nn

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats, Network
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.train.settings import NeuralSettings

ILLEGAL_LOGIT = -1e9
CPU_HAS_HALF = bool(get_host_cpu_features().get("avx512bf16"))  # On other processors bfloat16 is slower.
HEAD_GAIN = 0.01  # So that the first policy is near uniform, and the first values near 0.


class ActorCritic(nn.Module):
    """One ReLU network with two heads. Outputs have actions first: torch is slow along a short last axis.

    Args:
        game: It gives the sizes of the observation and of the actor's head.
        settings: They give the hidden layers and the precision.
        critic_outputs: 1 for a state value, or the number of actions for action values.
        rng: For the initial weights.
        seats: How many observations the input holds, end to end.
    """

    def __init__(
        self,
        game: Game,
        settings: NeuralSettings,
        critic_outputs: int,
        rng: np.random.Generator,
        seats: int = 1,
    ) -> None:
        super().__init__()
        is_half_faster = CPU_HAS_HALF or settings.device != "cpu"
        self._dtype = torch.bfloat16 if settings.half_precision and is_half_faster else torch.float32
        widths = [seats * game.observation_size, *settings.hidden]
        self.trunk = nn.ModuleList(_layer(*shape, 1.0, rng) for shape in itertools.pairwise(widths))
        self.actor = _layer(widths[-1], game.num_actions, HEAD_GAIN, rng)
        self.critic = _layer(widths[-1], critic_outputs, HEAD_GAIN, rng)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Log probabilities, (actions, n), and the critic's outputs, (critic_outputs, n)."""
        features = self._features(observations)
        # Both heads in one product.
        weights = torch.cat([self.actor.weight, self.critic.weight])
        biases = torch.cat([self.actor.bias, self.critic.bias])
        outputs = torch.addmm(biases[:, None], weights, features.T)
        logits, values = outputs.tensor_split([self.actor.out_features])
        return logits.masked_fill(masks.T == 0, ILLEGAL_LOGIT).log_softmax(0), values

    def values(self, observations: torch.Tensor) -> torch.Tensor:
        """The critic's outputs alone, (critic_outputs, n)."""
        return torch.addmm(self.critic.bias[:, None], self.critic.weight, self._features(observations).T)

    @torch.no_grad()
    def predict(self, observations: Observations, masks: Masks) -> tuple[Floats, Floats]:
        """The forward pass on arrays: probabilities and the critic's outputs, a row for each observation."""
        log_probs, values = self(self._on_device(observations), self._on_device(masks))
        return log_probs.exp().cpu().numpy().T, values.cpu().numpy().T

    @torch.no_grad()
    def follow_critic(self, temperature: float) -> None:
        """Make the policy a softmax of the critic's outputs."""
        self.actor.weight.copy_(self.critic.weight / temperature)
        self.actor.bias.copy_(self.critic.bias / temperature)

    def policy(self, head: nn.Linear | None = None) -> NetworkPolicy:
        """A copy that plays without torch. Its logits come from `head`, by default the actor."""
        layers = [*self.trunk, head or self.actor]
        weights = tuple(to_array(layer.weight).T.copy() for layer in layers)
        biases = tuple(to_array(layer.bias) for layer in layers)
        return NetworkPolicy(Network(weights, biases))

    def snapshot(self) -> Tensors:
        """A copy of the parameters."""
        return to_arrays(self.state_dict())

    def restore(self, tensors: Tensors) -> None:
        """Take the parameters of a `snapshot`."""
        self.load_state_dict(to_tensors(tensors))

    def _on_device(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.as_tensor(array, device=self.actor.bias.device)

    def _features(self, observations: torch.Tensor) -> torch.Tensor:
        features = observations.to(self._dtype)
        for layer in cast("Iterable[nn.Linear]", self.trunk):
            weight = layer.weight.to(self._dtype)
            bias = layer.bias.to(self._dtype)
            features = nn.functional.linear(features, weight, bias).relu_()
        return features.float()


def to_array(tensor: torch.Tensor) -> NDArray[Any]:
    """A copy, which later updates leave alone."""
    return tensor.detach().cpu().numpy().copy()


def to_arrays(tensors: dict[str, torch.Tensor]) -> Tensors:
    """A copy of a state dict, for a checkpoint."""
    return {name: to_array(tensor) for name, tensor in tensors.items()}


def to_tensors(arrays: Tensors) -> dict[str, torch.Tensor]:
    """The reverse of `to_arrays`."""
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _layer(inputs: int, outputs: int, gain: float, rng: np.random.Generator) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, device="meta")  # So that torch's own generator is not drawn from.
    weight = rng.normal(0, gain / inputs**0.5, (outputs, inputs))
    layer.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float32))
    layer.bias = nn.Parameter(torch.zeros(outputs))
    return layer
