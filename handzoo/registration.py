"""Making a game known to handzoo, Gymnasium and PettingZoo."""

import gymnasium
import pettingzoo

from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.catalog import CATALOG, Entry


def register(entry: Entry) -> Makers:
    """Nothing that the entry names is imported before it is needed."""
    CATALOG[entry.id], makers = entry, Makers(entry.id)
    name, _, version = entry.id.rpartition("_")
    gymnasium.register(
        entry.title,
        entry_point="handzoo.single_agent:gymnasium_env",
        vector_entry_point="handzoo.single_agent:gymnasium_vector_env",
        order_enforce=False,  # The env checks for itself, and wrappers would swallow `env.opponent = ...`.
        disable_env_checker=True,
        kwargs={"game_id": entry.id},
    )
    pettingzoo.register("aec", f"handzoo/{name}-{version}", entry_point=makers.env)
    pettingzoo.register("parallel", f"handzoo/{name}-{version}", entry_point=makers.parallel_env)
    return makers
