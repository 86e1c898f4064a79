"""`handzoo play`."""

from typing import Annotated, Any

import typer

from handzoo.cli.flags import GAME_NAMES, with_game_flags
from handzoo.cli.output import say
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.flags import whole_number


@with_game_flags
def play(
    game: Annotated[str | None, typer.Argument(help=f"{GAME_NAMES}; a run knows its own.")] = None,
    against: Annotated[
        str, typer.Option(metavar="AGENT", help="A name such as solved, a run's folder or module:callable.")
    ] = "lookahead",
    seat: Annotated[int, typer.Option(help="Your seat. Seat 0 moves first.")] = 0,
    seed: Annotated[
        int | None, typer.Option(help="Fixes the cards and the opponents' random choices.")
    ] = None,
    **flags: Any,
) -> None:
    """Play in the terminal, with hints and a review of your mistakes."""
    from handzoo.agents.loading import game_of, resolve
    from handzoo.cli.terminal import GameLoop

    try:
        opponent = resolve(against, game, **flags)
        played = game_of(opponent) if game is None else make_game(game, **flags)
        whole_number("seat", seat, 0, played.players - 1)
        GameLoop(played, opponent, seat=seat, seed=seed).run(opponent_name=against)
    except (KeyboardInterrupt, EOFError):
        say("\nGoodbye.")
