"""Baselines, solved play and trained agents."""

from handzoo.agents.loading import load, names
from handzoo.agents.wrappers import by_seat, from_actor, from_function, from_sb3, from_torch, mixture

__all__ = ["by_seat", "from_actor", "from_function", "from_sb3", "from_torch", "load", "mixture", "names"]
