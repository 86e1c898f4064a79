"""From a config and a seed to a finished run."""

import importlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from handzoo import agents
from handzoo.agents.importing import import_callable
from handzoo.agents.loading import require_agent
from handzoo.agents.stored import run_format, storing
from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.train.config import Config
from handzoo.train.runs.folders import require_same, run_folder
from handzoo.train.runs.run import Run
from handzoo.train.settings import LEARNERS, POOL, SELF, NeuralSettings

__all__ = ["check", "run_folder", "train"]

Learn = Callable[[Game, dict[str, Any], int, Run], Agent]


def train(
    config: Config,
    seed: int,
    folder: run_format.Folder,
    *,
    resume: bool = False,
    effort: float = 1.0,
    baselines: bool = True,
    device: str | None = None,
) -> run_format.StoredRun:
    """Train and score in `folder`. With `resume`, go on from its checkpoint, or return it if finished.

    `effort` and `baselines` are for the final scorecard. `device` is what this process calls the config's.
    """
    if resume and run_format.is_finished(folder):
        done = run_format.read_run(folder)
        require_same(Path(folder), done.config | {"seed": done.seed}, config.record() | {"seed": seed})
        return done
    here = config if device is None else Config.check(config.model_dump() | {"device": device})
    learn, game = check(here), config.make_game()
    with Run(
        folder,
        game,
        name=config.name,
        learner=config.learner,
        seed=seed,
        budget=config.budget,
        greedy=config.greedy,
        config=config.record(),
        resume=resume,
        keep_agents=config.keep_agents,
        reference=config.reference,
        effort=effort,
        baselines=baselines,
    ) as run:
        policy = learn(game, here.learner_settings(), seed, run)
        if not run_format.is_finished(folder):
            _finish(run, config.learner, policy)
    return run_format.read_run(folder)


def check(config: Config) -> Learn:
    """The config's learner, once this machine is known to have all that the config names."""
    require("tensorboard", "train")
    if issubclass(LEARNERS.get(config.learner, object), NeuralSettings):
        require("sb3_contrib" if config.learner == "ppo" else "torch", "train")
    if config.learner in LEARNERS:
        _require_device(config.device)
    if config.opponent not in (SELF, POOL):
        try:
            agents.load(config.opponent, config.make_game())
        except HandzooError as error:
            raise HandzooError(f"opponent must be {SELF!r}, {POOL!r} or an agent. {error}") from None
    if config.reference is not None:
        require_agent(config.reference, config.make_game(), "reference")
    if config.learner in LEARNERS:
        learn: Learn = importlib.import_module(f"handzoo.train.{config.learner}").learn
        return learn
    return import_callable(config.learner)


def _require_device(device: str) -> None:
    found = require("torch", "train").cuda.device_count() if device != "cpu" else 1
    if int(device.partition(":")[2] or 0) >= found:
        raise HandzooError(f"device is {device!r}, but torch finds {found} CUDA devices here.")


def _finish(run: Run, learner: str, policy: Agent) -> None:
    if not (isinstance(policy, Agent) or callable(policy)):
        raise HandzooError(f"The learner {learner} must return a policy, not {policy!r}.")
    run.finish(policy)
    if not (run.folder / run_format.WEIGHTS).exists():
        warnings.warn(
            f"{run.folder} holds scores but no weights: it can store only {storing.STORABLE}.",
            stacklevel=3,
        )
