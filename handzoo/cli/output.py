"""What commands print: results on standard output, and all else on standard error."""

import json
import sys
from typing import Annotated, Any, Protocol, TextIO

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object for each result.")]


class Result(Protocol):
    """What a command prints."""

    def to_dict(self) -> dict[str, Any]: ...

    def describe(self) -> str: ...


def say(text: str = "", stream: TextIO | None = None) -> None:
    """Print text, with control codes and whatever the stream cannot encode written as escapes."""
    stream = stream or sys.stdout
    plain = "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)
    encoding = stream.encoding or "utf-8"
    print(plain.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def show(result: Result, as_json: bool, **more_keys: Any) -> None:
    """Print a result in words, or as one JSON object that has `more_keys` too."""
    say(json.dumps(result.to_dict() | more_keys) if as_json else result.describe())
