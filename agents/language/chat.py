"""A model behind an OpenAI-compatible server, as an actor."""

import collections
import concurrent.futures
import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.agents.language.model import Answers, LanguageModel
from handzoo.agents.language.replies import Reply, ReplyFile
from handzoo.core.errors import HandzooError, require
from handzoo.core.progress import announce, progress
from handzoo.envs import text
from handzoo.envs.base.agent import Actor
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.flags import whole_number
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, sample_actions

SCHEME = "chat://"
FAULTS = ("refused", "cut_off", "empty", "no_legal_move")
SHORTEST_KEY = 8  # A shorter one is a placeholder, and may be an ordinary word.


def from_chat(
    client: Any,
    model: str,
    game: str | Game,
    *,
    samples: int = 4,
    temperature: float = 1.0,
    max_tokens: int = 1024,
    workers: int = 8,
    replies: str | os.PathLike[str] = "handzoo-replies.sqlite",
    **flags: Any,
) -> Actor:
    """An actor that asks `model` through an `openai.OpenAI` client, with that client's retries and time-out.

    `evaluate` asks about each position `samples` times, `workers` at a time, and keeps the replies in a file.
    """
    if not isinstance(client, require("openai", "text").OpenAI):
        raise HandzooError(f"from_chat takes an openai.OpenAI client, not a {type(client).__name__}.")
    if not (isinstance(model, str) and model):
        raise HandzooError(f"Name the model that the server is to run, not {model!r}.")
    if isinstance(temperature, bool) or not (isinstance(temperature, int | float) and 0 <= temperature <= 2):
        raise HandzooError(f"temperature must be a number from 0 to 2, not {temperature!r}.")
    settings = {"temperature": float(temperature), "max_tokens": whole_number("max_tokens", max_tokens, 1)}
    counts = whole_number("samples", samples, 1, 10_000), whole_number("workers", workers, 1, 1024)
    text.wording(game := make_game(game, **flags))
    return ChatModel(client, model, game, settings, *counts, Path(replies))


def from_address(model: str, game: Game, base_url: str | None = None, **options: Any) -> Actor:
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    if not (base_url and base_url.startswith(("http://", "https://"))):
        raise HandzooError(
            f"{SCHEME}{model} needs its server's address, such as http://127.0.0.1:8000/v1. "
            "Give --base-url, or set OPENAI_BASE_URL: there is no default host."
        )
    client = require("openai", "text").OpenAI(
        base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none"
    )
    return from_chat(client, model, game, **options)


@dataclasses.dataclass(eq=False)
class ChatModel(LanguageModel, Actor):
    client: Any = dataclasses.field(repr=False)
    model: str
    game: Game
    settings: dict[str, Any]
    samples: int = dataclasses.field()
    workers: int = dataclasses.field()
    replies: Path = dataclasses.field()

    @property
    def name(self) -> str:
        return self.model

    def act(self, observations: Observations, masks: Masks, states: None) -> tuple[NDArray[np.int64], None]:
        """In play every request is new, and an unreadable reply becomes a random legal move."""
        replies = self._in_parallel(self._ask, list(map(self.messages, observations)))
        chances = np.array([self._choice(*pair)[0] for pair in zip(observations, replies, strict=True)])
        return sample_actions(chances, np.random.default_rng()), None

    def answer(self, observations: Observations, seed: int) -> Answers:
        address = self.client.base_url
        about = [address.host, address.port, address.path, self.name, self.settings, seed]
        requests = [(self.messages(each), sample) for each in observations for sample in range(self.samples)]
        with ReplyFile(self.replies, about) as kept:
            new = [request for request in requests if kept.get(request) is None]
            if reused := len(requests) - len(new):
                announce(f"{reused:,} of the replies are already in {self.replies}.")
            try:
                self._in_parallel(lambda request: kept.put(request, self._ask(request[0])), new)
            except HandzooError as error:
                raise HandzooError(
                    f"{error} The replies so far are in {self.replies}: run again to go on."
                ) from None
            asked = zip(observations.repeat(self.samples, axis=0), map(kept.get, requests), strict=True)
            chances, faults = zip(*(self._choice(*pair) for pair in asked), strict=True)
        counted = collections.Counter(faults)
        unreadable = {fault: counted[fault] for fault in FAULTS}
        causes = ", ".join(
            f"{count:,} {fault.replace('_', ' ')}" for fault, count in unreadable.items() if count
        )
        note = (
            f"{self.name} gave {self.samples} replies to each prompt, at temperature "
            f"{self.settings['temperature']:g}. {sum(unreadable.values()):,} of {len(requests):,} "
            "were unreadable" + (f" ({causes}), and each counts as a random legal move." if causes else ".")
        )
        facts = self.settings | {"samples": self.samples, "replies": len(requests), "unreadable": unreadable}
        frequencies = np.reshape(chances, (len(observations), self.samples, -1)).mean(axis=1)
        return Answers(frequencies, facts | {"reused": reused}, [note])

    def _choice(self, observation: Any, reply: Any) -> tuple[NDArray[np.float64], str | None]:
        action = None if reply.fault else text.parse(self.game, observation, reply.text)
        chances, moves = np.zeros(self.game.num_actions), list(text.legal_moves(self.game, observation))
        chances[moves if action is None else action] = 1
        return chances / chances.sum(), reply.fault or ("no_legal_move" if action is None else None)

    def _ask(self, messages: list[dict[str, str]]) -> Reply:
        try:
            choice = self.client.chat.completions.create(
                model=self.name, messages=messages, **self.settings
            ).choices[0]
            words, reason = choice.message.content or "", choice.finish_reason
            is_refused = reason == "content_filter" or choice.message.refusal
            fault = (
                "refused"
                if is_refused
                else "cut_off"
                if reason == "length"
                else None
                if words.strip()
                else "empty"
            )
        except require("openai", "text").OpenAIError as error:
            raise HandzooError(
                self._without_key(f"The server of {self.name} failed: {error}")[:500]
            ) from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise HandzooError(f"The server of {self.name} did not answer with a chat completion.") from None
        return Reply(self._without_key(words), fault)

    def _without_key(self, words: str) -> str:
        key = str(self.client.api_key)
        return words.replace(key, "[key]") if len(key) >= SHORTEST_KEY else words

    def _in_parallel(self, work: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        pool = concurrent.futures.ThreadPoolExecutor(self.workers)
        try:
            with progress(f"Asking {self.name}", len(jobs)) as bar:
                futures = [pool.submit(work, job) for job in jobs]
                for done, future in enumerate(concurrent.futures.as_completed(futures), 1):
                    future.result()
                    bar.update(done)
            return [future.result() for future in futures]
        finally:
            pool.shutdown(
                cancel_futures=True
            )  # Requests under way are paid for, so they finish and are kept.
