"""The log-likelihood that a causal language model gives to each move after its prompt.

A plain forward pass over one prompt and one move is right for every model. Those known to give the same
result under tree attention (SpecInfer; Miao et al., 2024) get that instead, and read each shared token once.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from handzoo.agents.language.tokenising import Question, Tokens
from handzoo.core.errors import HandzooError

# In these classes, tokens meet only in attention, which obeys the given mask and positions.
TREE_MODELS = frozenset(
    {
        "transformers.models.gpt2.modeling_gpt2.GPT2LMHeadModel",
        "transformers.models.llama.modeling_llama.LlamaForCausalLM",
        "transformers.models.mistral.modeling_mistral.MistralForCausalLM",
        "transformers.models.qwen2.modeling_qwen2.Qwen2ForCausalLM",
        "transformers.models.qwen3.modeling_qwen3.Qwen3ForCausalLM",
    }
)
# The other rotary embeddings change with the length of the longest sequence in a pass.
FIXED_ROPE_TYPES = ("default", "linear", "llama3", "yarn")
TOKENS_IN_A_TREE = 2048  # Its mask and attention grow with the square of this.
ROOT = -1


class Continuation(NamedTuple):
    """A move's tokens, and those before it."""

    prompt: Tokens
    move: Tokens


def log_likelihoods(model: Any, questions: Sequence[Question], num_actions: int) -> torch.Tensor:
    """(questions, actions), with −inf for an illegal action. It has gradients where torch records them."""
    continuations = [Continuation(each.prompt, move) for each in questions for move in each.moves.values()]
    _require_room(model, continuations)
    if reads_trees(model):
        found = [tree.log_likelihoods(model) for tree in _trees(continuations)]
    else:
        found = [_plain_pass(model, each) for each in continuations]
    table = torch.full((len(questions), num_actions), -torch.inf, device=model.device)
    if found:
        rows = [row for row, question in enumerate(questions) for _ in question.moves]
        actions = [action for question in questions for action in question.moves]
        table[rows, actions] = torch.cat(found).to(table.device)
    return table


def reads_trees(model: Any) -> bool:
    """Whether tree attention is known to equal a plain pass. In half precision they round differently."""
    if f"{type(model).__module__}.{type(model).__name__}" not in TREE_MODELS:
        return False
    settings = model.config.to_dict()
    rope = settings.get("rope_parameters") or {}
    return (
        model.dtype in (torch.float32, torch.float64)
        and model.config._attn_implementation in ("sdpa", "eager")
        and settings.get("sliding_window") is None
        and rope.get("rope_type", "default") in FIXED_ROPE_TYPES
    )


@contextlib.contextmanager
def frozen(model: Any) -> Iterator[None]:
    """With no gradients and no dropout. Each module's mode is put back afterwards."""
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad():
            model.eval()
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _require_room(model: Any, continuations: Sequence[Continuation]) -> None:
    longest = max((len(prompt) + len(move) for prompt, move in continuations), default=0)
    # A recurrent model has no such setting, and no limit.
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if limit and 0 < limit < longest:
        raise HandzooError(f"A prompt has {longest:,} tokens, and this model reads at most {limit:,}.")


def _plain_pass(model: Any, continuation: Continuation) -> torch.Tensor:
    prompt, move = continuation
    tokens = torch.tensor([prompt + move], device=model.device)
    logits = model(input_ids=tokens, attention_mask=torch.ones_like(tokens), use_cache=False).logits
    predictions: torch.Tensor = logits[0, -len(move) - 1 : -1].float().log_softmax(1)
    return predictions[range(len(move)), move].sum()[None]


class _PrefixTree:
    """Continuations merged where they begin alike. A token attends to its ancestors alone."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[int, int], int] = {}  # By parent and token.
        self._count = 0
        # For each token of a move: its continuation, the node that predicts it, and the token.
        self._targets: list[tuple[int, int, int]] = []

    def add(self, continuation: Continuation) -> None:
        tokens = continuation.prompt + continuation.move
        node = ROOT
        for at, token in enumerate(tokens[:-1]):
            node = self.nodes.setdefault((node, token), len(self.nodes))
            if at + 1 >= len(continuation.prompt):
                self._targets.append((self._count, node, tokens[at + 1]))
        self._count += 1

    def log_likelihoods(self, model: Any) -> torch.Tensor:
        sees = np.eye(len(self.nodes), dtype=np.bool_)
        for (parent, _), node in self.nodes.items():
            if parent != ROOT:
                sees[node] |= sees[parent]
        visible = torch.as_tensor(sees, device=model.device)
        continuations, predictors, targets = torch.tensor(self._targets, device=model.device).T
        kept, which = torch.unique(predictors, return_inverse=True)
        logits = model(
            input_ids=torch.tensor([[token for _, token in self.nodes]], device=model.device),
            attention_mask=(~visible)[None, None].to(model.dtype) * torch.finfo(model.dtype).min,
            position_ids=visible.sum(1)[None] - 1,
            logits_to_keep=kept,
            use_cache=False,
        ).logits
        each_token = logits[0].float().log_softmax(1)[which, targets].to(model.device)
        return torch.zeros(self._count, device=model.device).index_add(0, continuations, each_token)


def _trees(continuations: Sequence[Continuation]) -> list[_PrefixTree]:
    trees: list[_PrefixTree] = []
    for continuation in continuations:
        if not trees or len(trees[-1].nodes) >= TOKENS_IN_A_TREE:
            trees.append(_PrefixTree())
        trees[-1].add(continuation)
    return trees
