"""One request to an OpenAI-compatible server, and what its answer holds."""

import dataclasses
import json
from typing import Any, Literal, NamedTuple

from handzoo.agents.language.model import Chat
from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.flags import whole_number

Fault = Literal["refused", "cut_off", "tool_call", "empty", "no_legal_move"]

# How a model may end its reply, and the fault if that is not whole. With any other finish reason, such as
# vLLM's "abort" and "error", the server has failed, which says nothing about the model.
FINISH_REASONS: dict[str, Fault | None] = {
    "stop": None,
    "eos": None,
    "eos_token": None,
    "length": "cut_off",
    "repetition": "cut_off",
    "content_filter": "refused",
    "tool_calls": "tool_call",
    "function_call": "tool_call",
}
MAX_TOKENS = 1_000_000
RESERVED_SETTINGS = ("model", "messages", "n", "stream")
TRIES = 3  # For a reply that the server did not finish. The client retries failed requests by itself.
LONGEST_ERROR = 500
SHORTEST_KEY = 8  # A shorter one is a placeholder, and may be an ordinary word.


def request_settings(temperature: object, max_tokens: object, more: Any) -> dict[str, Any]:
    """The fields of a request beside its model and messages, checked. Any that is None is left out."""
    is_in_range = isinstance(temperature, int | float) and 0 <= temperature <= 2
    if isinstance(temperature, bool) or not (is_in_range or temperature is None):
        raise HandzooError(f"temperature must be a number from 0 to 2, not {temperature!r}.")
    if max_tokens is not None:
        max_tokens = whole_number("max_tokens", max_tokens, 1, MAX_TOKENS)
    try:
        given = json.loads(json.dumps({**(more or {})}, allow_nan=False, sort_keys=True))
    except (TypeError, ValueError):
        raise HandzooError(f"settings must be a dict of names and JSON values, not {more!r}.") from None
    for name in RESERVED_SETTINGS:
        if name in given:
            raise HandzooError(f"settings cannot include {name!r}, which handzoo sets itself.")
    settings = {
        "temperature": temperature,
        "max_completion_tokens": None if "max_tokens" in given else max_tokens,
        **given,
    }
    return {name: value for name, value in settings.items() if value is not None}


class Reply(NamedTuple):
    """What a model wrote. One with a fault is never read as a move."""

    text: str
    fault: Fault | None = None


@dataclasses.dataclass(frozen=True)
class Server:
    """A model behind an `openai.OpenAI` client, with the settings that go into each request."""

    client: Any = dataclasses.field(repr=False)
    model: str
    settings: dict[str, Any]

    def identity(self) -> list[Any]:
        """All that decides a reply and is known here. The weights behind the model's name are not."""
        address = self.client.base_url
        return [address.host, address.port, address.path, self.model, self.settings]

    def ask(self, chat: Chat) -> Reply:
        """The model's next message. A failure of the server is raised, and never passed off as a reply."""
        for _ in range(TRIES):
            finish_reason, message = self._completion(chat)
            if isinstance(finish_reason, str) and finish_reason in FINISH_REASONS:
                return self._reply(message, FINISH_REASONS[finish_reason])
        raise self._failure(
            f"did not finish a reply in {TRIES} tries: its finish_reason was {finish_reason!r}."
        )

    def _completion(self, chat: Chat) -> tuple[object, dict[str, Any]]:
        """The finish reason and the message, from the raw body, since the client checks no types."""
        openai = require("openai", "text")
        try:
            body = self.client.chat.completions.with_raw_response.create(
                model=self.model, messages=chat, extra_body=self.settings
            ).text
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            raise self._failure(
                f"rejected a request with the settings {json.dumps(self.settings)}. Change one with "
                f"--setting NAME=VALUE or settings=, and leave one out with null or None. It said: {error}"
            ) from None
        except openai.OpenAIError as error:
            raise self._failure(f"failed: {error}") from None
        match _json_or_none(body):
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                return choice.get("finish_reason"), message
        raise self._failure(f"did not answer with a chat completion, but with {body!r}")

    def _reply(self, message: dict[str, Any], fault: Fault | None) -> Reply:
        words = ""
        content = message.get("content") or []
        for part in content if isinstance(content, list) else [content]:
            match part:
                case str(more) | {"type": "text" | "output_text", "text": str(more)}:
                    words += more
                case {"type": "refusal"}:
                    fault = "refused"
                case {"type": "thinking" | "reasoning"}:
                    pass
                case _:
                    raise self._failure(f"sent a chat completion whose content is not text: {part!r}")
        if message.get("refusal"):
            fault = "refused"
        if not (fault or words.strip()):
            fault = "empty"
        # JSON can hold half of a surrogate pair, which could be neither stored nor sent back.
        return Reply(self._without_key(words).encode(errors="replace").decode(), fault)

    def _failure(self, what: str) -> HandzooError:
        return HandzooError(self._without_key(f"The server of {self.model} {what}")[:LONGEST_ERROR])

    def _without_key(self, words: str) -> str:
        key = str(self.client.api_key)
        return words.replace(key, "(key)") if len(key) >= SHORTEST_KEY else words


def _json_or_none(body: str) -> object:
    try:
        return json.loads(body)
    except ValueError:
        return None
