"""Many runs as one page, with its tables and charts as files of their own."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from handzoo.core.errors import HandzooError
from handzoo.core.files import write_atomically
from handzoo.envs.base.game import Game
from handzoo.evaluation.report import cross, latex
from handzoo.evaluation.report.charts import charts_of
from handzoo.evaluation.report.groups import Group, gather
from handzoo.evaluation.report.page import Section, page
from handzoo.evaluation.report.table import LOWER, Row, as_csv, distance_metric, printable, rows_of, task_name

PAGE, TABLE, LATEX, CHARTS = "report.html", "report.csv", "report.tex", "report-charts"
HEADER = ("task", "agent", "seeds", "decisions", "metric", "interquartile mean", "each run")


@dataclasses.dataclass(frozen=True)
class Report:
    rows: list[Row]
    headlines: list[Row]  # Those of each game's main metric.
    left_out: list[str]

    def describe(self) -> str:
        """The headlines as a Markdown table."""
        lines = [[printable(cell).replace("|", r"\|") for cell in line] for line in (HEADER, *self.cells())]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

    def cells(self) -> list[list[str]]:
        return [
            [
                row.task,
                row.agent,
                *(f"{count:,}" if count else "" for count in (row.seeds, row.decisions)),
                row.metric,
                row.describe(),
                row.kind,
            ]
            for row in self.headlines
        ]


def write_report(
    directories: Iterable[Path],
    out: Path,
    metrics: Mapping[Game | str, str],
    *,
    published: bool = True,
    cross_play: bool = True,
) -> Report:
    """Write every file into `out`. `metrics` fixes the main metric of the tasks' names and games in it."""
    games, left_out = gather(directories, published)
    if not games:
        raise HandzooError(f"There is no finished run to report. {left_out[0]}")
    sections = []
    for game, groups in games.items():
        rows, table = (
            list(rows_of(game, groups)),
            cross.between(game, groups, left_out) if cross_play else None,
        )
        main = _main_metric(game, groups, rows, metrics)
        sections.append(Section(game, groups, rows, main, list(charts_of(game, groups)), table))
    every = [row for section in sections for row in section.rows]
    headlines = [row for section in sections for row in section.rows if row.metric == section.headline]
    report = Report(every, headlines, left_out)
    texts = {
        PAGE: page(sections, left_out),
        TABLE: as_csv(every),
        LATEX: latex.tabular(HEADER, report.cells()),
    }
    for name, data in ({name: text.encode() for name, text in texts.items()} | _charts(sections)).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out / name, data)
    return report


def _charts(sections: Iterable[Section]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for section in sections:
        for chart in section.charts:
            parts = task_name(section.groups), chart.metric, chart.method
            # In lower case, since some file systems do not tell cases apart.
            stem = name = "-".join(re.sub(r"[^a-z0-9_]+", "_", part.lower())[:60] for part in parts)
            while f"{CHARTS}/{name}.svg" in files:
                name = f"{stem}-{len(files) // 2 + 1}"
            files |= {f"{CHARTS}/{name}.svg": chart.svg, f"{CHARTS}/{name}.pdf": chart.pdf}
    return files


def _main_metric(
    game: Game, groups: Sequence[Group], rows: Sequence[Row], metrics: Mapping[Game | str, str]
) -> str:
    """A lower bound alone cannot show that an agent is good, so it does not count."""
    known = {row.metric for row in rows if row.kind != LOWER}
    named = [metrics.get(group.runs[0].run.name) for group in groups]
    choices = (*named, metrics.get(game), "solved_rate", distance_metric(game))
    return next((metric for metric in choices if metric and metric in known), "vs_reference")
