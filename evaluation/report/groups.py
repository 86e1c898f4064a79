"""Finished runs, gathered by game and then into groups that differ only in their seeds."""

import collections
import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from handzoo.agents import run_format
from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import Game
from handzoo.evaluation.scorecard import Scorecard


class Scored(NamedTuple):
    run: run_format.StoredRun
    card: Scorecard


@dataclasses.dataclass(frozen=True)
class Group:
    label: str  # The learner, and whatever sets this group apart from others of that learner.
    number: int  # The same for one label in every game.
    runs: tuple[Scored, ...]

    def curves(self) -> dict[tuple[str, str], list[dict[int, float]]]:
        """For each metric and its method, the curve of every run that logged it."""
        found: dict[tuple[str, str], dict[int, dict[int, float]]] = {}
        for run, _ in self.runs:
            for point in run.curve:
                by_seed = found.setdefault((point.metric, point.method), {})
                by_seed.setdefault(run.seed, {})[point.decisions] = point.value
        return {key: list(by_seed.values()) for key, by_seed in found.items()}

    def blunders(self) -> list[tuple[str, int]]:
        """Each blunder in its first run's words, with the number of runs that list it, commonest first."""
        counts, words = collections.Counter[str](), dict[str, str]()
        for _, card in self.runs:
            # What follows a semicolon may differ from run to run.
            listed = {blunder.partition("; ")[0]: blunder for blunder in card.scores.blunders}
            counts.update(listed.keys())
            words = listed | words
        return [(words[move], count) for move, count in counts.most_common()]


def gather(directories: Iterable[Path]) -> tuple[dict[Game, list[Group]], list[str]]:
    """Each game's groups, and a sentence for each run that is left out."""
    left_out: list[str] = []
    alike: dict[Game, dict[str, dict[int, Scored]]] = {}
    for scored in sorted(_read(directories, left_out), key=lambda each: (each.run.name, each.run.learner)):
        run = scored.run
        by_seed = alike.setdefault(run.game, {}).setdefault(json.dumps(_settings(scored), sort_keys=True), {})
        if (first := by_seed.setdefault(run.seed, scored)) is not scored:
            left_out.append(f"The run in {run.folder} repeats the settings and seed of {first.run.folder}.")
    numbers: dict[str, int] = {}
    return {game: _labelled(list(groups.values()), numbers) for game, groups in alike.items()}, left_out


def _read(directories: Iterable[Path], left_out: list[str]) -> Iterator[Scored]:
    folders: dict[Path, Path] = {}
    for directory in directories:
        if not (found := run_format.find_runs(directory)):
            raise HandzooError(f"There are no runs in {directory}.")
        folders |= {folder.resolve(): folder for folder in found}
    for folder in folders.values():
        try:
            run = run_format.read_run(folder)
            if run.scorecard is None:
                raise HandzooError(f"The run in {folder} has not finished.")
            with run_format.reading(folder / run_format.SCORECARD):
                card = Scorecard.from_dict(run.scorecard)
                card.describe()  # Fails on a figure that is not a number.
        except HandzooError as error:
            left_out.append(str(error))
        else:
            yield Scored(run, card)


def _settings(scored: Scored) -> dict[str, Any]:
    """All that must be equal for two runs to be pooled."""
    run, card = scored
    facts = {"name": run.name, "learner": run.learner, "budget": run.budget, "play": card.play}
    return _flat(run.config) | facts | {"reference": card.scores.reference_id}


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _labelled(alike: list[dict[int, Scored]], numbers: dict[str, int]) -> list[Group]:
    members = [tuple(by_seed[seed] for seed in sorted(by_seed)) for by_seed in alike]
    settings = [_settings(runs[0]) for runs in members]
    groups = []
    for runs, own in zip(members, settings, strict=True):
        rivals = [other for other in settings if other["learner"] == own["learner"]]
        apart = [key for key in own if any(other.get(key) != own[key] for other in rivals)]
        if sum(other["name"] == own["name"] for other in rivals) == 1 and "name" in apart:
            apart = ["name"]
        words = ", ".join(f"{key}={own[key]}" for key in apart)
        label = f"{own['learner']} ({words})" if words else own["learner"]
        groups.append(Group(label, numbers.setdefault(label, len(numbers)), runs))
    return groups
