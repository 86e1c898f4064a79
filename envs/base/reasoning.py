"""The marks with which language models set their reasoning apart from their answer."""

import re

# As in <think>, <thought> and <seed:think>. A slash before the name closes each paired mark.
_NAME = r"(?:\w+:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)"

OPENING = re.compile(
    rf"(?P<paired><{_NAME}>|\[think\]|◁think▷)"
    r"|<\|(?:start_thinking|begin_of_thought|inner_prefix)\|>"
    r"|<\|channel\|?>(?:analysis|thought)"
    r"|here is my thought process:",
    re.IGNORECASE,
)
CLOSING = re.compile(
    rf"</{_NAME}>|\[/think\]|◁/think▷"
    r"|<\|(?:end_thinking|end_of_thought|inner_suffix)\|>"
    r"|<\|channel\|>final|<channel\|>|assistantfinal"
    r"|here is my response:|\[begin final response\]",
    re.IGNORECASE,
)


def after_reasoning(text: str) -> str:
    """What follows the last closing mark. The opening mark may have been part of the prompt."""
    return CLOSING.split(text)[-1]


def open_reasoning(text: str) -> re.Match[str] | None:
    """The mark that opens reasoning which `text` never closes, if there is one."""
    return OPENING.search(after_reasoning(text))
