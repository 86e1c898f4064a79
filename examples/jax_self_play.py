"""Self-play on one-hit Hit Me, with all of training inside one `jax.jit`. Needs [jax] and optax.

It is a policy gradient with a learnt baseline, an entropy bonus that cools, and averaged weights.
"""

import itertools

import jax
import jax.numpy as jnp
import optax

import handzoo
from handzoo.envs import hit_me_v0

UPDATES, GAMES, RATE, FIRST_TEMPERATURE, LAST_TEMPERATURE = 2500, 2048, 0.01, 0.05, 0.01
env = hit_me_v0.jax_env(max_hits=1)
MOST_MOVES = env.num_players * env.game.max_hits
optimizer = optax.adam(optax.linear_schedule(RATE, 0, UPDATES), b2=0.99)


def new_weights(key):
    sizes = list(itertools.pairwise((*env.observation_shape, 64, 32, env.num_actions + 1)))
    keys = jax.random.split(key, len(sizes))
    return [
        (jax.random.normal(k, size) / size[0] ** 0.5, jnp.zeros(size[1]))
        for k, size in zip(keys, sizes, strict=True)
    ]


def network(weights, x):
    for depth, (weight, bias) in enumerate(weights):
        x = (jax.nn.relu(x) if depth else x) @ weight + bias
    return jax.nn.log_softmax(x[..., :-1]), x[..., -1]


def play(weights, key):
    def move(state, key):
        keys = jax.random.split(key, GAMES + 1)
        action = jax.random.categorical(keys[0], network(weights, state.observation)[0])
        after = jax.vmap(env.step)(state, action, keys[1:])
        return after, (state.observation, action, state.current_player, ~state.terminated, after.rewards)

    deal, *keys = jax.random.split(key, 1 + MOST_MOVES)
    start = jax.vmap(env.init)(jax.random.split(deal, GAMES))
    _, (observations, actions, players, is_live, rewards) = jax.lax.scan(move, start, jnp.stack(keys))
    return observations, actions, rewards.sum(0)[jnp.arange(GAMES), players], is_live


def loss(weights, temperature, observations, actions, returns, is_live):
    logs, values = network(weights, observations)
    error, taken = returns - values, jnp.take_along_axis(logs, actions[..., None], -1)[..., 0]
    entropy = -(jnp.exp(logs) * logs).sum(-1)
    return (error**2 / 2 - jax.lax.stop_gradient(error) * taken - temperature * entropy).mean(where=is_live)


@jax.jit
def train(key):
    def update(carry, step):
        (weights, average, moments), (key, temperature) = carry, step
        changes, moments = optimizer.update(
            jax.grad(loss)(weights, temperature, *play(weights, key)), moments
        )
        weights = optax.apply_updates(weights, changes)
        return (weights, optax.incremental_update(weights, average, 10 / UPDATES), moments), None

    keys, temperatures = (
        jax.random.split(key, UPDATES + 1),
        jnp.geomspace(FIRST_TEMPERATURE, LAST_TEMPERATURE, UPDATES),
    )
    weights = new_weights(keys[0])
    return jax.lax.scan(update, (weights, weights, optimizer.init(weights)), (keys[1:], temperatures))[0][1]


trained = train(jax.random.key(0))
policy = jax.jit(lambda observations, masks: jnp.exp(network(trained, observations)[0]))
card = handzoo.evaluate(policy, env.game, name="JAX self-play")
print(card)
