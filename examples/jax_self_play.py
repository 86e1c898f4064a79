"""Self-play on one-hit Hit Me, with all of training inside one `jax.jit`. Needs [jax] and optax.

It is a policy gradient with a learnt baseline, an entropy bonus that cools, and averaged weights.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

import handzoo
from handzoo.envs import hit_me_v0

UPDATES = 2500
GAMES = 2048  # Played for each update.
LEARNING_RATE = 0.01
FIRST_TEMPERATURE = 0.05
LAST_TEMPERATURE = 0.01
AVERAGING_RATE = 10 / UPDATES

env = hit_me_v0.jax_env(max_hits=1)
MOST_MOVES = env.num_players * env.game.max_hits
optimizer = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, UPDATES), b2=0.99)


class Decisions(NamedTuple):
    """Arrays by move, and then by game."""

    observations: jax.Array
    actions: jax.Array
    returns: jax.Array  # To the player who moved.
    is_live: jax.Array  # False once that game has ended.


def new_weights(key):
    """An MLP whose last output is the value, and whose others are the policy's logits."""
    shapes = list(itertools.pairwise((*env.observation_shape, 64, 32, env.num_actions + 1)))
    layers = []
    for layer_key, (inputs, outputs) in zip(jax.random.split(key, len(shapes)), shapes, strict=True):
        weight = jax.random.normal(layer_key, (inputs, outputs)) / inputs**0.5
        layers.append((weight, jnp.zeros(outputs)))
    return layers


def network(weights, x):
    *hidden, (last_weight, last_bias) = weights
    for weight, bias in hidden:
        x = jax.nn.relu(x @ weight + bias)
    outputs = x @ last_weight + last_bias
    log_probabilities = jax.nn.log_softmax(outputs[..., :-1])
    return log_probabilities, outputs[..., -1]


def play(weights, key):
    def move(before, key):
        keys = jax.random.split(key, GAMES + 1)
        log_probabilities, _ = network(weights, before.observation)
        action = jax.random.categorical(keys[0], log_probabilities)
        after = jax.vmap(env.step)(before, action, keys[1:])
        return after, (before, action, after.rewards)

    keys = jax.random.split(key, 1 + MOST_MOVES)
    start = jax.vmap(env.init)(jax.random.split(keys[0], GAMES))
    _, (states, actions, rewards) = jax.lax.scan(move, start, keys[1:])
    returns = rewards.sum(axis=0)[jnp.arange(GAMES), states.current_player]
    return Decisions(states.observation, actions, returns, is_live=~states.terminated)


def loss(weights, decisions, temperature):
    log_probabilities, values = network(weights, decisions.observations)
    advantage = decisions.returns - values
    log_chosen = jnp.take_along_axis(log_probabilities, decisions.actions[..., None], axis=-1)[..., 0]
    value_loss = advantage**2 / 2
    policy_loss = -jax.lax.stop_gradient(advantage) * log_chosen
    entropy = -(jnp.exp(log_probabilities) * log_probabilities).sum(axis=-1)
    return (value_loss + policy_loss - temperature * entropy).mean(where=decisions.is_live)


def update(carry, step):
    weights, average, optimizer_state = carry
    key, temperature = step
    gradients = jax.grad(loss)(weights, play(weights, key), temperature)
    changes, optimizer_state = optimizer.update(gradients, optimizer_state)
    weights = optax.apply_updates(weights, changes)
    average = optax.incremental_update(weights, average, AVERAGING_RATE)
    return (weights, average, optimizer_state), None


@jax.jit
def train(key):
    keys = jax.random.split(key, UPDATES + 1)
    temperatures = jnp.geomspace(FIRST_TEMPERATURE, LAST_TEMPERATURE, UPDATES)
    weights = new_weights(keys[0])
    start = (weights, weights, optimizer.init(weights))
    (_, average, _), _ = jax.lax.scan(update, start, (keys[1:], temperatures))
    return average


trained = train(jax.random.key(0))


@jax.jit
def policy(observations, masks):
    log_probabilities, _ = network(trained, observations)
    return jnp.exp(log_probabilities)


card = handzoo.evaluate(policy, env.game, name="JAX self-play")
print(card)
