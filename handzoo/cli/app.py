"""The `handzoo` command."""

import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from handzoo.cli.output import say
from handzoo.core.errors import HandzooError

COMMANDS = ("solve", "evaluate", "match", "play", "train", "sweep", "report")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake is one message and status 2."""
    app = typer.Typer(
        help="Solve, play and train on small games, and score agents against optimal play.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            for name in COMMANDS:  # Imported here, where an unusable setting is one message too.
                app.command()(pkgutil.resolve_name(f"handzoo.cli.{name}:{name}"))
            app(arguments, prog_name="handzoo")
    except (HandzooError, OSError) as error:
        say(f"handzoo: {error}", sys.stderr)
        sys.exit(2)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    say(f"handzoo: warning: {message}", sys.stderr)
