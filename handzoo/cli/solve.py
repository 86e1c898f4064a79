"""`handzoo solve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from handzoo.cli.flags import GAME_NAMES, with_game_flags
from handzoo.cli.output import Json, say, show
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.errors import HandzooError
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.registry import make_game


@with_game_flags
def solve(
    game: Annotated[str, typer.Argument(help=f"{GAME_NAMES}.")],
    position: Annotated[
        str | None, typer.Option(help='Chopsticks: value a position and its moves, as in "1+3 vs 0+2".')
    ] = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hit Me: draw the first decision as a strategy chart.")
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Solve a game, and print its value."""
    from handzoo import solvers

    resolved = make_game(game, **flags)
    if position is not None and not isinstance(resolved, Chopsticks):
        raise HandzooError("--position is for chopsticks.")
    if chart is not None and not isinstance(resolved, HitMe):
        raise HandzooError("--chart is for hit_me.")
    if position is not None:
        _solve_position(position, flags, as_json)
    elif chart is not None:
        _solve_and_chart(resolved, chart, as_json)
    else:
        show(solvers.solve(resolved), as_json)


def _solve_position(text: str, flags: dict[str, Any], as_json: bool) -> None:
    from handzoo.solvers.chopsticks import position
    from handzoo.solvers.chopsticks.guarantees import guarantees

    hands = position.parse_hands(text)
    game = Chopsticks.from_flags({"players": len(hands), **flags})
    states = game.position(hands)
    show(position.analyse_position(game, guarantees(game), states), as_json)


def _solve_and_chart(game: Any, path: Path, as_json: bool) -> None:
    from handzoo.evaluation.hit_me_chart import check_chart, draw_chart
    from handzoo.solvers.hit_me.solve import solve

    check_chart(game, path)
    solution = solve(game)
    draw_chart(solution.policy, game, path)
    show(solution, as_json, chart=str(path))
    if not as_json:
        say(f"The chart is in {path}.")
