"""Finished runs, gathered by game and then into groups that differ only in their seeds."""

import collections
import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import Game
from handzoo.evaluation.report import published
from handzoo.evaluation.report.published import Scored
from handzoo.evaluation.scorecard import Scorecard, Scores


@dataclasses.dataclass(frozen=True)
class Group:
    label: str  # The algorithm, and whatever sets this group apart from others that ran it.
    number: int  # The same for one label in every game.
    runs: tuple[Scored, ...]

    @property
    def decisions(self) -> int | None:
        """The most that any of its runs used."""
        return max((run.decisions for run, *_ in self.runs if run.decisions), default=None)

    def curves(self) -> dict[tuple[str, str], list[dict[int, float]]]:
        """For each metric and its method, the curve of every run that logged it."""
        found: dict[tuple[str, str], dict[int, dict[int, float]]] = {}
        for run, *_ in self.runs:
            for point in run.curve:
                by_seed = found.setdefault((point.metric, point.method), {})
                by_seed.setdefault(run.seed, {})[point.decisions] = point.value
        return {key: list(by_seed.values()) for key, by_seed in found.items()}

    def blunders(self) -> list[tuple[str, int]]:
        """Each blunder in its first run's words, with the number of runs that list it, commonest first."""
        counts, words = collections.Counter[str](), dict[str, str]()
        for _, card, _ in self.runs:
            # What follows a semicolon may differ from run to run.
            listed = {blunder.partition("; ")[0]: blunder for blunder in card.scores.blunders}
            counts.update(listed.keys())
            words = listed | words
        return [(words[move], count) for move, count in counts.most_common()]


def gather(directories: Iterable[Path], with_published: bool) -> tuple[dict[Game, list[Group]], list[str]]:
    """Each game's groups, and a sentence for each run that is left out."""
    left_out: list[str] = []
    own = sorted(_read(directories, left_out), key=lambda each: (each.run.name, each.run.algorithm))
    return grouped([*own, *(published.beside(own) if with_published else ())], left_out), left_out


def grouped(runs: Iterable[Scored], left_out: list[str]) -> dict[Game, list[Group]]:
    alike: dict[Game, dict[str, dict[int, Scored]]] = {}
    for scored in runs:
        run = scored.run
        by_seed = alike.setdefault(run.game, {}).setdefault(json.dumps(_settings(scored), sort_keys=True), {})
        if (first := by_seed.setdefault(run.seed, scored)) is not scored:
            left_out.append(f"The run in {run.folder} repeats the settings and seed of {first.run.folder}.")
    numbers: dict[str, int] = {}
    return {game: _labelled(list(groups.values()), numbers) for game, groups in alike.items()}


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
                _require_sound(card)
        except HandzooError as error:
            left_out.append(str(error))
        else:
            yield Scored(run, card)


def _require_sound(card: Scorecard) -> None:
    card.describe()
    for scores in (card.scores, *card.baselines.values()):
        _require_sound_scores(scores)


def _require_sound_scores(scores: Scores) -> None:
    if not all(isinstance(text, str) for text in (scores.reference_id, *scores.blunders)):
        raise ValueError("its reference and its blunders must be text")
    if not {"exploitability", "vs_reference"} <= set(scores.figures):
        raise ValueError("it lacks exploitability or vs_reference")
    for name, figure in scores.figures.items():
        ends = [end for end in (figure.value, figure.low, figure.high) if end is not None]
        if figure.kind not in ("exact", "bounded", "sampled") or not all(map(math.isfinite, ends)):
            raise ValueError(f"its {name} is not a figure")


def _settings(scored: Scored) -> dict[str, Any]:
    """All that must be equal for two runs to be pooled."""
    run, card, is_published = scored
    learner = f"{run.algorithm} (published)" if is_published else run.algorithm
    facts = {"name": run.name, "learner": learner, "budget": run.budget, "play": card.play}
    facts["reference"] = card.scores.reference_id
    config = {key: value for key, value in _flat(run.config).items() if key.rpartition(".")[2] != "seed"}
    if {"game", "opponent", "learner"} <= set(config) and config["learner"] == run.learner:
        # One of our own configs. These keys change no weight, or are among the facts.
        config = {key: config[key] for key in config if key not in (*facts, "keep_agents")}
    own = {key: value for key, value in config.items() if (key, value) not in facts.items()}
    return {"config." * (key in facts) + key: value for key, value in own.items()} | facts


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _labelled(alike: list[dict[int, Scored]], numbers: dict[str, int]) -> list[Group]:
    members = [tuple(by_seed[seed] for seed in sorted(by_seed)) for by_seed in alike]
    settings = [_settings(runs[0]) for runs in members]
    groups: list[Group] = []
    for runs, own in zip(members, settings, strict=True):
        rivals = [other for other in settings if other["learner"] == own["learner"]]
        apart = [key for key in own if any(other.get(key) != own[key] for other in rivals)]
        if sum(other["name"] == own["name"] for other in rivals) == 1 and "name" in apart:
            apart = ["name"]
        words = ", ".join(f"{key}={own[key]}" for key in apart)
        label = f"{own['learner']} ({words})" if words else own["learner"]
        if twins := sum(group.label.partition(" #")[0] == label for group in groups):
            label += f" #{twins + 1}"  # Their settings differ but read alike, as 1 and "1" do.
        groups.append(Group(label, numbers.setdefault(label, len(numbers)), runs))
    return groups
