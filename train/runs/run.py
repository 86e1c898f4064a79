"""A run in progress: its curve, its checkpoints and, at the end, its weights and scorecard."""

import contextlib
import dataclasses
import importlib.metadata
import json
import numbers
import platform
import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from handzoo.agents.loading import AgentLike, require_agent, resolve
from handzoo.agents.stored import run_format, storing
from handzoo.agents.stored.run_format import Point
from handzoo.agents.stored.storable import UnstorableError, as_stored
from handzoo.core.errors import HandzooError, require
from handzoo.core.files import PARTIAL, Tensors, write_atomically, write_tensors
from handzoo.core.progress import Progress
from handzoo.envs.base.agent import Agent, has_actor
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game
from handzoo.envs.base.tally import uncounted
from handzoo.evaluation import Figure, Scorecard, curve_point, evaluate
from handzoo.evaluation.scoring import checked_work
from handzoo.train.runs import folders
from handzoo.train.runs.counting import DecisionCount
from handzoo.train.runs.curve import Curve, by_name
from handzoo.train.runs.fingerprints import Fingerprints, Origins
from handzoo.train.runs.own_code import Code
from handzoo.train.runs.stopwatch import Stopwatch

__all__ = ["Checkpoint", "Run"]

PACKAGES = ("handzoo", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")

OnLog = Callable[[dict[str, float]], object]


class Checkpoint(NamedTuple):
    decisions: int
    tensors: Tensors
    state: dict[str, Any]


class Run:
    """Records training in a folder, for `handzoo report` to read. Use it in a `with` block.

    Args:
        folder: A new or empty one, unless `resume` is set and it holds this same run, unfinished.
        game: A name or a `Game`.
        name: The experiment's name, by which a report groups runs. By default it is the game's.
        learner: The algorithm's name.
        seed: The run's random seed, which also fixes the samples of its scorecard.
        budget: The decisions that it may use. The run warns if it logs or makes more.
        greedy: How the agent is meant to play. By default it is greedy where nothing is hidden.
        config: Any mapping that JSON can hold, to be kept.
        resume: Go on from the folder's checkpoint, which `restore` gives.
        keep_agents: Store each agent that is logged, and not only the last.
        code: Your algorithm, as a function, a class, a module or `module:callable`. The run records a
            fingerprint of that module and of your own modules that it imports.
        opponent: The fixed agent that you train against, if any, so that the run records its fingerprint.
        reference: As in `evaluate`, for the curve and the scorecard. Its fingerprint is recorded too.
        effort: As in `evaluate`, for the scorecard.
        precision: Likewise, in place of `effort`.
        baselines: As in `evaluate`.
        on_log: Called with each point that `log` returns, once it is written. `wandb.log` will do.

    Example:
        >>> with handzoo.Run("runs/mine-0", "chopsticks", learner="mine") as run:
        ...     point = run.log(1000, loss=0.5)
        ...     card = run.finish("lookahead")
        >>> card.agent
        'chopsticks (mine, seed 0)'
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
        code: Code | None = None,
        opponent: AgentLike | None = None,
        reference: AgentLike | None = None,
        effort: float | None = None,
        precision: float | None = None,
        baselines: bool = True,
        on_log: OnLog | None = None,
    ) -> None:
        require("tensorboard", "train")
        self.folder = Path(folder)
        self.game = make_game(game)
        self._keeps_agents = true_or_false("keep_agents", keep_agents)
        self._reference = reference
        self._scoring = scoring_options(effort, precision, baselines)
        if not (on_log is None or callable(on_log)):
            raise HandzooError(f"on_log must be a function that takes a dict, not {on_log!r}.")
        self._on_log = on_log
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
            fingerprints=_fingerprints(Origins(code, opponent, reference), self.game),
        )
        self._record.algorithm = run_format.algorithm_of(self._record.learner, self._record.config)
        self._decisions = 0
        self._note = ""  # Beside the progress bar.
        self._has_tried_storing = False
        self._has_warned_of_budget = False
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
        self._count.stop()
        self._lock.release()

    def log(
        self, decisions: int, policy: AgentLike | None = None, /, **scores: SupportsFloat
    ) -> dict[str, float]:
        """Add a point to the curve. With no policy and no scores, it only moves the progress bar.

        The first agent that is logged is also tried in its stored form, and named if it has none.

        Args:
            decisions: The moves made so far, by all seats.
            policy: The agent as it is now, whose quick figures are worked out.
            **scores: Numbers of your own, such as a loss. They may be NaN or infinite.

        Returns:
            The point: `decisions`, `seconds`, your scores and the agent's figures. The name of a figure that
            is not exact ends in `_sampled` or `_lower_bound`. It is empty if no point was added.

        Example:
            >>> with handzoo.Run("runs/logged", "chopsticks") as run:
            ...     point = run.log(1000, handzoo.agents.load("random", run.game), loss=0.5)
            >>> point["decisions"], point["loss"], point["exploitability"]
            (1000, 0.5, 1.0)
        """
        self._advance(decisions)
        seconds = round(self._wall.seconds, 3)
        rows = [_Row(*_checked(metric, value), "logged") for metric, value in scores.items()]
        if policy is not None:
            if isinstance(policy, numbers.Number | str | Mapping):
                raise HandzooError(
                    f"The second argument must be a policy, not {policy!r}. Scores need names."
                )
            with self._not_learning():
                rows += self._measure(resolve(policy, self.game))
        if not rows:
            self._progress.update(self._decisions, self._note)
            return {}
        points = [Point(self._decisions, seconds, *row) for row in rows]
        self._curve.extend(points)
        self._note = ", ".join(map(str, rows[:3]))
        self._progress.update(self._decisions, self._note)
        if self._on_log is not None:
            with self._not_learning():
                self._on_log(by_name(points))
        return by_name(points)

    def checkpoint(
        self, decisions: int, tensors: Mapping[str, ArrayLike], state: Mapping[str, Any] | None = None
    ) -> None:
        """Replace the checkpoint, atomically.

        Args:
            decisions: The moves made so far, by all seats.
            tensors: Arrays of numbers, by name.
            state: Any mapping that JSON can hold.

        Example:
            >>> with handzoo.Run("runs/saved", "chopsticks") as run:
            ...     run.checkpoint(1000, {"weights": np.zeros(3)}, {"epoch": 1})
        """
        self._advance(decisions)
        arrays = {name: np.asarray(array) for name, array in tensors.items()}
        for name, array in arrays.items():
            if array.dtype.kind not in "biuf":
                raise HandzooError(
                    f"A checkpoint holds arrays of numbers, but {name!r} has type {array.dtype}."
                )
        notes = {
            "decisions": self._decisions,
            "seconds": self._wall.seconds,
            "processor_seconds": self._processor_seconds(),
            "points": self._curve.length,
            "counted_decisions": self._count.total,
            "state": _as_json("state", state),
        }
        self._curve.sync()
        write_tensors(self.folder / run_format.CHECKPOINT, arrays, notes)
        self._awaits_restore = False

    def restore(self) -> Checkpoint | None:
        """The last checkpoint. The curve has been cut back to it.

        Returns:
            Its `decisions`, `tensors` and `state`, or None if there is no checkpoint.

        Example:
            >>> with handzoo.Run("runs/restored", "chopsticks") as run:
            ...     run.checkpoint(1000, {}, {"epoch": 1})
            ...     run.restore().state
            {'epoch': 1}
        """
        tensors, notes = self._read_checkpoint()
        if self._awaits_restore:
            # The learner has been setting up again, which the checkpoint's count holds already.
            self._count.rewind()
            self._awaits_restore = False
        return Checkpoint(notes["decisions"], tensors, notes["state"]) if notes else None

    def finish(self, policy: AgentLike | None = None, *, scorecard: Scorecard | None = None) -> Scorecard:
        """Store the agent and score it. The checkpoint is deleted only if the agent was stored.

        Args:
            policy: The trained agent. It may be a bare torch module or Stable-Baselines3 model.
            scorecard: Its scorecard, if you have one already.

        Returns:
            The scorecard, which is of the agent as it was stored.

        Example:
            >>> with handzoo.Run("runs/finished", "chopsticks") as run:
            ...     float(run.finish("solved").solved_rate)
            1.0
        """
        self._advance(self._decisions)
        self._progress.close()
        record = self._record
        weights = self.folder / run_format.WEIGHTS
        with self._not_learning():
            agent = None if policy is None else resolve(policy, self.game)
            if scorecard is not None or agent is None:
                self._require_own(scorecard)
            stored = None if agent is None else self._as_stored(agent)
            if stored is None:
                weights.unlink(missing_ok=True)  # An earlier attempt's, killed while it was scored.
            else:
                storing.write_agent(weights, stored, self.game)
            if scorecard is None:
                assert agent is not None
                scorecard = self._score(stored or agent)
        if run_format.is_foreign(scorecard.agent, record):
            scorecard = dataclasses.replace(scorecard, agent=record.title)
        self._require_open()
        self._amend_record(
            decisions=self._decisions or None,
            counted_decisions=self._count.total or None,
            processor_seconds=self._processor_seconds(),
        )
        _write_json(self.folder / run_format.SCORECARD, scorecard.to_dict())
        if stored is not None:
            (self.folder / run_format.CHECKPOINT).unlink(missing_ok=True)
        self.close()
        return scorecard

    def _open(self) -> None:
        for half_written in self.folder.rglob(PARTIAL):
            half_written.unlink()
        if not (self.folder / run_format.RECORD).exists():
            _write_json(self.folder / run_format.RECORD, self._record.model_dump())
        elif run_format.read_record(self.folder).format < run_format.FORMAT:
            self._amend_record(format=run_format.FORMAT)
        _, notes = self._read_checkpoint()
        # What was kept or logged after the checkpoint will be trained again.
        for path in self.folder.glob(f"{run_format.KEPT}/*.safetensors"):
            if path.stem.isdecimal() and int(path.stem) > notes.get("decisions", -1):
                path.unlink()
        points = run_format.read_curve(self.folder)[: notes["points"]] if notes else ()
        self._curve = Curve(self.folder, points)
        self._decisions = notes.get("decisions", 0)
        self._wall = Stopwatch(time.perf_counter, notes.get("seconds", 0.0))
        self._progress = Progress(f"training {self._record.name}", self._record.budget)
        self._awaits_restore = bool(notes)
        # Formats 1 and 2 had no count, and no processor time.
        earlier = notes.get("processor_seconds") if notes else 0.0
        self._knows_processor_time = earlier is not None
        self._processor = Stopwatch(time.process_time, earlier or 0.0)
        self._count: DecisionCount = DecisionCount(notes.get("counted_decisions", 0))

    def _amend_record(self, **changes: Any) -> None:
        """The stored record keeps the versions that the run began with."""
        _write_json(
            self.folder / run_format.RECORD, run_format.read_record(self.folder).model_dump() | changes
        )

    def _is_greedy(self, agent: Agent) -> bool:
        """An actor has no likeliest move, so it plays as it does."""
        return self._record.greedy and not has_actor(agent)

    def _measure(self, agent: Agent) -> "list[_Row]":
        figures = curve_point(agent, self.game, greedy=self._is_greedy(agent), reference=self._reference)
        if self._keeps_agents:
            self._keep(agent)
        elif not self._has_tried_storing:
            self._has_tried_storing = True
            self._as_stored(agent)
        return list(_plotted(figures))

    def _score(self, agent: Agent) -> Scorecard:
        return evaluate(
            agent,
            self.game,
            greedy=self._is_greedy(agent),
            seed=self._record.seed,
            name=self._record.title,
            reference=self._reference,
            **self._scoring,
        )

    def _require_own(self, scorecard: object) -> None:
        if not isinstance(scorecard, Scorecard) or scorecard.game != self.game:
            raise HandzooError(f"A run finishes with a policy, or with a Scorecard for {self.game}.")

    def _as_stored(self, agent: Agent) -> Agent | None:
        try:
            return as_stored(agent, self.game)
        except UnstorableError as error:
            warnings.warn(
                f"{error} So {self.folder} will hold scores but no weights, and will keep its checkpoint.",
                stacklevel=3,
            )
            return None

    def _keep(self, agent: Agent) -> None:
        stored = as_stored(agent, self.game)
        (self.folder / run_format.KEPT).mkdir(exist_ok=True)
        path = self.folder / run_format.KEPT / f"{self._decisions}.safetensors"
        storing.write_agent(path, stored, self.game, greedy=self._is_greedy(agent))

    def _read_checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        path = self.folder / run_format.CHECKPOINT
        try:
            return run_format.read_tensors(path) if path.exists() else ({}, {})
        except HandzooError as error:
            raise HandzooError(f"{error} Delete that file to start this run afresh.") from None

    def _advance(self, decisions: int) -> None:
        self._require_open()
        self._decisions = whole_number("decisions, which counts up,", decisions, self._decisions)
        budget = self._record.budget
        used = max(self._decisions, self._count.total or 0)
        if budget is not None and used > budget and not self._has_warned_of_budget:
            self._has_warned_of_budget = True
            warnings.warn(
                f"The run in {self.folder} is past its budget of {budget:,} decisions: it has made {used:,}, "
                "counting every seat's moves.",
                stacklevel=3,
            )

    def _require_open(self) -> None:
        self._lock.require_held()

    def _processor_seconds(self) -> float | None:
        return round(self._processor.seconds, 3) if self._knows_processor_time else None

    @contextlib.contextmanager
    def _not_learning(self) -> Iterator[None]:
        """A run's seconds and decisions count learning, and not the scoring of it."""
        with self._wall.paused(), self._processor.paused(), uncounted():
            yield


class _Row(NamedTuple):
    """A point of the curve, without its time."""

    metric: str
    value: float
    method: str

    def __str__(self) -> str:
        qualifier = {"lower_bound": "at least ", "sampled": "about "}.get(self.method, "")
        return f"{self.metric} {qualifier}{self.value:.4g}"


def scoring_options(effort: float | None, precision: float | None, baselines: bool) -> dict[str, Any]:
    """Checked before training, and not only when the final scorecard needs them."""
    return checked_work(effort, precision)._asdict() | {"baselines": true_or_false("baselines", baselines)}


def _fingerprints(origins: Origins, game: Game) -> Fingerprints:
    for role, agent in (("opponent", origins.opponent), ("reference", origins.reference)):
        if agent is not None:
            require_agent(agent, game, role)
    for code in origins.code():
        code.require_as_imported()
    fingerprints = origins.fingerprints(game)
    if not (origins.learner is None or isinstance(origins.learner, str) or "learner" in fingerprints):
        raise HandzooError(
            f"code must be your own, with source that can be read, unlike {origins.learner!r}."
        )
    return fingerprints


def _plotted(figures: Mapping[str, Figure]) -> Iterator[_Row]:
    for metric, figure in figures.items():
        if figure.value is not None:
            yield _Row(metric, float(figure.value), figure.kind)
        elif figure.low is not None:
            yield _Row(metric, figure.low, "lower_bound")


def _checked(metric: str, value: Any) -> tuple[str, float]:
    # Starting with a letter also keeps a spreadsheet from reading the name as a formula.
    if not re.fullmatch(r"[^\W\d_][\w/.-]*", metric):
        raise HandzooError(f"A score's name is a letter, then letters, digits or _ / . -, not {metric!r}.")
    if not (np.ndim(value) == 0 and isinstance(value, SupportsFloat)):
        raise HandzooError(f"The score {metric} must be a number, not {value!r}.")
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
