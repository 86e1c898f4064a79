"""Hit Me, version 0."""

from handzoo.envs.adapters.makers import Makers

__all__ = ["batch_env", "env", "jax_env", "parallel_env", "raw_env"]

_v0 = Makers("hit_me_v0")

env = _v0.publish(_v0.env, __name__)
raw_env = _v0.publish(_v0.raw_env, __name__)
parallel_env = _v0.publish(_v0.parallel_env, __name__)
batch_env = _v0.publish(_v0.batch_env, __name__)
jax_env = _v0.publish(_v0.jax_env, __name__)
