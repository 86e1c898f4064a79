"""`handzoo solve`."""

from typing import Annotated, Any

import typer

from handzoo.cli.flags import GAME_NAMES, with_game_flags
from handzoo.cli.output import Json, show


@with_game_flags
def solve(
    game: Annotated[str, typer.Argument(help=f"{GAME_NAMES}.")],
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Solve a game, and print its value."""
    from handzoo import solvers

    show(solvers.solve(game, **flags), as_json)
