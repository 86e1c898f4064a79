"""Many runs as one page and one table."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from handzoo.core.errors import HandzooError
from handzoo.core.files import write_atomically
from handzoo.envs.base.game import Game
from handzoo.evaluation.report.groups import gather
from handzoo.evaluation.report.page import page
from handzoo.evaluation.report.table import LOWER, Row, as_csv, distance_metric, printable, rows_of

PAGE, TABLE = "report.html", "report.csv"


@dataclasses.dataclass(frozen=True)
class Report:
    rows: list[Row]
    headlines: list[Row]  # Those of each game's main metric.
    left_out: list[str]

    def describe(self) -> str:
        """The headlines as a Markdown table."""
        lines = [["task", "agent", "seeds", "decisions", "metric", "interquartile mean", "each run"]]
        for row in self.headlines:
            counts = [f"{count:,}" if count else "" for count in (row.seeds, row.decisions)]
            cells = [row.task, row.agent, *counts, row.metric, row.describe(), row.kind]
            lines.append([printable(cell).replace("|", r"\|") for cell in cells])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def write_report(directories: Iterable[Path], out: Path, metrics: Mapping[Game, str]) -> Report:
    """Write the page and the table into `out`. `metrics` fixes the main metric of the games that it has."""
    games, left_out = gather(directories)
    if not games:
        raise HandzooError(f"There is no finished run to report. {left_out[0]}")
    rows = {game: list(rows_of(game, groups)) for game, groups in games.items()}
    main = {game: metrics.get(game) or _main_metric(game, rows[game]) for game in games}
    every = [row for game in games for row in rows[game]]
    files = {PAGE: page(games, rows, main, left_out), TABLE: as_csv(every)}
    out.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(out / name, text.encode())
    return Report(every, [row for game in games for row in rows[game] if row.metric == main[game]], left_out)


def _main_metric(game: Game, rows: Sequence[Row]) -> str:
    """A lower bound alone cannot show that an agent is good, so it does not count."""
    known = {row.metric for row in rows if row.kind != LOWER}
    return next(
        (metric for metric in ("solved_rate", distance_metric(game)) if metric in known), "vs_reference"
    )
