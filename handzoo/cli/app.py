"""The `handzoo` command."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from handzoo.cli.evaluate import evaluate
from handzoo.cli.output import say
from handzoo.cli.play import play
from handzoo.cli.report import report
from handzoo.cli.solve import solve
from handzoo.cli.sweep import sweep
from handzoo.cli.train import train
from handzoo.envs.errors import HandzooError

app = typer.Typer(
    help="Solve, play and train on Chopsticks and Hit Me, and score agents against optimal play.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (solve, evaluate, play, train, sweep, report):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake is one message and status 2."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="handzoo")
    except (HandzooError, OSError) as error:
        say(f"handzoo: {error}", sys.stderr)
        sys.exit(2)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    say(f"handzoo: warning: {message}", sys.stderr)
