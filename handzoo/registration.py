"""Making a game known to handzoo, Gymnasium and PettingZoo."""

import gymnasium
import pettingzoo

from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.catalog import CATALOG, Entry
from handzoo.envs.base.entry_points import TEXTARENA_ENTRY_POINTS


def register(entry: Entry) -> Makers:
    """Add a game to handzoo's catalogue, and to the registries of Gymnasium and PettingZoo.

    Args:
        entry: The game's id and its parts. Nothing that it names is imported before it is needed.

    Returns:
        The game's `env`, `raw_env`, `parallel_env`, `batch_env` and `jax_env`.

    Example:
        >>> from handzoo.envs.base.catalog import Entry
        >>> nim_v0 = register(Entry(id="nim_v0", game="my_package.game:Nim"))  # doctest: +SKIP
        >>> env = nim_v0.env(stones=5)  # doctest: +SKIP
    """
    CATALOG[entry.id] = entry
    makers = Makers(entry.id)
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
    if entry.text:
        TEXTARENA_ENTRY_POINTS[entry.id] = "handzoo.text_arena:textarena_env"
    return makers
