"""Finding a move in what a person or a language model wrote."""

import re
from collections.abc import Iterable

Words = tuple[str, ...]

THOUGHTS = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
# From the surest sign of an answer to the least sure. A move must be all that is inside.
MARKS = (
    re.compile(r"\[([^\[\]]*)\]|\\boxed\s*\{((?:[^{}]|\{[^{}]*\})*)\}|<answer>([^<]*)<"),
    re.compile(r"\*\*([^*]+)\*\*|__([^_]+)__|`([^`]+)`|(?:answer|move):([^\n.,:]+)"),
)
HALF = re.compile(r"(?:(?<![\d.])(\d+) ?)?(?:½|(?<!\d)1/2|\\frac\{1\}\{2\})")
FILLERS = frozenset(("to", "into", "and", "my", "the", "their", "s", "hand", "hands", "player", "opponent"))
DENIALS = frozenset(("not", "t", "never", "than", "of"))  # As in "don't hit" and "rather than hit".


def find_move(reply: str, moves: Iterable[str]) -> str | None:
    """The last of `moves` that the reply names. One that is marked as an answer wins over a mere mention."""
    text = THOUGHTS.sub("", reply.lower())
    spellings = {spelling: move for move in moves for spelling in _spellings(move)}
    for mark in MARKS:
        marked = [_words("".join(filter(None, found.groups()))) for found in mark.finditer(text)]
        if named := [spellings[words] for words in marked if words in spellings]:
            return named[-1]
    words = _words(text)
    for start in reversed(range(len(words))):
        for spelling, move in spellings.items():
            if words[start : start + len(spelling)] == spelling and not DENIALS & set(
                words[start - 1 : start]
            ):
                return move
    return None


def _spellings(move: str) -> set[Words]:
    """A sum may be written either way round."""
    return {_words(move), _words(re.sub(r"(\S+)\+(\S+)", r"\2+\1", move))}


def _words(text: str) -> Words:
    plain = re.sub(r"\\[a-z]+", " ", HALF.sub(lambda half: f" {half[1] or 0}.5 ", text.lower()))
    return tuple(word for word in re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", plain) if word not in FILLERS)
