"""A run in progress: its curve, its checkpoints and, at the end, its weights and scorecard."""

import contextlib
import dataclasses
import importlib.metadata
import json
import math
import numbers
import platform
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from handzoo.agents.loading import AgentLike, require_agent, resolve
from handzoo.agents.stored import run_format, storing
from handzoo.agents.stored.run_format import Point
from handzoo.core.errors import HandzooError, require
from handzoo.core.files import Tensors, write_atomically, write_tensors
from handzoo.core.progress import Progress
from handzoo.envs.base.agent import Agent, has_actor
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game
from handzoo.evaluation import Figure, Scorecard, curve_point, evaluate
from handzoo.evaluation.scoring import MAX_EFFORT
from handzoo.train.runs import folders
from handzoo.train.runs.curve import Curve

__all__ = ["Checkpoint", "Run"]

PACKAGES = ("handzoo", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")


class Checkpoint(NamedTuple):
    decisions: int
    tensors: Tensors
    state: dict[str, Any]


class Run:
    """Records training in `folder`, for `handzoo report` to read. Use it in a `with` block.

    `folder` must be new or empty, unless `resume` is set and it holds this same run, unfinished.
    `greedy` says how the agent is meant to play; by default, greedily where nothing is hidden.
    `keep_agents` stores each agent that is logged. The rest is as in `evaluate`.
    """

    def __init__(
        self,
        folder: run_format.Folder,
        game: str | Game,
        *,
        name: str | None = None,
        learner: str = "own",
        seed: int = 0,
        budget: int | None = None,
        greedy: bool | None = None,
        config: Mapping[str, Any] | None = None,
        resume: bool = False,
        keep_agents: bool = False,
        reference: AgentLike | None = None,
        effort: float = 1.0,
        baselines: bool = True,
    ) -> None:
        require("tensorboard", "train")
        self.folder, self.game = Path(folder), make_game(game)
        self._keeps_agents, self._reference = true_or_false("keep_agents", keep_agents), reference
        self._scoring = scoring_options(effort, baselines)
        if reference is not None:
            require_agent(reference, self.game, "reference")
        self._record = run_format.Record(
            format=run_format.FORMAT,
            name=str(name or self.game),
            learner=str(learner),
            seed=whole_number("seed", seed, 0),
            game=run_format.GameRecord(id=self.game.id, flags=self.game.flags),
            greedy=self.game.has_perfect_information if greedy is None else true_or_false("greedy", greedy),
            budget=None if budget is None else whole_number("budget", budget, 1),
            config=_as_json("config", config),
            versions=_versions(),
        )
        self._record.algorithm = run_format.algorithm_of(self._record.learner, self._record.config)
        self._decisions, self._note = 0, ""
        self._lock = folders.lock(self.folder, self._record, resume)
        try:
            self._open()
        except BaseException:
            self._lock.release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the folder. A run that has not finished can be resumed."""
        self._progress.close()
        self._lock.release()

    def log(self, decisions: int, policy: AgentLike | None = None, /, **scores: SupportsFloat) -> None:
        """After `decisions` moves by all seats, add the scores of `policy`, and your own, to the curve.

        With neither, it only moves the progress bar.
        """
        self._advance(decisions)
        seconds = round(self._seconds(), 3)
        points = [Point(self._decisions, seconds, *_checked(*score), "logged") for score in scores.items()]
        if policy is not None:
            if not (isinstance(policy, Agent) or callable(policy)):
                raise HandzooError(
                    f"The second argument must be a policy, not {policy!r}. Scores need names."
                )
            with self._clock_stopped():
                policy = resolve(policy, self.game)
                figures = curve_point(policy, self.game, greedy=self._is_greedy(policy))
                if self._keeps_agents:
                    self._keep(policy)
            points += [Point(self._decisions, seconds, *row) for row in _plotted(figures)]
        if points:
            self._curve.extend(points)
            self._note = ", ".join(f"{point.metric} {point.value:.4g}" for point in points[:3])
        self._progress.update(self._decisions, self._note)

    def checkpoint(
        self, decisions: int, tensors: Mapping[str, ArrayLike], state: Mapping[str, Any] | None = None
    ) -> None:
        """Replace the checkpoint, atomically, with these numeric arrays and any JSON `state`."""
        self._advance(decisions)
        arrays = {name: np.asarray(array) for name, array in tensors.items()}
        for name, array in arrays.items():
            if array.dtype.kind not in "biuf":
                raise HandzooError(
                    f"A checkpoint holds arrays of numbers, but {name!r} has type {array.dtype}."
                )
        notes = {
            "decisions": self._decisions,
            "seconds": self._seconds(),
            "points": self._curve.length,
            "state": _as_json("state", state),
        }
        self._curve.sync()
        write_tensors(self.folder / run_format.CHECKPOINT, arrays, notes)

    def restore(self) -> Checkpoint | None:
        """The last checkpoint, if there is one."""
        tensors, notes = self._read_checkpoint()
        return Checkpoint(notes["decisions"], tensors, notes["state"]) if notes else None

    def finish(self, policy: AgentLike | None = None, *, scorecard: Scorecard | None = None) -> Scorecard:
        """Store the agent if it can be stored whole, and score it, unless you have."""
        self._require_open()
        self._progress.close()
        record, weights = self._record, self.folder / run_format.WEIGHTS
        agent = None if policy is None else resolve(policy, self.game)
        if agent is not None and storing.is_storable(agent):
            storing.write_agent(weights, agent, self.game)
        else:
            weights.unlink(missing_ok=True)  # An earlier attempt's, if that was killed while it was scored.
        if scorecard is None and agent is not None:
            about: dict[str, Any] = {"seed": record.seed, "name": record.title, "reference": self._reference}
            scorecard = evaluate(agent, self.game, greedy=self._is_greedy(agent), **about | self._scoring)
        if not isinstance(scorecard, Scorecard) or scorecard.game != self.game:
            raise HandzooError(f"A run finishes with a policy, or with a Scorecard for {self.game}.")
        if run_format.is_foreign(scorecard.agent, record):
            scorecard = dataclasses.replace(scorecard, agent=record.title)
        self._amend_record(decisions=self._decisions or None)
        _write_json(self.folder / run_format.SCORECARD, scorecard.to_dict())
        (self.folder / run_format.CHECKPOINT).unlink(missing_ok=True)
        self.close()
        return scorecard

    def _open(self) -> None:
        if not (self.folder / run_format.RECORD).exists():
            _write_json(self.folder / run_format.RECORD, self._record.model_dump())
        elif run_format.read_record(self.folder).format < run_format.FORMAT:
            self._amend_record(format=run_format.FORMAT)
        _, notes = self._read_checkpoint()
        for path in self.folder.glob(f"{run_format.KEPT}/*.safetensors"):
            if path.stem.isdecimal() and int(path.stem) > notes.get("decisions", -1):
                path.unlink()
        self._curve = Curve(
            self.folder, run_format.read_curve(self.folder)[: notes["points"]] if notes else ()
        )
        self._decisions = notes.get("decisions", 0)
        self._began = time.perf_counter() - notes.get("seconds", 0.0)
        self._progress = Progress(f"training {self._record.name}", self._record.budget)

    def _amend_record(self, **changes: Any) -> None:
        """The stored record keeps the versions that the run began with."""
        _write_json(
            self.folder / run_format.RECORD, run_format.read_record(self.folder).model_dump() | changes
        )

    def _is_greedy(self, agent: Agent) -> bool:
        """An actor has no likeliest move, so it plays as it does."""
        return self._record.greedy and not has_actor(agent)

    def _keep(self, agent: Agent) -> None:
        if not storing.is_storable(agent):
            raise HandzooError(f"keep_agents can store only {storing.STORABLE}.")
        (self.folder / run_format.KEPT).mkdir(exist_ok=True)
        path = self.folder / run_format.KEPT / f"{self._decisions}.safetensors"
        storing.write_agent(path, agent, self.game, greedy=self._record.greedy)

    def _read_checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        path = self.folder / run_format.CHECKPOINT
        try:
            return run_format.read_tensors(path) if path.exists() else ({}, {})
        except HandzooError as error:
            raise HandzooError(f"{error} Delete that file to start this run afresh.") from None

    def _advance(self, decisions: int) -> None:
        self._require_open()
        previous, budget = self._decisions, self._record.budget
        self._decisions = whole_number("decisions, which counts up,", decisions, previous)
        if budget is not None and previous <= budget < self._decisions:
            warnings.warn(
                f"The run in {self.folder} is past its budget of {budget:,} decisions.", stacklevel=3
            )

    def _require_open(self) -> None:
        if not self._lock.is_locked:
            raise HandzooError(f"The run in {self.folder} is closed.")

    def _seconds(self) -> float:
        return float(time.perf_counter() - self._began)

    @contextlib.contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        """A curve's seconds count learning, and not the scoring of it."""
        stopped = time.perf_counter()
        yield
        self._began += time.perf_counter() - stopped


def scoring_options(effort: float, baselines: bool) -> dict[str, Any]:
    """Checked before training, and not only when the final scorecard needs them."""
    if isinstance(effort, bool) or not (isinstance(effort, numbers.Real) and 0 < float(effort) <= MAX_EFFORT):
        raise HandzooError(f"effort must be a number above 0 and at most {MAX_EFFORT}, not {effort!r}.")
    return {"effort": effort, "baselines": true_or_false("baselines", baselines)}


def _plotted(figures: Mapping[str, Figure]) -> Iterator[tuple[str, float, str]]:
    for metric, figure in figures.items():
        if figure.value is not None:
            yield metric, float(figure.value), figure.kind
        elif figure.low is not None:
            yield metric, figure.low, "lower_bound"


def _checked(metric: str, value: Any) -> tuple[str, float]:
    # Starting with a letter also keeps a spreadsheet from reading the name as a formula.
    if not re.fullmatch(r"[^\W\d_][\w/.-]*", metric):
        raise HandzooError(f"A score's name is a letter, then letters, digits or _ / . -, not {metric!r}.")
    if not (np.ndim(value) == 0 and isinstance(value, SupportsFloat) and math.isfinite(value)):
        raise HandzooError(f"The score {metric} must be a finite number, not {value!r}.")
    return metric, float(value)


def _as_json(what: str, values: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        return dict(json.loads(json.dumps(dict(values or {}))))
    except (TypeError, ValueError) as error:
        raise HandzooError(f"{what} must be a mapping that JSON can hold: {error}.") from None


def _write_json(path: Path, value: Mapping[str, Any]) -> None:
    write_atomically(path, f"{json.dumps(value, indent=2)}\n".encode())


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
