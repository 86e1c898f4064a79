"""The final scores as rows, and those rows as CSV."""

import csv
import dataclasses
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from handzoo.core.stats import FEWEST_FOR_CONFIDENCE, estimate
from handzoo.envs.base.game import Game
from handzoo.evaluation.report.groups import Group
from handzoo.evaluation.report.text import printable
from handzoo.evaluation.scorecard import Figure, Scores

LOWER = "lower bound"
UPPER = "upper bound"
DISTANCES = {"regret", "exploitability", "nash_conv"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    """One metric of one group. A baseline has no seeds, and its `iqm` is its own figure."""

    task: str
    game: str
    agent: str
    seeds: int | None
    budget: int | None
    reference: str
    metric: str
    kind: str  # How each run's figure is known: exact, sampled, or one of the bounds.
    iqm: float
    low: float | None
    high: float | None
    interval: str | None  # What `low` and `high` are: "95%", or the "range" of too few seeds for that.
    decisions: int | None  # The most that a run used.
    self_reported: bool | None  # Whether that of any run rests on its learner's own word.
    past_budget: bool | None
    effort: float | None  # The least that a scorecard records.
    precision: float | None  # The widest that a scorecard records.

    def to_dict(self) -> dict[str, Any]:
        """The row, as `handzoo report --json` prints it."""
        return dataclasses.asdict(self)

    def describe(self) -> str:
        """The figure and its interval."""
        return f"{self.describe_value()} {self.describe_interval()}".rstrip()

    def describe_value(self) -> str:
        """The figure alone. A bound is rounded outward, so that it stays one."""
        if self.kind == LOWER:
            return str(Figure.bounded(self.iqm, None))
        if self.kind == UPPER:
            return str(Figure.bounded(None, self.iqm))
        return self._number(self.iqm)

    def describe_interval(self) -> str:
        """The interval in brackets, or nothing for a single run."""
        if self.low is None or self.high is None:
            return ""
        return f"[{self.interval} {self._number(self.low)} to {self._number(self.high)}]"

    def describe_kind(self) -> str:
        """How each run's figure is known, and how much work went into one that is not exact."""
        return self.kind if self.kind == "exact" else describe_scoring(self.kind, self.effort, self.precision)

    def describe_decisions(self) -> str:
        """The decisions used, with their marks. Nothing, if there is neither a count nor a budget."""
        if self.decisions is None and self.budget is None:
            return ""
        return describe_decisions(
            self.decisions, self_reported=bool(self.self_reported), past_budget=bool(self.past_budget)
        )

    def _number(self, value: float) -> str:
        return f"{value:,.1f}" if self.metric == "blunder_count" else str(Figure.exact(value))


class _Subject(NamedTuple):
    """The columns that all the rows of one group or baseline share."""

    task: str
    agent: str
    reference: str
    seeds: int | None = None
    budget: int | None = None
    decisions: int | None = None
    self_reported: bool | None = None
    past_budget: bool | None = None
    effort: float | None = None
    precision: float | None = None


class Baseline(NamedTuple):
    """A baseline's scores, and the reference that it met."""

    scores: Scores
    reference: str


def distance_metric(game: Game) -> str:
    """Of the three measures of distance from equilibrium, the one that suits this number of players."""
    return {1: "regret", 2: "exploitability"}.get(game.players, "nash_conv")


def shown_metrics(game: Game, metrics: Iterable[str], main: str) -> list[str]:
    """The main metric first. Regret, exploitability and NashConv are multiples, so one of them is enough."""
    names = sorted(dict.fromkeys(metrics), key=lambda name: name != main)
    kept = main if main in DISTANCES else distance_metric(game)
    repeats = DISTANCES - {kept} if kept in names else set()
    return [name for name in names if name not in repeats]


def task_name(groups: Sequence[Group]) -> str:
    """The names of the groups' runs, each once."""
    return ", ".join(dict.fromkeys(group.name for group in groups))


def counted(count: int | None) -> str:
    """A count for a table's cell, which stays empty if there is none."""
    return f"{count:,}" if count else ""


def describe_decisions(decisions: int | None, *, self_reported: bool, past_budget: bool = False) -> str:
    """The decisions that a group used, with what a reader must know of them."""
    marks = ["self-reported"] * self_reported + ["past its budget"] * past_budget
    count = counted(decisions) or "unknown"
    return f"{count} ({', '.join(marks)})" if marks else count


def describe_scoring(kind: str, effort: float | None, precision: float | None) -> str:
    """A kind of figure, with the effort or the precision that its scorecards record."""
    asked = {"effort": effort, "precision": precision}
    return ", ".join([kind, *(f"{name} {value:g}" for name, value in asked.items() if value is not None)])


def baselines(groups: Sequence[Group]) -> dict[str, Baseline]:
    """The scorecards' baselines, under labels that no group has, and apart for each reference."""
    # The user's own cards come last, and so prevail over the published ones.
    cards = [(scored.card, group.reference) for group in reversed(groups) for scored in group.runs]
    has_several_references = len({group.reference for group in groups}) > 1
    learners = {group.label.partition(" (")[0] for group in groups}
    found = {}
    for card, reference in cards:
        for name, scores in card.baselines.items():
            words = []
            if name in learners:
                words.append("baseline")
            if has_several_references:
                words.append(f"reference={reference}")
            found[f"{name} ({', '.join(words)})" if words else name] = Baseline(scores, reference)
    return found


def rows_of(game: Game, groups: Sequence[Group]) -> Iterator[Row]:
    """Sum up one game's final scores over seeds.

    Args:
        game: The game of all the groups.
        groups: Runs that have been pooled.

    Yields:
        A row for each metric of each group, and then of each baseline. A bounded figure has one for each end.
    """
    for group in groups:
        subject = _Subject(
            task=group.name,
            agent=group.label,
            reference=group.reference,
            seeds=len(group.runs),
            budget=group.budget,
            decisions=group.decisions,
            self_reported=group.is_self_reported,
            past_budget=group.is_past_budget,
            effort=group.effort,
            precision=group.precision,
        )
        yield from _rows(game, subject, [scored.card.scores for scored in group.runs])
    for name, baseline in baselines(groups).items():
        subject = _Subject(task=task_name(groups), agent=name, reference=baseline.reference)
        yield from _rows(game, subject, [baseline.scores])


def _rows(game: Game, subject: _Subject, by_seed: Sequence[Scores]) -> Iterator[Row]:
    interval = "range" if len(by_seed) < FEWEST_FOR_CONFIDENCE else "95%"
    for metric in by_seed[0].figures:
        figures = [scores.figures[metric] for scores in by_seed if metric in scores.figures]
        for kind, values in _values_by_kind(figures).items():
            if len(values) < len(by_seed) or None in values:
                continue  # Averaging only the runs that have a figure could flatter the group.
            pooled = estimate(values)
            has_interval = not math.isnan(pooled.low)
            yield Row(
                **subject._asdict(),
                game=str(game),
                metric=metric,
                kind=kind,
                iqm=float(pooled.iqm),
                low=float(pooled.low) if has_interval else None,
                high=float(pooled.high) if has_interval else None,
                interval=interval if has_interval else None,
            )


def _values_by_kind(figures: Sequence[Figure]) -> dict[str, list[Any]]:
    """The weakest kind among the figures is the kind of them all."""
    kinds = {figure.kind for figure in figures}
    if "bounded" in kinds:
        return {LOWER: [figure.low for figure in figures], UPPER: [figure.high for figure in figures]}
    kind = "sampled" if "sampled" in kinds else "exact"
    return {kind: [figure.value for figure in figures]}


def as_csv(rows: Iterable[Row]) -> str:
    """The rows under a header of their fields' names."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(field.name for field in dataclasses.fields(Row))
    writer.writerows(map(_cell, dataclasses.astuple(row)) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@"))  # A spreadsheet would run it.
    return f"'{printable(value)}" if is_formula else printable(value)
