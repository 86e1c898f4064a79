"""`handzoo solve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from handzoo.cli.flags import GAME_NAMES, with_game_flags
from handzoo.cli.output import Json, say, show
from handzoo.core.errors import HandzooError
from handzoo.envs.base.catalog import CATALOG, game_names, make_game, part


def _games_with(option: str) -> str:
    return " or ".join(game_names(option))


@with_game_flags
def solve(
    game: Annotated[str, typer.Argument(help=f"{GAME_NAMES}.")],
    position: Annotated[
        str | None, typer.Option(help=f"{_games_with('position')}: value a position and its moves.")
    ] = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"{_games_with('chart')}: chart the solution.")
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Solve a game, and print its value."""
    from handzoo.solvers import protocol

    resolved = make_game(game, **flags)
    entry = CATALOG[resolved.id]
    if position is not None and entry.position is None:
        raise HandzooError(f"--position is for {_games_with('position')}.")
    if chart is not None and entry.chart is None:
        raise HandzooError(f"--chart is for {_games_with('chart')}.")

    if position is not None and entry.position:
        show(part(entry.position)(position, flags), as_json)
    elif chart is not None and entry.chart:
        show(part(entry.chart)(resolved, chart), as_json, chart=str(chart))
        if not as_json:
            say(f"The chart is in {chart}.")
    else:
        show(protocol.solve(resolved), as_json)
