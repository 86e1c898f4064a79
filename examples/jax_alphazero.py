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

UPDATES, POSITIONS, SIMULATIONS, RATE, DISCOUNT = 1000, 128, 16, 0.01, 0.9
env = chopsticks_v0.jax_env(random_start=True)
optimizer = optax.adam(optax.linear_schedule(RATE, 0, UPDATES))


def new_weights(key):
    sizes = list(itertools.pairwise((*env.observation_shape, 64, 64, env.num_actions + 1)))
    keys = jax.random.split(key, len(sizes))
    return [
        (jax.random.normal(k, size) / size[0] ** 0.5, jnp.zeros(size[1]))
        for k, size in zip(keys, sizes, strict=True)
    ]


def network(weights, x, masks):
    for depth, (weight, bias) in enumerate(weights):
        x = (jax.nn.relu(x) if depth else x) @ weight + bias
    return jnp.where(masks, x[:, :-1], -1e9), x[:, -1]


def expand(weights, key, action, state):
    after = jax.vmap(env.step)(state, action, jax.random.split(key, POSITIONS))
    logits, value = network(weights, after.observation, after.legal_action_mask)
    reward = after.rewards[jnp.arange(POSITIONS), state.current_player]
    # The other seat moves next, so its value counts against us.
    discount = jnp.where(after.terminated, 0.0, -DISCOUNT)
    return mctx.RecurrentFnOutput(reward=reward, discount=discount, prior_logits=logits, value=value), after


def search(weights, key):
    keys = jax.random.split(key, POSITIONS + 1)
    state = jax.vmap(env.init)(keys[1:])
    logits, value = network(weights, state.observation, state.legal_action_mask)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    found = mctx.gumbel_muzero_policy(weights, keys[0], root, expand, SIMULATIONS, ~state.legal_action_mask)
    return state, found.action_weights, (found.action_weights * found.search_tree.summary().qvalues).sum(1)


def loss(weights, state, improved, searched_value):
    logits, value = network(weights, state.observation, state.legal_action_mask)
    return (optax.softmax_cross_entropy(logits, improved) + 4 * (value - searched_value) ** 2).mean()


@jax.jit
def train(key):
    def update(carry, key):
        weights, moments = carry
        changes, moments = optimizer.update(jax.grad(loss)(weights, *search(weights, key)), moments)
        return (optax.apply_updates(weights, changes), moments), None

    keys = jax.random.split(key, UPDATES + 1)
    weights = new_weights(keys[0])
    return jax.lax.scan(update, (weights, optimizer.init(weights)), keys[1:])[0][0]


trained = train(jax.random.key(0))
policy = jax.jit(lambda observations, masks: jax.nn.softmax(network(trained, observations, masks)[0]))
card = handzoo.evaluate(policy, env.game, greedy=True, name="AlphaZero, without its search")
print(card)
