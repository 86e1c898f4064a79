"""Train a reference for a game of Hit Me, and certify it. Run it again to resume."""

from pathlib import Path
from typing import Annotated

import typer

from handzoo.core.errors import HandzooError, require
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.bounds.certify import why_unbounded
from handzoo.solvers.hit_me.reference import shipped


def rebuild(
    folder: Annotated[Path, typer.Argument(help="For the checkpoint, the networks and the certificate.")],
    players: int = 2,
    max_hits: int = 5,
    max_rank: int = 10,
    decks: int | None = None,
    mode: str = "round",
    episode_rounds: Annotated[int | None, typer.Option(help="The game's `rounds` flag.")] = None,
    start: Annotated[
        str | None, typer.Option(help="A shipped reference's id or a build's folder, to go on from.")
    ] = None,
    start_rate: Annotated[float, typer.Option(min=0, max=0.1, help="The learning rate with --start.")] = 3e-3,
    steps: Annotated[int, typer.Option(min=10)] = 24_000,
    rounds: Annotated[int, typer.Option(min=1, help="Positions in each step.")] = 512,
    device: str = "cpu",
    effort: Annotated[float, typer.Option(min=0.001, help="For the certificate.")] = 10.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    try:
        game = HitMe.from_flags(
            {
                "players": players,
                "max_hits": max_hits,
                "max_rank": max_rank,
                "decks": decks,
                "mode": mode,
                "rounds": episode_rounds,
            }
        )
        if reason := why_unbounded(game):
            raise HandzooError(reason + " A reference for two plays any number of rounds." * (players == 2))
        require("torch", "train")
        from handzoo.train.reference import build, learner

        settings, first = learner.Settings(steps=steps, rounds=rounds, seed=seed), None
        if start is not None:
            first = (shipped.stored if start in shipped.ALL_IDS else shipped.read_build)(start).networks
            settings = settings.for_warm_start(start_rate)
        typer.echo(build.certify(game, build.train(game, settings, folder, device, first), effort, seed))
    except HandzooError as error:
        raise typer.BadParameter(str(error)) from None


if __name__ == "__main__":
    typer.run(rebuild)
