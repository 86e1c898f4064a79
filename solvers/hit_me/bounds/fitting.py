"""Fitted value iteration for the best response to fixed policies, along sampled rounds."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from handzoo.core.mlp import Adam, Floats, Network
from handzoo.core.progress import progress
from handzoo.envs.base.policy import sample_actions
from handzoo.envs.hit_me.rules import HIT, HOLD, Rules
from handzoo.solvers.hit_me.bounds.frontier import Branches, Frontier, Opponents, expand
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.network.features import adapted
from handzoo.solvers.hit_me.network.hands import Features
from handzoo.solvers.hit_me.network.value_net import error_gradient, predict
from handzoo.solvers.hit_me.public import tree
from handzoo.solvers.hit_me.public.standing_distribution import sample_standings

ROUNDS_AT_ONCE = 256  # The batch size.
REMEMBERED_STEPS = 24  # Batches in the replay buffer.
REPLAYS = 1  # Updates from the buffer, for each one on the latest batch.
STEPS_BETWEEN_TABLES = 300
WARM_UP_STEPS = 20
ERROR_WINDOW = 20  # Steps over which the error is averaged.
LEAST_EXPLORATION = 0.1
# The learning rate follows the error, so that a model which is already good is not shaken.
RATE_PER_ERROR = 0.02
HIGHEST_RATE = 1e-3


class _Batch(NamedTuple):
    features: Features  # With weights that sum to 1.
    targets: Floats  # The mean scaled payoffs, one step ahead.


def fit(
    rules: Rules,
    opponents: Opponents,
    start: Network,
    *,
    seats: tuple[int, ...],
    nodes: int,
    rng: np.random.Generator,
) -> Model:
    """Train a value network further.

    Args:
        rules: Of the game.
        opponents: The policies to respond to.
        start: The network to start from. It is not changed.
        seats: Those that the responder takes.
        nodes: About how many nodes to train on.
        rng: For the deals and the moves.

    Returns:
        The model of the trained network.
    """
    adam = Adam(adapted(start, rules))
    steps = nodes // ROUNDS_AT_ONCE
    frontier = _new_rounds(rules, opponents, seats, rng)
    buffer: list[_Batch] = []
    error = 0.0
    with progress("Fitting an exploiter", steps) as bar:
        for step in range(steps):
            if step % STEPS_BETWEEN_TABLES == 0:
                # The model holds the very network that Adam updates, so only its table grows stale.
                model = dataclasses.replace(Model.of(rules, adam.network), network=adam.network)
            branches = expand(frontier, model)
            latest = _batch(branches, model)
            buffer = [*buffer, latest][-REMEMBERED_STEPS:]
            error += (_error(adam.network, latest) - error) / min(step + 1, ERROR_WINDOW)

            schedule = min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / steps)
            learning_rate = schedule * min(RATE_PER_ERROR * error, HIGHEST_RATE)
            replayed = [buffer[index] for index in rng.integers(len(buffer), size=REPLAYS)]
            for batch in (latest, *replayed):
                adam.step(batch.features.inputs, functools.partial(error_gradient, *batch), learning_rate)

            frontier = _move_on(branches, _new_rounds(rules, opponents, seats, rng), rng)
            bar.update(step + 1, f"error {error:.4f}")
    return Model.of(rules, adam.network)


def _new_rounds(
    rules: Rules, opponents: Opponents, seats: tuple[int, ...], rng: np.random.Generator
) -> Frontier:
    up_cards = tree.openings(rules).sample(ROUNDS_AT_ONCE, rng)
    sampled = sample_standings(rules, ROUNDS_AT_ONCE, rng)
    responders = (sampled.positions + np.resize(seats, ROUNDS_AT_ONCE)) % rules.players
    return Frontier.at_start(rules, opponents, tree.deal(rules, up_cards, sampled.standings), responders)


def _batch(branches: Branches, model: Model) -> _Batch:
    features = branches.frontier.features(model)
    values = branches.action_values()
    targets = branches.frontier.back_up(values, values) / np.maximum(features.weight, 1e-30)
    shares = features.weight / np.maximum(features.weight.sum(axis=1, keepdims=True), 1e-30)
    return _Batch(features._replace(weight=shares / len(shares)), np.clip(targets, -1, 1))


def _error(network: Network, batch: _Batch) -> float:
    """The weighted root mean square."""
    squares = (predict(network, batch.features) - batch.targets) ** 2
    return float(np.sqrt(np.sum(batch.features.weight * squares)))


def _move_on(branches: Branches, fresh: Frontier, rng: np.random.Generator) -> Frontier:
    """Take one step in every round, and start the `fresh` one where it ends."""
    values = branches.action_values()
    holds = np.mean(values[:, HOLD] > values[:, HIT], axis=1).clip(LEAST_EXPLORATION, 1 - LEAST_EXPLORATION)
    is_hold = np.arange(branches.weights.shape[1]) == tree.HOLD_CHILD
    responders_choice = np.where(is_hold, holds[:, None], 1 - holds[:, None])
    odds = branches.weights * np.where(branches.frontier.responder_moves[:, None], responders_choice, 1)
    is_dead_end = ~odds.any(axis=1)  # The opponents would never have played so.
    odds[is_dead_end] = is_hold
    moved = branches.follow(np.arange(len(odds)), sample_actions(odds, rng))
    ended = np.flatnonzero(is_dead_end | (moved.nodes["to_move"] == tree.OVER))
    moved.put(ended, fresh.take(ended))
    return moved
