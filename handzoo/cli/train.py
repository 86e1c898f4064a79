"""`handzoo train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from handzoo.cli.output import Json, say, show
from handzoo.core.errors import HandzooError

Configs = Annotated[list[str], typer.Argument(metavar="CONFIG...", help="Shipped names, or TOML files.")]
Learner = Annotated[
    str | None,
    typer.Option(help="ppo, mmd, nfsp, psro, rnad, tabular or module:callable, for the config's own."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as ppo.epochs=2."),
]
Effort = Annotated[float, typer.Option(help="Multiplies the samples behind the final scorecard.")]
Baselines = Annotated[bool, typer.Option(help="Set random and lookahead beside the agent in that scorecard.")]


def train(
    configs: Configs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each run gets a new folder in here.")] = Path(
        "runs"
    ),
    seed: Annotated[
        int, typer.Option(min=0, max=2**63 - 1, help="The same seed gives the same weights.")
    ] = 0,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint.")] = False,
    learner: Learner = None,
    overrides: Overrides = None,
    effort: Effort = 1.0,
    baselines: Baselines = True,
    as_json: Json = False,
) -> None:
    """Train an agent for each config, and score it against optimal play."""
    from handzoo.agents.stored import run_format
    from handzoo.configs import load
    from handzoo.evaluation import Scorecard
    from handzoo.train import training
    from handzoo.train.runs.run import scoring_options

    scoring_options(effort, baselines)
    checked = [load(config, learner, overrides or ()) for config in configs]
    for config in checked:
        if not (resume and run_format.is_finished(training.run_folder(config, seed, out, resume=True))):
            training.check(config)
    for config in checked:
        folder = training.run_folder(config, seed, out, resume=resume)
        say(f"{config.name}: {config.algorithm}, seed {seed}, in {folder}", sys.stderr)
        try:
            run = training.train(config, seed, folder, resume=resume, effort=effort, baselines=baselines)
        except KeyboardInterrupt:
            say("Stopped. Add --resume to go on from the last checkpoint.", sys.stderr)
            raise
        except OSError as error:
            raise HandzooError(
                f"The run in {folder} stopped: {error}. Put that right, and add --resume."
            ) from None
        with run_format.reading(folder / run_format.SCORECARD):
            card = Scorecard.from_dict(run.scorecard or {})
        show(card, as_json, run=str(folder))
        if not as_json:
            say(f"\nrun: {folder}\n")
