"""The main table as LaTeX: plain ASCII, which compiles under any engine and needs no package."""

import re
import unicodedata
from collections.abc import Sequence

from handzoo.evaluation.report.text import printable

# A character that LaTeX's own fonts lack is shown as its code point, unless the paper defines this first.
UNICODE_COMMAND = r"\unicodechar"
UNICODE_DEFAULT = rf"\providecommand{{{UNICODE_COMMAND}}}[1]{{{{[}}U+#1{{]}}}}%"

RESERVED = {each: f"\\{each}" for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r'\texttt{"}',  # The roman font has a closing quotation mark there.
    "`": r"\`{}",
    # A row that began with one of these would lend it to the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}

# By their names in Unicode. LaTeX has no command for a letter that looks like a Latin one.
GREEK_WITH_COMMANDS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK_SMALL_ONLY = "alpha beta zeta eta iota kappa mu nu rho tau chi"
GREEK_LIKE_LATIN = {
    "ALPHA": "A",
    "BETA": "B",
    "EPSILON": "E",
    "ZETA": "Z",
    "ETA": "H",
    "IOTA": "I",
    "KAPPA": "K",
    "MU": "M",
    "NU": "N",
    "OMICRON": "O",
    "RHO": "P",
    "TAU": "T",
    "CHI": "X",
}

MATH = {
    "ε": r"\varepsilon",
    "φ": r"\varphi",
    "\N{GREEK SMALL LETTER OMICRON}": "o",
    "ς": r"\varsigma",
    "ϵ": r"\epsilon",
    "ϑ": r"\vartheta",
    "ϕ": r"\phi",
    "\N{SCRIPT SMALL L}": r"\ell",
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "∞": r"\infty",
    "∇": r"\nabla",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
    "°": r"^\circ",
}

TEXT = {
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "Œ": r"\OE{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "\N{LATIN SMALL LETTER DOTLESS I}": r"\i{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "\N{LEFT SINGLE QUOTATION MARK}": r"\textquoteleft{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
}

ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING CEDILLA}": "c",
}
SCRIPTS = {"<super>": "^", "<sub>": "_"}


def _greek() -> dict[str, str]:
    def letter(case: str, name: str) -> str:
        return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")

    capitals = GREEK_WITH_COMMANDS.split()
    smalls = [name.lower() for name in capitals] + GREEK_SMALL_ONLY.split()
    return (
        {letter("SMALL", name): f"$\\{name}$" for name in smalls}
        | {letter("CAPITAL", name): f"$\\{name}$" for name in capitals}
        | {letter("CAPITAL", name): latin for name, latin in GREEK_LIKE_LATIN.items()}
    )


SPELLINGS = RESERVED | TEXT | _greek() | {symbol: f"${command}$" for symbol, command in MATH.items()}


def tabular(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    r"""A `tabular` environment, to be read into a paper with `\input`.

    Args:
        header: The columns' titles.
        body: The cells of each row, which may be any text.

    Returns:
        The LaTeX source.

    Example:
        >>> tabular(["agent"], [["Q(λ)"]]).splitlines()[4]
        'Q($\\lambda$) \\\\'
    """
    lines = [
        rf"\begin{{tabular}}{{{'l' * len(header)}}}",
        r"\hline",
        _row(header),
        r"\hline",
        *map(_row, body),
        r"\hline",
        r"\end{tabular}",
    ]
    if any(UNICODE_COMMAND in line for line in lines):
        lines.insert(0, UNICODE_DEFAULT)
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(_escaped, cells)) + r" \\"


def _escaped(text: str) -> str:
    source = "".join(map(_spelling, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", source)  # Two hyphens would become a dash.


def _spelling(character: str) -> str:
    if character in SPELLINGS:
        return SPELLINGS[character]
    if character.isascii():
        return character

    base, *marks = list(unicodedata.normalize("NFD", character))
    if len(marks) == 1 and marks[0] in ACCENTS and (base.isascii() or base in SPELLINGS):
        return rf"\{ACCENTS[marks[0]]}{{{_spelling(base)}}}"

    # Superscripts, ligatures, full-width forms and the like stand for plainer characters.
    plainer = unicodedata.normalize("NFKC", character)
    if plainer != character and all(each.isascii() or each in SPELLINGS for each in plainer):
        source = "".join(map(_spelling, plainer))
        script = SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])
        return rf"${script}{{\mbox{{\scriptsize {source}}}}}$" if script else source
    return f"{UNICODE_COMMAND}{{{ord(character):04X}}}"
