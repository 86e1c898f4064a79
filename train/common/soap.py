"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradient covariance.

Observations here are strongly correlated, so plain Adam is slow to find their faint directions, such as
which cards are gone. On networks this small the rotations cost little beside the backward pass.
"""

from collections.abc import Iterable
from typing import Any

import torch

MOMENTUM = 0.9  # β₁
SQUARE_DECAY = 0.99  # β₂
STEPS_BETWEEN_BASES = 20


class Soap(torch.optim.Optimizer):
    """Matrices are preconditioned on both sides. Biases get Adam's step."""

    def __init__(self, params: Iterable[torch.Tensor], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update every parameter that has a gradient."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    parameter.sub_(_direction(parameter.grad, self.state[parameter]), alpha=group["lr"])


def _direction(gradient: torch.Tensor, state: dict[str, torch.Tensor]) -> torch.Tensor:
    if not state:
        state["step"] = torch.tensor(0.0)
        state["mean"] = torch.zeros_like(gradient)
        state["square"] = torch.zeros_like(gradient)
    step = int(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, (1 - MOMENTUM) / (1 - MOMENTUM**step))
    if gradient.ndim == 1:
        return _adam_step(mean, gradient, state["square"], step)

    left = _eigenbasis(gradient, state, "left", step)
    right = _eigenbasis(gradient.T, state, "right", step)
    rotated_mean = left.T @ mean @ right
    rotated_gradient = left.T @ gradient @ right
    return left @ _adam_step(rotated_mean, rotated_gradient, state["square"], step) @ right.T


def _adam_step(mean: torch.Tensor, gradient: torch.Tensor, square: torch.Tensor, step: int) -> torch.Tensor:
    square.lerp_(gradient.square(), (1 - SQUARE_DECAY) / (1 - SQUARE_DECAY**step))
    # Just after a change of basis, `square` can be far too small for the new directions.
    return (mean / square.sqrt().add_(1e-8)).clamp_(-1, 1)


def _eigenbasis(gradient: torch.Tensor, state: dict[str, torch.Tensor], side: str, step: int) -> torch.Tensor:
    if step == 1:
        state[f"{side}_covariance"] = gradient.new_zeros(len(gradient), len(gradient))
    covariance = state[f"{side}_covariance"].addmm_(gradient, gradient.T, beta=SQUARE_DECAY)
    if step % STEPS_BETWEEN_BASES == 1:
        # Dead units leave many equal eigenvalues, on which single precision can fail to converge.
        state[side] = torch.linalg.eigh(covariance.double()).eigenvectors.float().contiguous()
    return state[side]
