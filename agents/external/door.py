"""Recognises a bare torch module or Stable-Baselines3 model, without importing either library."""

import inspect
import sys
from typing import Any

from handzoo.agents.external.sb3 import from_sb3
from handzoo.agents.external.torch_model import from_torch
from handzoo.envs.base.agent import Agent, as_agent


def agent_from(given: Any) -> Agent:
    """Like `as_agent`, but a model goes through `from_sb3`, and a module of one input `from_torch`."""
    if _is_instance(given, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        wrapped: Agent = from_sb3(given)
        return wrapped
    if is_torch_module(given) and not _takes_masks(given):
        wrapped = from_torch(given)
        return wrapped
    return as_agent(given)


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
    try:
        inspect.signature(module.forward).bind("observations", "masks")
    except TypeError:
        return False
    return True
