"""Tables of figures, for a terminal and for a notebook.

A table is a list of rows of text. The first row is the heading. Each row has a label, its figures, and a last
cell that says how they are known.
"""

import html
from collections.abc import Sequence

Rows = Sequence[Sequence[str]]

COLUMN_GAP = "   "


def aligned(rows: Rows) -> str:
    """The table as text, with its figures aligned on the right."""
    label_width, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for label, *cells, kind in rows:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        line = COLUMN_GAP.join([label.ljust(label_width), *padded, kind])
        lines.append(line.rstrip())
    return "\n".join(lines)


def html_table(rows: Rows) -> str:
    """The table as HTML, with every cell escaped."""
    heading, *body = rows
    lines = [_html_row("th", heading), *(_html_row("td", row) for row in body)]
    return f"<table>{''.join(lines)}</table>"


def html_text(tag: str, text: str, align: str = "left") -> str:
    """An element that shows `text` as it is written.

    The classes keep MathJax 2 and 3, which Jupyter runs, from typesetting what lies between dollar signs.
    """
    style = f"text-align: {align}; white-space: pre-wrap"
    return f'<{tag} class="tex2jax_ignore mathjax_ignore" style="{style}">{html.escape(text)}</{tag}>'


def _html_row(tag: str, row: Sequence[str]) -> str:
    label, *cells, kind = row
    figures = [html_text(tag, cell, align="right") for cell in cells]
    return f"<tr>{html_text(tag, label)}{''.join(figures)}{html_text(tag, kind)}</tr>"
