"""Every game's entries in the registries of Gymnasium and PettingZoo."""

import gymnasium
import pettingzoo

# Each game's id, and its id in Gymnasium.
GYMNASIUM_IDS = {"chopsticks_v0": "handzoo/Chopsticks-v0", "hit_me_v0": "handzoo/HitMe-v0"}


def register() -> None:
    """Entry points are given by name, so that nothing is imported before an env is made."""
    for game, gymnasium_id in GYMNASIUM_IDS.items():
        gymnasium.register(
            gymnasium_id,
            entry_point="handzoo.faces:gymnasium_env",
            vector_entry_point="handzoo.faces:gymnasium_vector_env",
            kwargs={"game_id": game},
        )
        pettingzoo_id = f"handzoo/{game.replace('_v', '-v')}"
        pettingzoo.register("aec", pettingzoo_id, entry_point=f"handzoo.envs.{game}:env")
        pettingzoo.register("parallel", pettingzoo_id, entry_point=f"handzoo.envs.{game}:parallel_env")
