"""Finding the finished runs in some folders, and leaving out those that cannot be trusted."""

import glob
import math
import os
from collections.abc import Iterable
from pathlib import Path

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.evaluation.report.scored import Scored
from handzoo.evaluation.scorecard import Scorecard, Scores


def finished_runs(directories: Iterable[Path], left_out: list[str]) -> list[Scored]:
    """Read the runs in and below some folders.

    Args:
        directories: Each must hold a run. A run that is in several is read once.
        left_out: Gains a sentence for each run that is unfinished or damaged.

    Returns:
        The other runs with their scorecards, by name and then by algorithm.
    """
    runs = []
    for folder in run_folders(directories):
        try:
            runs.append(with_scorecard(run_format.read_run(folder)))
        except HandzooError as error:
            left_out.append(str(error))
    return sorted(runs, key=lambda scored: (scored.run.name, scored.run.algorithm))


def folders_named(source: run_format.Folder) -> list[Path]:
    """The folder itself, or if there is none, the folders that match it as a glob pattern."""
    if not isinstance(source, str | os.PathLike):
        raise HandzooError(f"Runs are named by a folder, a pattern or 'published:LEARNER', not {source!r}.")
    if Path(source).exists():
        return [Path(source)]
    matches = [Path(match) for match in sorted(glob.glob(os.fspath(source))) if run_format.find_runs(match)]
    return matches or [Path(source)]


def run_folders(directories: Iterable[Path]) -> list[Path]:
    """The folder of each run in and below these, once. Each of them must hold a run."""
    folders: dict[Path, Path] = {}
    for directory in directories:
        found = run_format.find_runs(directory)
        if not found:
            raise HandzooError(f"There are no runs in {directory}.")
        folders |= {folder.resolve(): folder for folder in found}
    return list(folders.values())


def with_scorecard(run: run_format.StoredRun) -> Scored:
    """The run with its scorecard. One that is unfinished or damaged is refused by name."""
    folder = run.folder
    if run.scorecard is None:
        raise HandzooError(f"The run in {folder} has not finished.")
    with run_format.reading(folder / run_format.SCORECARD):
        card = Scorecard.from_dict(run.scorecard)
        card.describe()  # This fails on most values of the wrong type.
        for scores in (card.scores, *card.baselines.values()):
            _require_sound(scores)
        if not all(asked is None or 0 < asked < math.inf for asked in (card.effort, card.precision)):
            raise ValueError("its effort and its precision must be positive numbers")
    return Scored(run, card)


def _require_sound(scores: Scores) -> None:
    if not all(isinstance(text, str) for text in (scores.reference_id, *scores.blunders)):
        raise ValueError("its reference and its blunders must be text")
    if not {"exploitability", "vs_reference"} <= set(scores.figures):
        raise ValueError("it lacks exploitability or vs_reference")
    for name, figure in scores.figures.items():
        numbers = [number for number in (figure.value, figure.low, figure.high) if number is not None]
        if figure.kind not in ("exact", "bounded", "sampled") or not all(map(math.isfinite, numbers)):
            raise ValueError(f"its {name} is not a figure")
        if figure.kind == "exact" and not figure.low == figure.value == figure.high:
            raise ValueError(f"its {name} is exact, but has several values")
