"""`handzoo match`."""

from typing import Annotated, Any

import typer

from handzoo.cli.flags import GAME_NAMES, with_game_flags
from handzoo.cli.output import Json, show
from handzoo.core.errors import HandzooError
from handzoo.envs.base.catalog import CATALOG, game_names


@with_game_flags
def match(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT... [GAME]", help=f"Agents, and then {GAME_NAMES}; a run knows its own."
        ),
    ],
    seed: Annotated[int, typer.Option(help="Fixes the samples behind figures that are not exact.")] = 0,
    effort: Annotated[float, typer.Option(help="Multiplies those samples: slower and tighter.")] = 1.0,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Play each agent against a table of each other."""
    from handzoo.evaluation.oracle import cross_play

    game = agents.pop() if agents[-1] in (*game_names(), *CATALOG) else None
    has_repeats = len(set(agents)) < len(agents)
    if len(agents) < 2 or has_repeats:
        raise HandzooError(f"A match takes two or more different agents, and then {GAME_NAMES}.")
    table = cross_play({name: name for name in agents}, game, seed=seed, effort=effort, **flags)
    show(table, as_json)
