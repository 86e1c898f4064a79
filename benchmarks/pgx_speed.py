"""A JAX game's decisions per second, as JSON, for env_speed.py: one of Pgx's, or `chopsticks` or `hit_me`.

The game is jitted and vmapped with auto-reset. Actions and random keys are made beforehand. The figure is
the best pass at the best batch size, timed as env_speed.py times ours.
"""

import importlib
import json
import sys
import time

import jax
import pgx
from pgx.experimental import act_randomly, auto_reset

SIZES = (1024, 4096, 16384)
STEPS = 20
PASSES = 7


def speed(game, size):
    if game in pgx.available_envs():
        env = pgx.make(game)
        step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    else:
        env = importlib.import_module(f"handzoo.envs.{game}_v0").jax_env(auto_reset=True)
        step = jax.jit(jax.vmap(env.step))
    first, *keys = jax.random.split(jax.random.PRNGKey(0), (STEPS + 1, size))
    state = start = jax.jit(jax.vmap(env.init))(first)
    actions = []
    for key in keys:
        actions.append(act_randomly(key[0], state.legal_action_mask))
        state = step(state, actions[-1], key)
    jax.block_until_ready(state)

    def one_pass():
        state = start
        began = time.perf_counter()
        for action, key in zip(actions, keys, strict=True):
            state = step(state, action, key)
        jax.block_until_ready(state)
        return time.perf_counter() - began

    return STEPS * size / min(one_pass() for _ in range(PASSES))


if __name__ == "__main__":
    print(json.dumps(max((speed(sys.argv[1], size), size) for size in SIZES)))
