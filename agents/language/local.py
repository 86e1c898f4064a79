"""A `transformers` model as a policy: its probability of each legal move's words, normalised."""

from typing import Any

import numpy as np

from handzoo.agents.language.model import Answers, LanguageModel
from handzoo.core.errors import HandzooError, require
from handzoo.core.progress import progress
from handzoo.envs import text
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities

SCHEME = "hf://"
PROMPTS_AT_A_TIME = 16


def from_transformers(model: Any, tokenizer: Any, game: str | Game, **flags: Any) -> "TransformersPolicy":
    """A policy from a causal language model. It follows the model as that learns."""
    return TransformersPolicy(model, tokenizer, make_game(game, **flags))


def from_hub(name: str, game: Game) -> "TransformersPolicy":
    """`name` may be a folder too. No code that comes with the model is run, and no pickle is read."""
    require("torch", "text")
    library, safely = require("transformers", "text"), {"trust_remote_code": False}
    try:
        tokenizer = library.AutoTokenizer.from_pretrained(name, **safely)
        model = library.AutoModelForCausalLM.from_pretrained(
            name, dtype="float32", use_safetensors=True, **safely
        )
    except (OSError, ValueError) as error:
        raise HandzooError(f"{SCHEME}{name} cannot be loaded as a causal language model: {error}") from None
    return TransformersPolicy(model, tokenizer, game)


class TransformersPolicy(LanguageModel, PolicyAgent):
    def __init__(self, model: Any, tokenizer: Any, game: Game) -> None:
        if not hasattr(model, "generate") or model.config.is_encoder_decoder:
            raise HandzooError(
                f"from_transformers takes a causal language model, not a {type(model).__name__}."
            )
        text.wording(game)
        self.model, self.tokenizer, self.game = model, tokenizer, game
        self._known: dict[bytes, Any] = {}
        self._version = -1

    @property
    def name(self) -> str:
        return str(self.model.name_or_path or type(self.model).__name__)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        from handzoo.agents.language.prefix_tree import Reader

        # Torch counts the writes to each tensor, which tells when the model has learnt.
        if (version := sum(each._version for each in self.model.parameters())) != self._version:
            self._version, self._known, self._reader = version, {}, Reader(self.model)
        rows = self.game.checked_observations(observations)
        new = list({row.tobytes(): row for row in rows if row.tobytes() not in self._known}.values())
        with progress(f"Asking {self.name}", len(new)) as bar, self._reader.frozen():
            for start in range(0, len(new), PROMPTS_AT_A_TIME):
                part = new[start : start + PROMPTS_AT_A_TIME]
                found = self._read(self._reader, part).exp().cpu().numpy()
                self._known.update(zip((row.tobytes() for row in part), found, strict=True))
                bar.update(start + len(part))
        return np.array([self._known[row.tobytes()] for row in rows]).reshape(
            len(rows), self.game.num_actions
        )

    def log_probabilities(self, observations: Observations) -> Any:
        """As a tensor with gradients, for training. Illegal actions have −inf."""
        from handzoo.agents.language.prefix_tree import Reader

        return self._read(Reader(self.model), self.game.checked_observations(observations))

    def answer(self, observations: Observations, seed: int) -> Answers:
        note = f"The policy is the probability that {self.name} gives to each legal move's words, normalised."
        revision = {"revision": getattr(self.model.config, "_commit_hash", None)}
        return Answers(np.asarray(self(observations, np.empty(0, np.int8)), np.float64), revision, [note])

    def _read(self, reader: Any, observations: Any) -> Any:
        sequences, places = [], []
        for row, observation in enumerate(observations):
            start = self._tokens(observation)
            if not (moves := text.legal_moves(self.game, observation)):
                raise HandzooError(f"Nobody is to move in this observation of {self.game}.")
            for action, words in moves.items():
                sequences.append((start, self.tokenizer.encode(words, add_special_tokens=False)))
                places.append((row, action))
        found = reader.log_likelihoods(sequences, self._shared_tokens(sequences[0][0]))
        table = found.new_full((len(observations), self.game.num_actions), -np.inf)
        table[tuple(zip(*places, strict=True))] = found
        return table.log_softmax(1)

    def _tokens(self, observation: Any) -> list[int]:
        return self._encoded(self.messages(observation))

    def _shared_tokens(self, tokens: list[int]) -> int:
        """How many of these are the rules, less two that the next word might have changed."""
        alone = self._encoded([{"role": "user", "content": text.rules(self.game)}])
        differ = [at for at, (one, other) in enumerate(zip(alone, tokens, strict=False)) if one != other]
        return max(min(differ, default=len(alone)) - 2, 1)

    def _encoded(self, messages: list[dict[str, str]]) -> list[int]:
        if not self.tokenizer.chat_template:
            return list(self.tokenizer.encode(f"{messages[0]['content']}\nYour move:\n"))
        rendered = self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        return list(self.tokenizer.encode(rendered, add_special_tokens=False))
