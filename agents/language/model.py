"""What scoring needs of any language model."""

import abc
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs import text
from handzoo.envs.base.agent import Agent, Greedy
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Observations


class Answers(NamedTuple):
    probabilities: NDArray[np.float64]  # (observations, actions)
    facts: dict[str, Any]  # For the scorecard.
    notes: list[str]


class LanguageModel(Agent, abc.ABC):
    game: Game
    samples: int | None = None  # Replies to each prompt, for a model that shows no probabilities.

    @abc.abstractmethod
    def answer(self, observations: Observations, seed: int) -> Answers: ...

    def messages(self, observation: Any) -> list[dict[str, str]]:
        """One message, since some models take no system message. The rules come first, to be cached."""
        return [
            {"role": "user", "content": f"{text.rules(self.game)}\n\n{text.prompt(self.game, observation)}"}
        ]


def language_model_in(agent: Agent) -> LanguageModel | None:
    inner = agent.policy if isinstance(agent, Greedy) else agent
    return inner if isinstance(inner, LanguageModel) else None
