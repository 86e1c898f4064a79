"""Training a reference with checkpoints, and certifying it."""

import dataclasses
import io
import json
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from handzoo.core.errors import HandzooError
from handzoo.core.files import write_atomically
from handzoo.core.progress import progress
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.bounds.certify import bound_exploitability
from handzoo.solvers.hit_me.reference.player import NetworkPlayer
from handzoo.solvers.hit_me.reference.shipped import Stored, digest, read_networks
from handzoo.train.reference.learner import Learner, Settings

STEPS_BETWEEN_CHECKPOINTS = 250


def train(game: HitMe, settings: Settings, folder: Path, device: str, start: Path | None = None) -> Path:
    """Train into `folder`, from its checkpoint if it has one. Returns the file of the finished networks.

    `start` is a file of networks to go on from, in place of random ones.
    """
    recipe = {"game": game.id, "flags": game.flags, "settings": dataclasses.asdict(settings)}
    first = read_networks(start) if start else None
    _claim(folder, recipe | ({"start": digest(start)} if start else {}))
    networks, checkpoint = folder / "reference.safetensors", folder / "checkpoint.pt"
    if networks.exists():
        return networks
    torch.set_float32_matmul_precision("highest" if device == "cpu" else "high")
    learner = Learner(game.rules, settings, torch.device(device), first)
    if checkpoint.exists():
        learner.restore(torch.load(checkpoint, map_location=device, weights_only=True))
    with progress("Training the reference", settings.steps) as bar:
        while learner.steps_done < settings.steps:
            figures = learner.step()
            if learner.steps_done % 50 == 0:
                bar.update(learner.steps_done, ", ".join(f"{name} {x:.5f}" for name, x in figures.items()))
            if learner.steps_done % STEPS_BETWEEN_CHECKPOINTS == 0:
                torch.save(learner.state(), buffer := io.BytesIO())
                write_atomically(checkpoint, buffer.getvalue())
    # It is these halves that are certified.
    halved = {name: array.astype(np.float16) for name, array in learner.networks().tensors().items()}
    write_atomically(networks, safetensors.numpy.save(halved))
    return networks


def certify(game: HitMe, networks: Path, effort: float, seed: int) -> dict[str, object]:
    """Bound the policy in `networks` as a black box, and write the certificate beside them."""
    facts = {"flags": game.flags, "networks": networks.name, "sha256": digest(networks)}
    found = Stored(game, facts, networks, *read_networks(networks))
    player = NetworkPlayer(game, found, networks.stem)
    bounds = bound_exploitability(game, player, effort=effort, seed=seed)
    certificate = facts | dataclasses.asdict(bounds) | {"effort": effort, "seed": seed}
    write_atomically(networks.with_suffix(".json"), f"{json.dumps(certificate, indent=2)}\n".encode())
    return certificate


def _claim(folder: Path, recipe: dict[str, object]) -> None:
    path, text = folder / "recipe.json", json.dumps(recipe, indent=2).encode()
    if path.exists() and path.read_bytes() != text:
        raise HandzooError(f"{folder} holds a build with other settings. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)
