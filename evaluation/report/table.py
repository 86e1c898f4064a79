"""The final scores as rows, and those rows as CSV."""

import csv
import dataclasses
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from handzoo.core.stats import FEWEST_FOR_CONFIDENCE, estimate
from handzoo.envs.base.game import Game
from handzoo.evaluation.report.groups import Group
from handzoo.evaluation.scorecard import Figure, Scores

LOWER, UPPER = "lower bound", "upper bound"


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

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def describe(self) -> str:
        """The figure and its interval. A bound is rounded outward, so that it stays one."""
        if self.kind in (LOWER, UPPER):
            text = str(Figure.bounded(*((self.iqm, None) if self.kind == LOWER else (None, self.iqm))))
        else:
            text = self._number(self.iqm)
        if self.low is None or self.high is None:
            return text
        return f"{text} [{self.interval} {self._number(self.low)} to {self._number(self.high)}]"

    def _number(self, value: float) -> str:
        return f"{value:,.1f}" if self.metric == "blunder_count" else str(Figure.exact(value))


def distance_metric(game: Game) -> str:
    """Of the three measures of distance from equilibrium, the one that suits this number of players."""
    return {1: "regret", 2: "exploitability"}.get(game.players, "nash_conv")


def without_repeats(game: Game, metrics: Iterable[str]) -> list[str]:
    """Regret, exploitability and NashConv are multiples of each other, so one of them is enough."""
    names, own = list(dict.fromkeys(metrics)), distance_metric(game)
    repeats = {"regret", "exploitability", "nash_conv"} - {own} if own in names else set()
    return [name for name in names if name not in repeats]


def task_name(groups: Sequence[Group]) -> str:
    return ", ".join(dict.fromkeys(group.runs[0].run.name for group in groups))


def baselines(groups: Sequence[Group]) -> dict[str, Scores]:
    """Under labels that no group has, and apart for each reference."""
    cards = [card for group in reversed(groups) for _, card, _ in group.runs]  # The user's own come last.
    has_several = len({card.scores.reference_id for card in cards}) > 1
    found = {}
    for name, scores in (each for card in cards for each in card.baselines.items()):
        words = ["baseline"] * any(group.label.partition(" (")[0] == name for group in groups)
        words += [f"reference={scores.reference_id}"] * has_several
        found[f"{name} ({', '.join(words)})" if words else name] = scores
    return found


def rows_of(game: Game, groups: Sequence[Group]) -> Iterator[Row]:
    for group in groups:
        run = group.runs[0].run
        about = {"task": run.name, "agent": group.label, "seeds": len(group.runs), "budget": run.budget}
        by_seed = [card.scores for _, card, _ in group.runs]
        yield from _rows(by_seed, game=str(game), decisions=group.decisions, **about)
    for name, scores in baselines(groups).items():
        yield from _rows(
            [scores],
            game=str(game),
            task=task_name(groups),
            agent=name,
            seeds=None,
            budget=None,
            decisions=None,
        )


def _rows(by_seed: Sequence[Scores], **about: Any) -> Iterator[Row]:
    for metric in by_seed[0].figures:
        figures = [scores.figures[metric] for scores in by_seed if metric in scores.figures]
        for kind, values in _columns(figures).items():
            # Averaging only the runs that have a figure could flatter the group.
            if len(values) == len(by_seed) and None not in values:
                iqm, *ends = map(float, estimate(values))
                low, high = (None if math.isnan(end) else end for end in ends)
                interval = None if low is None else "range" if len(values) < FEWEST_FOR_CONFIDENCE else "95%"
                about |= {"reference": by_seed[0].reference_id, "interval": interval}
                yield Row(**about, metric=metric, kind=kind, iqm=iqm, low=low, high=high)


def _columns(figures: Sequence[Figure]) -> dict[str, list[Any]]:
    kinds = {figure.kind for figure in figures}
    if "bounded" in kinds:
        return {LOWER: [figure.low for figure in figures], UPPER: [figure.high for figure in figures]}
    return {"sampled" if "sampled" in kinds else "exact": [figure.value for figure in figures]}


def printable(text: str) -> str:
    """One line, with control codes written as escapes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def as_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(field.name for field in dataclasses.fields(Row))
    writer.writerows(map(_cell, dataclasses.astuple(row)) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such text as a formula.
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
