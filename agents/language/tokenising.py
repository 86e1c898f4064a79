"""A prompt and its legal moves as the tokens that a local model would read and write."""

import itertools
from typing import Any, NamedTuple

from handzoo.agents.language.model import Chat, opening_chat
from handzoo.core.errors import HandzooError
from handzoo.envs import text
from handzoo.envs.base.game import Game
from handzoo.envs.base.reasoning import open_reasoning

Tokens = list[int]

STAND_IN = "[the move]"


class Question(NamedTuple):
    """One position, in tokens."""

    prompt: Tokens
    moves: dict[int, Tokens]  # What follows the prompt, for each legal action.


def question_at(tokenizer: Any, game: Game, observation: Any) -> Question:
    """Each move is tokenised together with the prompt, since it may get other tokens on its own."""
    moves = text.legal_moves(game, observation)
    if not moves:
        raise HandzooError(f"Nobody is to move in this observation of {game}.")
    opening = _text_before_the_move(tokenizer, opening_chat(game, observation))
    whole = {action: _encoded(tokenizer, opening + words) for action, words in moves.items()}
    # A token that joins the prompt's end to the move's start counts as the move's.
    prompt = _common_start([_encoded(tokenizer, opening), *whole.values()])
    endings = {action: tokens[len(prompt) :] for action, tokens in whole.items()}
    if not (prompt and all(endings.values())) or len(set(map(tuple, endings.values()))) < len(moves):
        raise HandzooError(f"This tokenizer cannot tell these moves apart: {' '.join(moves.values())}")
    return Question(prompt, endings)


def _common_start(sequences: list[Tokens]) -> Tokens:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in itertools.takewhile(lambda column: len(set(column)) == 1, columns)]


def _text_before_the_move(tokenizer: Any, chat: Chat) -> str:
    message = chat[0]["content"]
    if not tokenizer.chat_template:
        return f"{message}\nYour move:\n"
    options = {"tokenize": False, "enable_thinking": False}
    asking: str = tokenizer.apply_chat_template(chat, add_generation_prompt=True, **options)
    answered: str = tokenizer.apply_chat_template(
        [*chat, {"role": "assistant", "content": STAND_IN}], **options
    )
    # A template may put more before an answer: a space, an empty block of reasoning or a channel's name.
    before_answer = answered.rpartition(STAND_IN)[0]
    opening = before_answer if before_answer.startswith(asking) else asking
    # A system prompt may speak of the marks, so only what follows the position counts.
    return opening + _end_of_reasoning(opening.rpartition(message.splitlines()[-1])[2])


def _end_of_reasoning(header: str) -> str:
    """What closes the reasoning that the template has opened, if it has."""
    mark = open_reasoning(header)
    if mark is None:
        return ""
    if tag := mark["paired"]:
        return f"\n{tag[0]}/{tag[1:]}\n\n"
    raise HandzooError(
        f"This model's chat template starts each reply with reasoning, at {mark[0]}, so a move cannot be "
        "scored as its first words. Serve the model and use chat://."
    )


def _encoded(tokenizer: Any, words: str) -> Tokens:
    """A chat template writes its own special tokens. Plain text gets those that start a text, but no end."""
    encoding = tokenizer(
        words, add_special_tokens=not tokenizer.chat_template, return_special_tokens_mask=True
    )
    tokens = list(encoding["input_ids"])
    while tokens and encoding["special_tokens_mask"][len(tokens) - 1]:
        tokens.pop()
    return tokens
