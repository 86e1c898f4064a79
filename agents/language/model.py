"""What scoring needs of any language model."""

import abc
import contextlib
import hashlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs import text
from handzoo.envs.base.agent import Agent, Greedy
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Observations

Chat = list[dict[str, str]]


class Answers(NamedTuple):
    """A model's play at some observations, and what its scorecard says of how that was found."""

    probabilities: NDArray[np.float64]  # (observations, actions)
    prompts_sha256: str
    facts: dict[str, Any]
    notes: list[str]


class LanguageModel(Agent, abc.ABC):
    """An agent that reads the game as text.

    Attributes:
        samples: Replies to each prompt, for a model that shows no probabilities.
    """

    game: Game
    samples: int | None = None

    @abc.abstractmethod
    def answering(self, observations: Observations, seed: int) -> contextlib.AbstractContextManager[Answers]:
        """Ask about distinct observations, for the one scoring that the `with` block does."""


def opening_chat(game: Game, observation: Any) -> Chat:
    """One message, since some models take no system message. The rules come first, for servers to cache."""
    return [{"role": "user", "content": f"{text.rules(game)}\n\n{text.prompt(game, observation)}"}]


def sha256_of(prompts: Iterable[Any]) -> str:
    """The hash of some chats or lists of tokens, whatever their order."""
    lines = sorted(map(json.dumps, prompts))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def language_model_in(agent: Agent) -> LanguageModel | None:
    """The language model that this agent is, played greedily or not."""
    inner = agent.policy if isinstance(agent, Greedy) else agent
    return inner if isinstance(inner, LanguageModel) else None
