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
    as_json: Json = False,
) -> None:
    """Write a page of learning curves and scores over seeds, and the scores as CSV."""
    from handzoo.configs.suite import suite
    from handzoo.evaluation.report.writing import PAGE, TABLE, write_report

    out = out or directories[0]
    written = write_report(directories, out, {task.game: task.metric for task in suite("v0")})
    for reason in written.left_out:
        say(f"Left out: {reason}", sys.stderr)
    if as_json:
        for row in written.rows:
            show(row, as_json)
    else:
        say(written.describe())
    say(f"Wrote {out / PAGE} and {out / TABLE}.", sys.stderr)
