"""A run in progress: its curve, its checkpoints and, at the end, its weights and scorecard."""

import contextlib
import importlib.metadata
import json
import math
import platform
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from handzoo.agents import run_format, trained
from handzoo.agents.run_format import Point
from handzoo.core.errors import HandzooError, require
from handzoo.core.files import Tensors, write_atomically, write_tensors
from handzoo.core.progress import Progress
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Policy
from handzoo.evaluation import Figure, Scorecard, curve_point, evaluate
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
    ) -> None:
        require("tensorboard", "train")
        self.folder, self.game = Path(folder), make_game(game)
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

    def log(self, decisions: int, policy: Policy | None = None, /, **scores: SupportsFloat) -> None:
        """After `decisions` moves by all seats, add the scores of `policy`, and your own, to the curve.

        With neither, it only moves the progress bar.
        """
        self._advance(decisions)
        seconds = round(self._seconds(), 3)
        points = [Point(self._decisions, seconds, *_checked(*score), "logged") for score in scores.items()]
        if policy is not None:
            if not callable(policy):
                raise HandzooError(
                    f"The second argument must be a policy, not {policy!r}. Scores need names."
                )
            with self._clock_stopped():
                figures = curve_point(policy, self.game, greedy=self._record.greedy)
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

    def finish(self, policy: Policy | None = None, *, scorecard: Scorecard | None = None) -> Scorecard:
        """Store the weights of a `NetworkPolicy` or `TablePolicy`, and score any policy, unless you have."""
        self._require_open()
        self._progress.close()
        record = self._record
        if isinstance(policy, trained.Storable):
            trained.write_weights(self.folder, policy, self.game)
        if scorecard is None and policy is not None:
            title = f"{record.name} ({record.learner}, seed {record.seed})"
            scorecard = evaluate(policy, self.game, greedy=record.greedy, seed=record.seed, name=title)
        if not isinstance(scorecard, Scorecard) or scorecard.game != self.game:
            raise HandzooError(f"A run finishes with a policy, or with a Scorecard for {self.game}.")
        _write_json(self.folder / run_format.SCORECARD, scorecard.to_dict())
        (self.folder / run_format.CHECKPOINT).unlink(missing_ok=True)
        self.close()
        return scorecard

    def _open(self) -> None:
        if not (self.folder / run_format.RECORD).exists():
            _write_json(self.folder / run_format.RECORD, self._record.model_dump())
        _, notes = self._read_checkpoint()
        self._curve = Curve(
            self.folder, run_format.read_curve(self.folder)[: notes["points"]] if notes else ()
        )
        self._decisions = notes.get("decisions", 0)
        self._began = time.perf_counter() - notes.get("seconds", 0.0)
        self._progress = Progress(f"training {self._record.name}", self._record.budget)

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
