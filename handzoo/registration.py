"""Every game's entries in the registries of Gymnasium and PettingZoo."""

import pkgutil
import re

import gymnasium
import pettingzoo

import handzoo.envs


def register() -> None:
    """Register each module such as `envs/hit_me_v0.py`. None is imported before an env is made."""
    for module in pkgutil.iter_modules(handzoo.envs.__path__):
        if match := re.fullmatch(r"(\w+)_(v\d+)", module.name):
            _register(*match.groups())


def _register(name: str, version: str) -> None:
    game_id = f"{name}_{version}"
    gymnasium.register(
        f"handzoo/{name.title().replace('_', '')}-{version}",
        entry_point="handzoo.faces:gymnasium_env",
        vector_entry_point="handzoo.faces:gymnasium_vector_env",
        kwargs={"game_id": game_id},
    )
    for kind, maker in (("aec", "env"), ("parallel", "parallel_env")):
        pettingzoo.register(kind, f"handzoo/{name}-{version}", entry_point=f"handzoo.envs.{game_id}:{maker}")
