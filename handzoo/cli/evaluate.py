"""`handzoo evaluate`."""

from typing import Annotated, Any

import typer

from handzoo.cli.flags import GAME_NAMES, with_game_flags
from handzoo.cli.output import Json, show


@with_game_flags
def evaluate(
    agent: Annotated[str, typer.Argument(help="A name, a run's folder or module:callable.")],
    game: Annotated[str | None, typer.Argument(help=f"{GAME_NAMES}; a run knows its own.")] = None,
    greedy: Annotated[bool, typer.Option("--greedy", help="Score the likeliest action only.")] = False,
    seed: Annotated[int, typer.Option(help="Fixes the samples behind figures that are not exact.")] = 0,
    effort: Annotated[float, typer.Option(help="Multiplies those samples: slower and tighter.")] = 1.0,
    exploiter: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Bounds exploitability from below, if not exact.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Takes the place of solved play in vs_reference.")
    ] = None,
    baselines: Annotated[
        bool, typer.Option(help="Score random and lookahead too, once for each game.")
    ] = True,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Score an agent against optimal play."""
    from handzoo import evaluation

    card = evaluation.evaluate(
        agent,
        game,
        greedy=greedy,
        seed=seed,
        effort=effort,
        exploiter=exploiter,
        reference=reference,
        baselines=baselines,
        **flags,
    )
    show(card, as_json)
