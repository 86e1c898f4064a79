"""`handzoo evaluate`."""

from typing import Annotated, Any

import typer

from handzoo.cli.flags import GAME_NAMES, with_game_flags
from handzoo.cli.output import Json, show
from handzoo.core.errors import HandzooError
from handzoo.envs.base.catalog import make_game


def _chat(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="For chat://MODEL", show_default=False)


@with_game_flags
def evaluate(
    agent: Annotated[
        str,
        typer.Argument(help="A name, a run's folder, a file, module:callable, hf://NAME or chat://MODEL."),
    ],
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
    base_url: Annotated[str | None, _chat("The server's address; by default OPENAI_BASE_URL.")] = None,
    samples: Annotated[int | None, _chat("Replies to each prompt; default 4.")] = None,
    temperature: Annotated[float | None, _chat("Default 1.")] = None,
    max_tokens: Annotated[int | None, _chat("In one reply; default 1024.")] = None,
    workers: Annotated[int | None, _chat("Requests at a time; default 8.")] = None,
    replies: Annotated[str | None, _chat("The file that keeps them; default handzoo-replies.sqlite.")] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Score an agent against optimal play."""
    from handzoo import evaluation
    from handzoo.agents.language import chat

    options = {"base_url": base_url, "samples": samples, "temperature": temperature, "max_tokens": max_tokens}
    given: dict[str, Any] = {
        name: value
        for name, value in (options | {"workers": workers, "replies": replies}).items()
        if value is not None
    }
    player: Any = agent
    if agent.startswith(chat.SCHEME) and game is not None:
        player = chat.from_address(agent.removeprefix(chat.SCHEME), make_game(game, **flags), **given)
    elif given and not agent.startswith(chat.SCHEME):
        raise HandzooError(
            f"--{next(iter(given)).replace('_', '-')} is only for an agent named {chat.SCHEME}MODEL."
        )
    card = evaluation.evaluate(
        player,
        game,
        greedy=greedy,
        seed=seed,
        effort=effort,
        exploiter=exploiter,
        reference=reference,
        name=agent,
        baselines=baselines,
        **flags,
    )
    show(card, as_json)
