"""Finding the finished runs in some folders, and leaving out those that cannot be trusted."""

import math
from collections.abc import Iterable
from pathlib import Path

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.evaluation.report.published import Scored
from handzoo.evaluation.scorecard import Scorecard, Scores


def finished_runs(directories: Iterable[Path], left_out: list[str]) -> list[Scored]:
    """Read the runs in and below some folders.

    Args:
        directories: Each must hold a run. A run that is in several is read once.
        left_out: Gains a sentence for each run that is unfinished or damaged.

    Returns:
        The other runs with their scorecards, by name and then by algorithm.
    """
    folders: dict[Path, Path] = {}
    for directory in directories:
        found = run_format.find_runs(directory)
        if not found:
            raise HandzooError(f"There are no runs in {directory}.")
        folders |= {folder.resolve(): folder for folder in found}
    runs = []
    for folder in folders.values():
        try:
            runs.append(_read(folder))
        except HandzooError as error:
            left_out.append(str(error))
    return sorted(runs, key=lambda scored: (scored.run.name, scored.run.algorithm))


def _read(folder: Path) -> Scored:
    run = run_format.read_run(folder)
    if run.scorecard is None:
        raise HandzooError(f"The run in {folder} has not finished.")
    with run_format.reading(folder / run_format.SCORECARD):
        card = Scorecard.from_dict(run.scorecard)
        card.describe()  # This fails on most values of the wrong type.
        for scores in (card.scores, *card.baselines.values()):
            _require_sound(scores)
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
