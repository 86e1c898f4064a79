"""Recognises a bare torch module or Stable-Baselines3 model, without importing either library."""

import inspect
import sys
from typing import Any

from handzoo.agents.external.sb3 import from_sb3
from handzoo.agents.external.torch_model import from_torch
from handzoo.envs.base.agent import Agent, FunctionPolicy, as_agent
from handzoo.envs.base.policy import Masks, Observations, Probabilities

CALLED_AS_A_POLICY = (
    "This module takes a second argument, so it was called as a policy, with numpy observations and masks. "
    "If it goes from a tensor of observations to logits, let it take that alone, or give it to "
    "agents.from_torch. handzoo applies the mask."
)


def agent_from(given: Any) -> Agent:
    """Like `as_agent`, but a model goes through `from_sb3`, and a module of one input `from_torch`."""
    if _is_instance(given, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        wrapped: Agent = from_sb3(given)
        return wrapped
    if isinstance(given, Agent) or not is_torch_module(given):
        return as_agent(given)
    if _takes_masks(given):
        return _ModulePolicy(given)
    wrapped = from_torch(given)
    return wrapped


class _ModulePolicy(FunctionPolicy):
    """A module that is itself a `Policy`. One that wants tensors fails deep in torch, and is told why."""

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        try:
            return super().__call__(observations, action_masks)
        except (TypeError, AttributeError) as error:
            error.add_note(CALLED_AS_A_POLICY)
            raise


def is_torch_module(given: object) -> bool:
    """Whether this is a `torch.nn.Module`."""
    return _is_instance(given, "torch.nn", "Module")


def _is_instance(given: object, module: str, name: str) -> bool:
    """There is no instance of a class whose module was never imported."""
    return module in sys.modules and isinstance(given, getattr(sys.modules[module], name))


def _takes_masks(module: Any) -> bool:
    """Whether a torch module is itself a `Policy`, called with numpy observations and masks."""
    is_script = _is_instance(module, "torch.jit", "ScriptModule")
    if is_script or _is_instance(module, "torch._dynamo", "OptimizedModule"):
        return False  # Neither shows its arguments, and both take tensors.
    if type(module).__call__ is not sys.modules["torch.nn"].Module.__call__:
        return True
    signature = inspect.signature(module.forward)
    try:
        *_, second = signature.bind("observations", "masks").arguments
    except TypeError:
        return False
    # An option, such as `deterministic=False` or `temperature=1.0`, is no place for masks.
    return not isinstance(signature.parameters[second].default, int | float)
