"""The reference's networks in torch: making them, running them, and stepping their optimisers."""

import itertools

import torch
from torch import Tensor, nn

from handzoo.core.files import Tensors
from handzoo.core.mlp import Network
from handzoo.solvers.hit_me.network.hands import TOTALS, Features
from handzoo.train.common.neural import CPU_HAS_HALF
from handzoo.train.common.sections import joined, section
from handzoo.train.reference.muon import Muon


class Optimisers:
    """Muon for a network's inner weights, since it fits noiseless targets better, and Adam for the rest."""

    def __init__(self, network: nn.Sequential) -> None:
        inner = [parameter for parameter in network[:-1].parameters() if parameter.ndim == 2]
        rest = [parameter for parameter in network.parameters() if not any(parameter is one for one in inner)]
        self._by_name: dict[str, torch.optim.Optimizer] = {
            "muon": Muon(inner),
            "adam": torch.optim.Adam(rest, betas=(0.9, 0.99), eps=1e-12),
        }

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        """Take one gradient step."""
        torch.autograd.backward(loss)
        for optimiser in self._by_name.values():
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()
            optimiser.zero_grad()

    def snapshot(self) -> Tensors:
        """The moments of every parameter."""
        sections = {}
        for name, optimiser in self._by_name.items():
            states = optimiser.state_dict()["state"]
            sections[name] = joined(**{str(index): to_arrays(state) for index, state in states.items()})
        return joined(**sections)

    def restore(self, tensors: Tensors) -> None:
        """Go back to a `snapshot`."""
        for name, optimiser in self._by_name.items():
            saved = section(tensors, name)
            blank = optimiser.state_dict()
            indices = blank["param_groups"][0]["params"]
            states = {index: to_tensors(section(saved, str(index))) for index in indices}
            optimiser.load_state_dict(blank | {"state": states})


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers with random weights, and ReLU between them."""
    layers = [part for pair in itertools.pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def imported(network: Network) -> nn.Sequential:
    """A copy in torch."""
    module = perceptron(len(network.weights[0]), *map(len, network.biases))
    for layer, weight, bias in zip(list(module)[::2], network.weights, network.biases, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
    return module


def exported(module: nn.Sequential) -> Network:
    """A copy in numpy."""
    arrays = [parameter.detach().cpu().numpy().T.copy() for parameter in module.parameters()]
    return Network(weights=tuple(arrays[::2]), biases=tuple(arrays[1::2]))


def forward(network: nn.Sequential, inputs: Tensor) -> Tensor:
    """bfloat16 is three times as fast on a processor that has it, and its rounding averages out."""
    with torch.autocast("cpu", torch.bfloat16, enabled=CPU_HAS_HALF):
        outputs: Tensor = network(inputs)
    return outputs.float()


def critic_values(critic: nn.Sequential, features: Features) -> Tensor:
    """By position and hidden card: an offset, plus a share of what a showdown now would pay."""
    outputs = forward(critic, features.inputs)
    slots = features.slots.long()
    offsets = outputs.gather(1, slots)
    shares = outputs.gather(1, slots + TOTALS)
    return torch.addcmul(offsets, shares, features.showdown)


def to_arrays(tensors: dict[str, Tensor]) -> Tensors:
    """Copies in numpy, for a checkpoint."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def to_tensors(arrays: Tensors) -> dict[str, Tensor]:
    """Copies in torch, from a checkpoint."""
    return {name: torch.tensor(array) for name, array in arrays.items()}
