"""Small helpers for driving an AEC env."""

import random

import numpy as np


def mover(env) -> int:
    return env.possible_agents.index(env.agent_selection)


def is_over(env) -> bool:
    return any(env.terminations.values()) or any(env.truncations.values())


def legal(env, agent: str | None = None) -> list[int]:
    return np.flatnonzero(env.observe(agent or env.agent_selection)["action_mask"]).tolist()


def step(env, action) -> list[float]:
    """Play one action, and give what it paid each seat."""
    env.step(action)
    return [env.rewards[agent] for agent in env.possible_agents]


def random_step(env, rng: random.Random) -> list[float]:
    return step(env, rng.choice(legal(env)))


def views(env) -> list[dict]:
    """All that each seat is handed, in a form that can be compared."""
    return [
        {name: value.tolist() for name, value in (env.observe(agent) | env.infos[agent]).items()}
        for agent in env.possible_agents
    ]
