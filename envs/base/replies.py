"""Finding the move that a person or a language model chose.

To mention a move is not to choose it. A reply is read only where its wording is known to state a choice, and
any doubt leaves it unreadable, since asking again is cheap and a misread move is never noticed.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from handzoo.envs.base.reasoning import after_reasoning, open_reasoning

Words = tuple[str, ...]


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A clause of these words and a move states a choice: "so I will hit", "hit is the best move".
AFFIRMING = _word_set(
    "i we will ll would d shall should must am m going go with let me us s please choose pick play select "
    "take make decide decided have want think it is be to the my our this best better optimal right correct "
    "safest safer wisest smartest strongest winning "
    "final chosen legal answer move choice action decision reply here now so therefore thus hence but"
)
REASONS = _word_set("because since as to")  # "Hit, because..."
CONTRASTS = _word_set("not rather instead over")  # "Hit, not hold."
CONCLUSIONS = _word_set("so therefore thus hence")
CONDITIONS = _word_set("if unless when whether suppose otherwise normally usually either")
DOUBTS = CONDITIONS | _word_set(
    "not t no never cannot than instead avoid against bad worse worst wrong mistake blunder risky too lose "
    "loses losing illegal could might may maybe perhaps or option alternative alternatively example opponent"
)
REVERSALS = _word_set("but yet though although however wait actually")
REVISIONS = REVERSALS | _word_set("instead oops correction second reconsider final no")

# A move may be written with or without these.
FILLERS = _word_set("to into and my the their s hand hands player opponent")

CLAUSE_ENDS = frozenset(",:;—–")
SENTENCE_ENDS = frozenset(".!?\n")

NUMBER = r"\d+(?:\.\d+)?"
WORD = r"[^\W\d_]+"
HALF = re.compile(r"(?:(?<![\d.])(\d+) ?)?(?:½|(?<!\d)1/2|\\frac\{1\}\{2\})")
ANSWER_MARK = re.compile(r"\\boxed\s*\{((?:[^{}]|\{[^{}]*\})*)\}|<answer>([^<]*)</answer>")
# Tags, special tokens, LaTeX commands and the numbers of a list's items.
MARKUP = re.compile(r"</?[\w|]+>|\\[a-z]+|\\[\[\]()]|^ *\d+[.)] ", re.MULTILINE)


class Mention(NamedTuple):
    """Something written as a move."""

    move: str | None  # None if it is not legal.
    is_bracketed: bool


Token = str | Mention


class Sentence(NamedTuple):
    """A sentence, split at one of its mentions."""

    before: list[Token]
    mention: Mention
    after: list[Token]  # Without punctuation.

    @property
    def ends_in_brackets(self) -> bool:
        """Whether the mention is in square brackets, with no word after it."""
        return self.mention.is_bracketed and not self.after


def find_move(reply: str, moves: Iterable[str]) -> str | None:
    """The one of `moves` that the reply chooses, or None if that is in doubt or the choice is illegal."""
    if open_reasoning(reply):
        return None
    sentences = list(_sentences(_tokens(after_reasoning(reply), moves)))
    if not sentences or _ends_with_a_list(sentences):
        return None
    choices = {at: choice for at, tokens in enumerate(sentences) if (choice := _stated_choice(tokens))}
    last = len(sentences) - 1
    if last in choices and choices[last].ends_in_brackets:
        return choices[last].mention.move  # This is what the rules ask for, so it overrules all before it.
    if closing := _closing_move(sentences[last]):
        choices.setdefault(last, closing)
    chosen = {choice.mention.move for choice in choices.values()}
    if len(chosen) != 1:
        return None
    move = chosen.pop()
    later = (token for tokens in sentences[max(choices) + 1 :] for token in tokens)
    return None if any(_reopens(token, move) for token in later) else move


def _stated_choice(tokens: list[Token]) -> Sentence | None:
    """The sentence, split at its first or last mention, if it says that this is the move."""
    if "?" in tokens:
        return None
    places = [at for at, token in enumerate(tokens) if isinstance(token, Mention)]
    for at in places[:1] + places[-1:]:
        sentence = _split_at(tokens, at)
        if _leads_to_a_choice(sentence.before) and _follows_a_choice(sentence.after):
            return sentence
    return None


def _leads_to_a_choice(before: list[Token]) -> bool:
    clauses = [list(run) for is_end, run in itertools.groupby(before, CLAUSE_ENDS.__contains__) if not is_end]
    if not clauses:
        return True
    lead = set(clauses[-1])
    is_hypothetical = bool(CONDITIONS.intersection(before) or (len(clauses) > 1 and lead & {"would", "d"}))
    return lead <= AFFIRMING and (not is_hypothetical or bool(lead & CONCLUSIONS))


def _follows_a_choice(after: list[Token]) -> bool:
    if (REVERSALS | CONDITIONS).intersection(after):
        return False
    if AFFIRMING.issuperset(after) or after[0] in REASONS:
        return True
    # The contrast must be with a move: "[hit], not a good idea" chooses nothing.
    rest = [token for token in after[1:] if token not in ("than", "of", "to")]
    return after[0] in CONTRASTS and bool(rest) and isinstance(rest[0], Mention)


def _ends_with_a_list(sentences: list[list[Token]]) -> bool:
    """Whether the last two lines are different moves, each alone, as when the legal moves are repeated."""
    match sentences[-2:]:
        case [[Mention(first)] | [*_, ":", Mention(first)], [Mention(second)]]:
            return first != second
    return False


def _closing_move(tokens: list[Token]) -> Sentence | None:
    """A last sentence in other words, which ends with a move in brackets and casts no doubt on it."""
    mentions = [token for token in tokens if isinstance(token, Mention)]
    if "?" in tokens or DOUBTS.intersection(tokens) or len({each.move for each in mentions}) != 1:
        return None
    sentence = _split_at(tokens, max(at for at, token in enumerate(tokens) if isinstance(token, Mention)))
    return sentence if sentence.ends_in_brackets else None


def _reopens(token: Token, move: str | None) -> bool:
    """Whether this, in a sentence after the choice, may take it back."""
    if isinstance(token, Mention):
        return token.is_bracketed and token.move != move
    return token in REVISIONS


def _split_at(tokens: list[Token], at: int) -> Sentence:
    mention = tokens[at]
    assert isinstance(mention, Mention)
    after = [token for token in tokens[at + 1 :] if token not in CLAUSE_ENDS]
    return Sentence(tokens[:at], mention, after)


def _sentences(tokens: Iterable[Token]) -> Iterator[list[Token]]:
    """A question keeps its mark. What follows a colon belongs to its sentence, even on a new line."""
    sentence: list[Token] = []
    for token in tokens:
        if token == "?" or token not in SENTENCE_ENDS:
            sentence.append(token)
        if token in SENTENCE_ENDS and sentence and sentence[-1] != ":":
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _tokens(answer: str, moves: Iterable[str]) -> Iterator[Token]:
    """Mentions, other words, and punctuation."""
    spellings = {spelling: move for move in moves for spelling in _spellings(move)}
    text = ANSWER_MARK.sub(lambda mark: f"[{(mark[1] or mark[2] or '').strip(' []')}]", answer.lower())
    text = MARKUP.sub(" ", _with_decimals(text)).strip()
    # TextArena's action wrapper puts brackets round a whole reply.
    if re.fullmatch(r"\[[^\[\]]*\]", text) and _words(text) not in spellings:
        text = text[1:-1]
    verbs = "|".join(sorted({spelling[0] for spelling in spellings})) or "(?!)"
    links = "|".join(sorted(FILLERS | {"on"}))
    phrase = rf"(?:{verbs})(?!{WORD})(?:(?:[ +_'\u2019]|(?:{links})\b|player_)*+{NUMBER})*+(?: hands\b)?"
    pattern = rf"(?P<bracketed>\[[^\[\]]*\])|(?P<phrase>{phrase})|{WORD}|{NUMBER}|[,:;—–.!?\n]"
    for found in re.finditer(pattern, text):
        if found.lastgroup:
            yield Mention(spellings.get(_words(found[0])), is_bracketed=found.lastgroup == "bracketed")
        else:
            yield found[0]


def _spellings(move: str) -> set[Words]:
    """A sum may be written either way round."""
    swapped = re.sub(r"(\S+)\+(\S+)", r"\2+\1", move)
    return {_words(_with_decimals(each.lower())) for each in (move, swapped)}


def _with_decimals(text: str) -> str:
    return HALF.sub(lambda half: f" {half[1] or 0}.5 ", text)


def _words(text: str) -> Words:
    return tuple(word for word in re.findall(f"{NUMBER}|{WORD}", text) if word not in FILLERS)
