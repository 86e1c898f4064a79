"""`handzoo compare`."""

from typing import Annotated

import typer

from handzoo.cli.output import Json, show

SIDE = "A folder of runs that differ only in their seeds, a quoted pattern for them, or published:LEARNER."


def compare(
    first: Annotated[str, typer.Argument(metavar="FIRST", help=SIDE)],
    second: Annotated[str, typer.Argument(metavar="SECOND", help="Likewise, of the same game and budget.")],
    as_json: Json = False,
) -> None:
    """Say which of two groups of runs is closer to optimal play, or that these runs cannot tell."""
    from handzoo.evaluation import comparing

    show(comparing.compare(first, second), as_json)
