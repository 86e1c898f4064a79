"""`handzoo report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from handzoo.cli.output import Json, say, show


def report(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders that hold runs.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write; by default the first DIR.")
    ] = None,
    published: Annotated[
        bool, typer.Option(help="Show the published results of the same game and budget.")
    ] = True,
    cross_play: Annotated[bool, typer.Option(help="Play the groups of each game against each other.")] = True,
    as_json: Json = False,
) -> None:
    """Write a page of scores, verdicts and learning curves, with its tables and charts as files too."""
    from handzoo.configs.suite import suite
    from handzoo.evaluation.report.writing import CHARTS, LATEX, PAGE, TABLE, VERDICTS, write_report

    out = out or directories[0]
    metrics = {task.name: task.metric for task in suite()}
    written = write_report(directories, out, metrics, published=published, cross_play=cross_play)
    for reason in written.left_out:
        say(f"Left out: {reason}", sys.stderr)
    if as_json:
        for row in written.rows:
            show(row, as_json)
    else:
        say(written.describe())
    say(f"Wrote {out / PAGE}, with {TABLE}, {LATEX}, {VERDICTS} and {CHARTS} beside it.", sys.stderr)
