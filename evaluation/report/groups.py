"""Finished runs, gathered by game and then into groups that differ only in their seeds."""

import collections
import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from handzoo.envs.base.game import Game
from handzoo.evaluation.report.scored import (
    FINGERPRINT_SHOWN,
    Scored,
    allowance,
    decisions_used,
    has_our_config,
    is_past_budget,
    is_self_reported,
)

Curve = dict[int, float]  # Values by decisions.
Settings = dict[str, Any]

# What labels call the fingerprints. That of the reference is part of its name.
FINGERPRINT_KEYS = {"learner": "code", "opponent": "opponent_version"}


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
        return max(decisions_used(scored.run) or 0 for scored in self.runs) or None

    @property
    def game(self) -> Game:
        """The game that its runs share."""
        return self.runs[0].run.game

    @property
    def reference(self) -> str:
        """The reference that its runs share."""
        return self.runs[0].reference

    @property
    def allowance(self) -> int | None:
        """The budget at which it is compared."""
        return max(allowance(scored.run) or 0 for scored in self.runs) or None

    @property
    def is_published(self) -> bool:
        """Whether its runs are the suite's, and not the user's."""
        return self.runs[0].is_published

    @property
    def is_self_reported(self) -> bool:
        """Whether the decisions of any run rest on its learner's own word."""
        return any(is_self_reported(scored.run) for scored in self.runs)

    @property
    def is_past_budget(self) -> bool:
        """Whether any run used more than its budget."""
        return any(is_past_budget(scored.run) for scored in self.runs)

    @property
    def effort(self) -> float | None:
        """The least that any of its scorecards records."""
        return min((scored.card.effort for scored in self.runs if scored.card.effort), default=None)

    @property
    def precision(self) -> float | None:
        """The widest that any of its scorecards records."""
        return max((scored.card.precision for scored in self.runs if scored.card.precision), default=None)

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
        by_seed = pools[run.game].setdefault(_pool_key(scored), {})
        first = by_seed.setdefault(run.seed, scored)
        if first is not scored:
            left_out.append(f"The run in {run.folder} repeats the settings and seed of {first.run.folder}.")
    numbers: dict[str, int] = {}
    return {game: _labelled(by_settings.values(), numbers) for game, by_settings in pools.items()}


def labels_of(runs: Sequence[Scored]) -> list[str]:
    """The label of each run's group, in the order of `runs`."""
    groups = [group for of_game in grouped(runs, []).values() for group in of_game]
    labels = {(group.game, _pool_key(group.runs[0])): group.label for group in groups}
    return [labels[scored.run.game, _pool_key(scored)] for scored in runs]


def flattened(table: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested tables as one, whose keys are joined by dots."""
    flat: Settings = {}
    for key, value in table.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _pool_key(scored: Scored) -> str:
    """All that must be equal for two runs of a game to be pooled."""
    fingerprints = scored.run.fingerprints
    # An agent with a fingerprint is the same one wherever its folder has been moved to.
    paths = {"opponent", "reference"} & set(fingerprints)
    settings = {key: value for key, value in _settings(scored).items() if key not in paths}
    return json.dumps([settings, fingerprints], sort_keys=True)


def _settings(scored: Scored) -> Settings:
    """What was asked of a run, in the words of a label. How it turned out is no part of this."""
    run = scored.run
    facts = {
        "name": run.name,
        "learner": f"{run.algorithm} (published)" if scored.is_published else run.algorithm,
        "budget": run.budget,
        # Not the scorecard's, which says "sampled" whenever the result happens to be a mixture.
        "play": "greedy" if run.greedy else "sampled",
        "reference": scored.reference,
    }
    config = flattened(run.config)
    # In our configs, these keys are among the facts or change no weight.
    ignored = {*facts, "keep_agents"} if has_our_config(run) else set()
    for role, key in FINGERPRINT_KEYS.items():
        if role in run.fingerprints:
            facts[key] = run.fingerprints[role][:FINGERPRINT_SHOWN]

    settings = {}
    for key, value in config.items():
        is_seed = key.rpartition(".")[2] == "seed"
        if not (is_seed or key in ignored or (key, value) in facts.items()):
            settings[f"config.{key}" if key in facts else key] = value
    return settings | facts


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
