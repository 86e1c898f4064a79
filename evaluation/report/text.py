"""Users' names as text that can be shown, and tables as Markdown."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size


def printable(text: str) -> str:
    """The text on one line, with control codes written as escapes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def markdown_table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """A table whose columns also line up in a terminal, where a Chinese character is two cells wide."""
    lines = [[printable(cell).replace("|", r"\|") for cell in line] for line in (header, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(set_cell_size, line, widths))} |" for line in lines)
