"""The main table as LaTeX, which needs no package."""

from collections.abc import Sequence

from handzoo.evaluation.report.table import printable

ESCAPES = str.maketrans(
    {each: f"\\{each}" for each in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "−": "$-$", "±": r"$\pm$"}
    # A row that began with one of these would lend it to the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)


def tabular(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    head, *body = (
        " & ".join(printable(cell).translate(ESCAPES) for cell in line) + r" \\" for line in (header, *lines)
    )
    begin = rf"\begin{{tabular}}{{{'l' * len(header)}}}"
    return "\n".join([begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])
