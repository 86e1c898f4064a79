"""Many runs as one page, with its tables and charts as files of their own."""

import dataclasses
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from handzoo.core.errors import HandzooError
from handzoo.core.files import write_atomically
from handzoo.envs.base.game import Game
from handzoo.evaluation.comparing import Comparison
from handzoo.evaluation.report import cross, latex, verdicts
from handzoo.evaluation.report.charts import charts_of
from handzoo.evaluation.report.groups import Group, grouped
from handzoo.evaluation.report.page import Section, page
from handzoo.evaluation.report.published import beside
from handzoo.evaluation.report.reading import finished_runs
from handzoo.evaluation.report.table import LOWER, Row, as_csv, counted, distance_metric, rows_of
from handzoo.evaluation.report.text import markdown_table

PAGE = "report.html"
TABLE = "report.csv"
LATEX = "report.tex"
VERDICTS = "report-verdicts.json"
CHARTS = "report-charts"

HEADER = ("task", "agent", "seeds", "decisions", "metric", "interquartile mean", "each run")
MAX_NAME_PART_BYTES = 60


@dataclasses.dataclass(frozen=True)
class Report:
    """What a report found."""

    rows: list[Row]
    headlines: list[Row]  # Those of each game's main metric.
    comparisons: list[Comparison]
    left_out: list[str]

    def describe(self) -> str:
        """The headlines, and then any verdicts, as Markdown tables."""
        parts = [markdown_table(HEADER, self.cells())]
        if self.comparisons:
            body = [[str(each.game), *verdicts.cells(each)] for each in self.comparisons]
            parts += [markdown_table(("game", *verdicts.HEADER), body), verdicts.NOTE]
        return "\n\n".join(parts)

    def cells(self) -> list[list[str]]:
        """The headlines as text, in the columns of `HEADER`."""
        return [
            [
                row.task,
                row.agent,
                counted(row.seeds),
                row.describe_decisions(),
                row.metric,
                row.describe(),
                row.describe_kind(),
            ]
            for row in self.headlines
        ]


def write_report(
    directories: Iterable[Path],
    out: Path,
    metrics: Mapping[str, str],
    *,
    published: bool = True,
    cross_play: bool = True,
) -> Report:
    """Write the page, the tables and the charts of some runs.

    Args:
        directories: Every run in and below these is read.
        out: The folder to write into.
        metrics: The main metric of the tasks with these names. For others it follows from the scorecards.
        published: Whether to show the published results of the same games and budgets.
        cross_play: Whether to play each game's groups against each other.

    Returns:
        The figures and verdicts that were written, and a sentence on each thing that was left out.

    Example:
        >>> with handzoo.Run("reported/0", "chopsticks", baselines=False) as run:
        ...     card = run.finish("solved")
        >>> report = write_report([Path("reported")], Path("reported"), {}, cross_play=False)
        >>> [(row.metric, row.iqm) for row in report.headlines]
        [('solved_rate', 1.0)]
    """
    left_out: list[str] = []
    runs = finished_runs(directories, left_out)
    if not runs:
        raise HandzooError(f"There is no finished run to report. {left_out[0]}")
    if published:
        runs += beside(runs, left_out)

    sections = []
    for game, groups in grouped(runs, left_out).items():
        rows = list(rows_of(game, groups))
        headline = _main_metric(game, groups, rows, metrics)
        section = Section(
            game=game,
            groups=groups,
            rows=rows,
            headline=headline,
            charts=list(charts_of(game, groups, headline)),
            comparisons=verdicts.comparisons_of(groups, left_out),
            cross_play=cross.between(game, groups, left_out) if cross_play else None,
        )
        sections.append(section)
    report = Report(
        rows=[row for section in sections for row in section.rows],
        headlines=[row for section in sections for row in section.rows if row.metric == section.headline],
        comparisons=[comparison for section in sections for comparison in section.comparisons],
        left_out=left_out,
    )

    files = {
        PAGE: page(sections, left_out).encode(),
        TABLE: as_csv(report.rows).encode(),
        LATEX: latex.tabular(HEADER, report.cells()).encode(),
        VERDICTS: json.dumps([each.to_dict() for each in report.comparisons], indent=2).encode(),
        **_chart_files(sections),
    }
    for name, data in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out / name, data)
    return report


def _chart_files(sections: Iterable[Section]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for section in sections:
        for chart in section.charts:
            stem = f"{CHARTS}/" + "-".join(map(_name_part, (section.task, chart.metric, chart.method)))
            names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            name = next(name for name in names if f"{name}.svg" not in files)
            files[f"{name}.svg"] = chart.svg
            files[f"{name}.pdf"] = chart.pdf
    return files


def _name_part(text: str) -> str:
    """Letters and digits of any script. Some file systems do not tell cases apart, so they are folded."""
    word = re.sub(r"\W+", "_", unicodedata.normalize("NFC", text.casefold()))
    return word.encode()[:MAX_NAME_PART_BYTES].decode(errors="ignore")


def _main_metric(game: Game, groups: Sequence[Group], rows: Sequence[Row], metrics: Mapping[str, str]) -> str:
    """A lower bound alone cannot show that an agent is good, so it does not count."""
    known = {row.metric for row in rows if row.kind != LOWER}
    of_tasks = [metrics[group.name] for group in groups if group.name in metrics]
    choices = [*of_tasks, "solved_rate", distance_metric(game)]
    return next((metric for metric in choices if metric in known), "vs_reference")
