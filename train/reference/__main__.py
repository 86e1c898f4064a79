"""Train a reference for a two-player round of Hit Me, and certify it. Run it again to resume."""

from pathlib import Path
from typing import Annotated

import typer

from handzoo.core.errors import HandzooError, require
from handzoo.envs.hit_me.game import HitMe


def rebuild(
    folder: Annotated[Path, typer.Argument(help="For the checkpoint, the networks and the certificate.")],
    max_hits: int = 5,
    steps: Annotated[int, typer.Option(min=10)] = 24_000,
    rounds: Annotated[int, typer.Option(min=1, help="Positions in each step.")] = 512,
    device: str = "cpu",
    effort: Annotated[float, typer.Option(min=0.001, help="For the certificate.")] = 10.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    try:
        require("torch", "train")
        from handzoo.train.reference import build, learner

        game = HitMe(max_hits=max_hits)
        networks = build.train(game, learner.Settings(steps=steps, rounds=rounds, seed=seed), folder, device)
        typer.echo(build.certify(game, networks, effort, seed))
    except HandzooError as error:
        raise typer.BadParameter(str(error)) from None


if __name__ == "__main__":
    typer.run(rebuild)
