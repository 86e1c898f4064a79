"""Chopsticks, version 0."""

from handzoo.envs.adapters.makers import Makers

__all__ = ["batch_env", "env", "jax_env", "parallel_env", "raw_env"]

_v0 = Makers("chopsticks_v0")
env, raw_env, parallel_env = _v0.env, _v0.raw_env, _v0.parallel_env
batch_env, jax_env = _v0.batch_env, _v0.jax_env
