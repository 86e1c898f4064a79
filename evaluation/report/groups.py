"""Finished runs, gathered by game and then into groups that differ only in their seeds."""

import collections
import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from handzoo.envs.base.game import Game
from handzoo.evaluation.report.published import Scored

Curve = dict[int, float]  # Values by decisions.
Settings = dict[str, Any]


class Series(NamedTuple):
    """What a curve measures, and how its values are known."""

    metric: str
    method: str


class CommonBlunder(NamedTuple):
    """A blunder in its first run's words, and the number of runs that list it."""

    words: str
    runs: int


@dataclasses.dataclass(frozen=True)
class Group:
    """Runs that differ in nothing but their seeds, in the order of those."""

    label: str  # The algorithm, and whatever sets this group apart from others that ran it.
    number: int  # The same for one label in every game.
    runs: tuple[Scored, ...]

    @property
    def name(self) -> str:
        """The name that its runs share."""
        return self.runs[0].run.name

    @property
    def budget(self) -> int | None:
        """The budget that its runs share."""
        return self.runs[0].run.budget

    @property
    def decisions(self) -> int | None:
        """The most that any of its runs used."""
        return max((scored.run.decisions for scored in self.runs if scored.run.decisions), default=None)

    def curves(self) -> dict[Series, list[Curve]]:
        """For each series, the curve of every run that logged it."""
        found: dict[Series, list[Curve]] = collections.defaultdict(list)
        for scored in self.runs:
            own: dict[Series, Curve] = collections.defaultdict(dict)
            for point in scored.run.curve:
                own[Series(point.metric, point.method)][point.decisions] = point.value
            for series, curve in own.items():
                found[series].append(curve)
        return dict(found)

    def blunders(self) -> list[CommonBlunder]:
        """The blunders on its runs' scorecards, commonest first."""
        counts = collections.Counter[str]()
        words: dict[str, str] = {}
        for scored in self.runs:
            # What follows a semicolon may differ from run to run.
            listed = {blunder.partition("; ")[0]: blunder for blunder in scored.card.scores.blunders}
            counts.update(listed.keys())
            words = listed | words
        return [CommonBlunder(words[move], count) for move, count in counts.most_common()]


def grouped(runs: Iterable[Scored], left_out: list[str]) -> dict[Game, list[Group]]:
    """Pool the runs that differ only in their seeds.

    Args:
        runs: Finished runs of any games.
        left_out: Gains a sentence for each run that repeats another's settings and seed.

    Returns:
        Each game's groups, under labels that tell them apart.
    """
    pools: dict[Game, dict[str, dict[int, Scored]]] = collections.defaultdict(dict)
    for scored in runs:
        run = scored.run
        settings = json.dumps(_settings(scored), sort_keys=True)
        by_seed = pools[run.game].setdefault(settings, {})
        first = by_seed.setdefault(run.seed, scored)
        if first is not scored:
            left_out.append(f"The run in {run.folder} repeats the settings and seed of {first.run.folder}.")
    numbers: dict[str, int] = {}
    return {game: _labelled(by_settings.values(), numbers) for game, by_settings in pools.items()}


def _settings(scored: Scored) -> Settings:
    """All that must be equal for two runs to be pooled."""
    run = scored.run
    facts = {
        "name": run.name,
        "learner": f"{run.algorithm} (published)" if scored.is_published else run.algorithm,
        "budget": run.budget,
        "play": scored.card.play,
        "reference": scored.card.scores.reference_id,
    }
    config = _flat(run.config)
    is_our_config = {"game", "opponent", "learner"} <= set(config) and config["learner"] == run.learner
    # In our configs, these keys are among the facts or change no weight.
    ignored = {*facts, "keep_agents"} if is_our_config else set()

    settings = {}
    for key, value in config.items():
        is_seed = key.rpartition(".")[2] == "seed"
        if not (is_seed or key in ignored or (key, value) in facts.items()):
            settings[f"config.{key}" if key in facts else key] = value
    return settings | facts


def _flat(table: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _labelled(pools: Iterable[dict[int, Scored]], numbers: dict[str, int]) -> list[Group]:
    members = [tuple(by_seed[seed] for seed in sorted(by_seed)) for by_seed in pools]
    settings = [_settings(runs[0]) for runs in members]
    uses = collections.Counter[str]()
    groups = []
    for runs, own in zip(members, settings, strict=True):
        label = _label(own, settings)
        uses[label] += 1
        if uses[label] > 1:  # Their settings differ but read alike, as 1 and "1" do.
            label += f" #{uses[label]}"
        groups.append(Group(label, numbers.setdefault(label, len(numbers)), runs))
    return groups


def _label(own: Settings, every: Sequence[Settings]) -> str:
    """The learner, with the settings in which other groups of that learner differ."""
    rivals = [other for other in every if other["learner"] == own["learner"]]
    apart = [key for key in own if any(other.get(key) != own[key] for other in rivals)]
    has_unique_name = sum(other["name"] == own["name"] for other in rivals) == 1
    if has_unique_name and "name" in apart:
        apart = ["name"]
    words = ", ".join(f"{key}={own[key]}" for key in apart)
    return f"{own['learner']} ({words})" if words else str(own["learner"])
