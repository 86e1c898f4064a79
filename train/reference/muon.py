"""Muon (Jordan et al., 2024).

Torch's own always orthogonalises in bfloat16, which takes most of a step on a CPU that has to emulate it.
"""

from collections.abc import Iterable
from typing import Any

import torch

from handzoo.train.common.neural import CPU_HAS_HALF

MOMENTUM = 0.9
WEIGHT_DECAY = 0.01
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_ITERATIONS = 5
ADAM_RMS = 0.2  # Updates are scaled to Adam's usual size, so that one rate serves both.


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised. It takes only matrices, and its caller sets the learning rate."""

    def __init__(self, params: Iterable[torch.Tensor]) -> None:
        super().__init__(params, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update every parameter from its gradient."""
        for group in self.param_groups:
            for parameter in group["params"]:
                mean = self.state[parameter].setdefault("momentum_buffer", torch.zeros_like(parameter))
                mean.lerp_(parameter.grad, 1 - MOMENTUM)
                direction = _orthogonalised(parameter.grad.lerp(mean, MOMENTUM))
                parameter.mul_(1 - group["lr"] * WEIGHT_DECAY)
                parameter.sub_(direction, alpha=group["lr"] * ADAM_RMS * max(parameter.shape) ** 0.5)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Nearly the orthogonal factor of its polar decomposition, by a Newton–Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    # The momentum of a dead unit decays into subnormal numbers, which are slow.
    matrix = torch.nn.functional.hardshrink(matrix / matrix.norm().clamp(min=1e-12), 1e-9)
    matrix = matrix.to(torch.bfloat16 if matrix.is_cuda or CPU_HAS_HALF else torch.float32)
    for _ in range(NEWTON_SCHULZ_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.float()
