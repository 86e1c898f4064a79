"""Fitting the model to the best response against one policy, by value iteration along sampled rounds."""

import dataclasses

import numpy as np

from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, HOLD
from handzoo.envs.policy import Mixture, sample_actions
from handzoo.solvers.hit_me_large.frontier import Branches, Frontier, expand
from handzoo.solvers.hit_me_large.model import Fitter, values
from handzoo.solvers.hit_me_large.nodes import OVER, openings
from handzoo.solvers.hit_me_large.views import Floats, Views
from handzoo.solvers.network import Network
from handzoo.solvers.progress import progress

ROUNDS_AT_ONCE = 256
REMEMBERED_STEPS = 24
REPLAYS = 1
LEAST_EXPLORATION = 0.1
# The learning rate follows the error, so that a model which is already good is not shaken.
RATE_PER_ERROR, HIGHEST_RATE = 0.02, 1e-3


def fit(game: HitMe, mixture: Mixture, start: Network, nodes: int, rng: np.random.Generator) -> Network:
    """`start`, trained further on about this many nodes."""
    fitter, steps = Fitter(start), nodes // ROUNDS_AT_ONCE
    frontier = _new_rounds(game, mixture, rng)
    recent: list[tuple[Views, Floats]] = []
    error = 0.0
    with progress("Fitting an exploiter", steps) as bar:
        for step in range(steps):
            branches = expand(frontier, fitter.model)
            views, targets = _lesson(branches)
            latest = float(np.sqrt(np.sum(views.weight * (values(fitter.model, views) - targets) ** 2)))
            error += (latest - error) / min(step + 1, 20)
            recent = [*recent[1 - REMEMBERED_STEPS :], (views, targets)]
            schedule = min((step + 1) / 20, 1) * (1 - step / steps)
            for lesson in (-1, *rng.integers(len(recent), size=REPLAYS)):
                fitter.step(*recent[lesson], schedule * min(RATE_PER_ERROR * error, HIGHEST_RATE))
            frontier = _move_on(branches, rng)
            bar.update(step + 1, f"error {error:.4f}")
    return fitter.model


def _new_rounds(game: HitMe, mixture: Mixture, rng: np.random.Generator) -> Frontier:
    nodes, chances = openings(game.rules)
    dealt = nodes[rng.choice(len(nodes), ROUNDS_AT_ONCE, p=chances)]
    return Frontier.at_start(game, mixture, dealt, np.arange(ROUNDS_AT_ONCE) % 2)


def _lesson(branches: Branches) -> tuple[Views, Floats]:
    """The nodes' views, with weights that sum to 1, and their mean payoffs one step ahead."""
    views, worths = branches.frontier.views(), branches.action_worths()
    targets = np.clip(branches.frontier.back_up(worths, worths) / np.maximum(views.weight, 1e-30), -1, 1)
    shares = views.weight / np.maximum(views.weight.sum(axis=1, keepdims=True), 1e-30)
    return views._replace(weight=shares / len(shares)), targets


def _move_on(branches: Branches, rng: np.random.Generator) -> Frontier:
    """Take one step in every round, and deal again where it ends."""
    frontier, worths = branches.frontier, branches.action_worths()
    holds = np.mean(worths[:, HOLD] > worths[:, HIT], axis=1).clip(LEAST_EXPLORATION, 1 - LEAST_EXPLORATION)
    by_child = np.where(np.arange(branches.weights.shape[1]) == 0, holds[:, None], 1 - holds[:, None])
    odds = branches.weights * np.where(frontier.responder_moves[:, None], by_child, 1)
    is_dead_end = ~odds.any(axis=1)
    odds[is_dead_end] = np.eye(odds.shape[1])[0]
    moved = branches.follow(np.arange(len(odds)), sample_actions(odds, rng))
    ended, fresh = (
        is_dead_end | (moved.nodes["to_move"] == OVER),
        _new_rounds(frontier.game, frontier.mixture, rng),
    )
    return dataclasses.replace(
        moved,
        nodes=np.where(ended, fresh.nodes, moved.nodes).astype(moved.nodes.dtype),
        reach=np.where(ended[:, None, None], fresh.reach, moved.reach),
    )
