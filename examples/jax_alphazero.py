"""Gumbel AlphaZero (Danihelka et al., 2022) on Chopsticks, with mctx. Needs [jax], mctx and optax.

Games can go on for ever, so each search starts from a random position, and the value learns from the search.
"""

import itertools

import jax
import jax.numpy as jnp
import mctx
import optax

import handzoo
from handzoo.envs import chopsticks_v0

UPDATES = 1000
POSITIONS = 128  # Searched for each update.
SIMULATIONS = 16
LEARNING_RATE = 0.01
DISCOUNT = 0.9
VALUE_WEIGHT = 4

env = chopsticks_v0.jax_env(random_start=True)
optimizer = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, UPDATES))


def new_weights(key):
    """An MLP whose last output is the value, and whose others are the policy's logits."""
    shapes = list(itertools.pairwise((*env.observation_shape, 64, 64, env.num_actions + 1)))
    layers = []
    for layer_key, (inputs, outputs) in zip(jax.random.split(key, len(shapes)), shapes, strict=True):
        weight = jax.random.normal(layer_key, (inputs, outputs)) / inputs**0.5
        layers.append((weight, jnp.zeros(outputs)))
    return layers


def network(weights, x, masks):
    *hidden, (last_weight, last_bias) = weights
    for weight, bias in hidden:
        x = jax.nn.relu(x @ weight + bias)
    outputs = x @ last_weight + last_bias
    logits = jnp.where(masks, outputs[:, :-1], -1e9)
    return logits, outputs[:, -1]


def expand(weights, key, action, state):
    after = jax.vmap(env.step)(state, action, jax.random.split(key, POSITIONS))
    logits, value = network(weights, after.observation, after.legal_action_mask)
    reward = after.rewards[jnp.arange(POSITIONS), state.current_player]
    # The other seat moves next, so its value counts against us.
    discount = jnp.where(after.terminated, 0.0, -DISCOUNT)
    return mctx.RecurrentFnOutput(reward=reward, discount=discount, prior_logits=logits, value=value), after


def search(weights, key):
    """Random positions, with the search's improved policy and its value at each."""
    keys = jax.random.split(key, POSITIONS + 1)
    state = jax.vmap(env.init)(keys[1:])
    logits, value = network(weights, state.observation, state.legal_action_mask)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    found = mctx.gumbel_muzero_policy(weights, keys[0], root, expand, SIMULATIONS, ~state.legal_action_mask)
    q_values = found.search_tree.summary().qvalues
    searched_value = (found.action_weights * q_values).sum(axis=1)
    return state, found.action_weights, searched_value


def loss(weights, state, improved_policy, searched_value):
    logits, value = network(weights, state.observation, state.legal_action_mask)
    policy_loss = optax.softmax_cross_entropy(logits, improved_policy)
    value_loss = (value - searched_value) ** 2
    return (policy_loss + VALUE_WEIGHT * value_loss).mean()


def update(carry, key):
    weights, optimizer_state = carry
    gradients = jax.grad(loss)(weights, *search(weights, key))
    changes, optimizer_state = optimizer.update(gradients, optimizer_state)
    return (optax.apply_updates(weights, changes), optimizer_state), None


@jax.jit
def train(key):
    keys = jax.random.split(key, UPDATES + 1)
    weights = new_weights(keys[0])
    (weights, _), _ = jax.lax.scan(update, (weights, optimizer.init(weights)), keys[1:])
    return weights


trained = train(jax.random.key(0))


@jax.jit
def policy(observations, masks):
    logits, _ = network(trained, observations, masks)
    return jax.nn.softmax(logits)


card = handzoo.evaluate(policy, env.game, greedy=True, name="AlphaZero, without its search")
print(card)
