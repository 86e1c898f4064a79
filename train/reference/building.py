"""Training a reference within a run, and certifying it."""

import contextlib
import dataclasses
import json
import time
from collections.abc import Iterator
from typing import Any

import torch

from handzoo.core.files import write_atomically
from handzoo.envs.base.game import Game
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.bounds.certify import bound_exploitability
from handzoo.solvers.hit_me.reference import shipped
from handzoo.solvers.hit_me.reference.player import NetworkPlayer
from handzoo.solvers.protocol import CERTIFICATE
from handzoo.train.common.loop import SECONDS_BETWEEN_CHECKPOINTS
from handzoo.train.common.neural import torch_threads
from handzoo.train.reference.checks import certifiable, starting_networks
from handzoo.train.reference.learner import Learner
from handzoo.train.runs.run import Run
from handzoo.train.settings import ReferenceSettings


def build(game: Game, values: dict[str, Any], seed: int, run: Run) -> NetworkPlayer:
    """Train from the run's checkpoint if it has one, and certify the result as a black box."""
    settings = ReferenceSettings.for_game(game, values)
    game = certifiable(game)
    with torch_threads(settings.threads), _tensor_cores(settings.device):
        networks = _train(game, settings, seed, run)
    player = NetworkPlayer(game, networks)
    bounds = bound_exploitability(game, player, effort=settings.certificate_effort, seed=seed)
    certificate = {
        "flags": game.flags,
        "networks": shipped.RUN_WEIGHTS,
        "sha256": shipped.digest(networks.to_bytes()),
        **dataclasses.asdict(bounds),
        "effort": settings.certificate_effort,
        "seed": seed,
    }
    write_atomically(run.folder / CERTIFICATE, f"{json.dumps(certificate, indent=2)}\n".encode())
    return player


@contextlib.contextmanager
def _tensor_cores(device: str) -> Iterator[None]:
    """On CUDA, matrices are multiplied in TensorFloat-32."""
    previous = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest" if device == "cpu" else "high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(previous)


def _train(game: HitMe, settings: ReferenceSettings, seed: int, run: Run) -> shipped.Networks:
    learner = Learner(game.rules, settings, seed, starting_networks(settings.start))
    if checkpoint := run.restore():
        learner.restore(checkpoint.tensors, checkpoint.state)
    else:
        run.log(0, NetworkPlayer(game, learner.networks()))
    saved_at = time.monotonic()
    while (before := learner.updates_done) < settings.updates:
        losses = learner.update()
        decisions = learner.updates_done * settings.num_envs
        points_due = learner.updates_done * settings.points // settings.updates
        is_point = points_due > before * settings.points // settings.updates
        if is_point:
            player = NetworkPlayer(game, learner.networks())
            run.log(decisions, player, critic_error=losses.critic_error, decision_regret=losses.regret)
        else:
            run.log(decisions)
        if is_point or time.monotonic() > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
            run.checkpoint(decisions, *learner.snapshot())
            saved_at = time.monotonic()
    return learner.networks()
