"""Fitted value iteration for the best response to fixed policies, along sampled rounds."""

import dataclasses
import functools

import numpy as np

from handzoo.core.mlp import Adam, Floats, Network
from handzoo.core.progress import progress
from handzoo.envs.base.policy import sample_actions
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, HOLD
from handzoo.solvers.hit_me.bounds.frontier import Branches, Frontier, Opponents, expand
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.network.features import adapted
from handzoo.solvers.hit_me.network.hands import Features
from handzoo.solvers.hit_me.network.value_net import error_slope, predict
from handzoo.solvers.hit_me.public.tree import OVER, at_standings, openings
from handzoo.solvers.hit_me.public.usual_play import usual_standings

ROUNDS_AT_ONCE = 256
REMEMBERED_STEPS = 24
REPLAYS = 1
STEPS_BETWEEN_TABLES = 300
LEAST_EXPLORATION = 0.1
# The learning rate follows the error, so that a model which is already good is not shaken.
RATE_PER_ERROR, HIGHEST_RATE = 0.02, 1e-3


def fit(
    game: HitMe,
    opponents: Opponents,
    start: Network,
    nodes: int,
    rng: np.random.Generator,
    seats: tuple[int, ...],
) -> Model:
    """`start`, trained further on about this many nodes, for a responder in these seats."""
    adam, steps = Adam(adapted(start, game.rules)), nodes // ROUNDS_AT_ONCE
    deal = functools.partial(_new_rounds, game, opponents, seats, rng)
    frontier = deal()
    recent: list[tuple[Features, Floats]] = []
    error = 0.0
    with progress("Fitting an exploiter", steps) as bar:
        for step in range(steps):
            if step % STEPS_BETWEEN_TABLES == 0:
                model = Model(game.rules, adam.network, Model.of(game.rules, adam.network).values)
            branches = expand(frontier, model)
            features, targets = _batch(branches, model)
            latest = float(
                np.sqrt(np.sum(features.weight * (predict(adam.network, features) - targets) ** 2))
            )
            error += (latest - error) / min(step + 1, 20)
            recent = [*recent[1 - REMEMBERED_STEPS :], (features, targets)]
            schedule = min((step + 1) / 20, 1) * (1 - step / steps)
            for batch in (-1, *rng.integers(len(recent), size=REPLAYS)):
                slope = functools.partial(error_slope, *recent[batch])
                adam.step(
                    recent[batch][0].inputs, slope, schedule * min(RATE_PER_ERROR * error, HIGHEST_RATE)
                )
            frontier = _move_on(branches, deal(), rng)
            bar.update(step + 1, f"error {error:.4f}")
    return Model.of(game.rules, adam.network)


def _new_rounds(
    game: HitMe, opponents: Opponents, seats: tuple[int, ...], rng: np.random.Generator
) -> Frontier:
    nodes, chances = openings(game.rules)
    dealt = nodes[rng.choice(len(nodes), ROUNDS_AT_ONCE, p=chances)]
    standings, positions = usual_standings(game.rules, ROUNDS_AT_ONCE, rng)
    responders = (positions + np.resize(seats, ROUNDS_AT_ONCE)) % game.players
    return Frontier.at_start(game, opponents, at_standings(dealt, standings), responders)


def _batch(branches: Branches, model: Model) -> tuple[Features, Floats]:
    """The nodes' features, with weights that sum to 1, and their mean payoffs one step ahead."""
    features, values = branches.frontier.features(model), branches.action_values()
    targets = np.clip(branches.frontier.back_up(values, values) / np.maximum(features.weight, 1e-30), -1, 1)
    shares = features.weight / np.maximum(features.weight.sum(axis=1, keepdims=True), 1e-30)
    return features._replace(weight=shares / len(shares)), targets


def _move_on(branches: Branches, fresh: Frontier, rng: np.random.Generator) -> Frontier:
    """Take one step in every round, and start the `fresh` one where it ends."""
    frontier, values = branches.frontier, branches.action_values()
    holds = np.mean(values[:, HOLD] > values[:, HIT], axis=1).clip(LEAST_EXPLORATION, 1 - LEAST_EXPLORATION)
    by_child = np.where(np.arange(branches.weights.shape[1]) == 0, holds[:, None], 1 - holds[:, None])
    odds = branches.weights * np.where(frontier.responder_moves[:, None], by_child, 1)
    is_dead_end = ~odds.any(axis=1)
    odds[is_dead_end] = np.eye(odds.shape[1])[0]
    moved = branches.follow(np.arange(len(odds)), sample_actions(odds, rng))
    ended = is_dead_end | (moved.nodes["to_move"] == OVER)
    return dataclasses.replace(
        moved,
        nodes=np.where(ended, fresh.nodes, moved.nodes).astype(moved.nodes.dtype),
        responders=np.where(ended, fresh.responders, moved.responders),
        reach=np.where(ended[:, None, None, None], fresh.reach, moved.reach),
    )
