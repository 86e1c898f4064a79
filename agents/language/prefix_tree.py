"""The likelihoods of many continuations in one pass, with each shared beginning computed once.

The sequences are merged into a prefix tree, in which a token attends to its ancestors alone: the tree
attention of SpecInfer (Miao et al., 2024).
"""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from handzoo.core.errors import HandzooError

Tokens = list[int]

ROOT = -1
AGREEMENT = {torch.float32: 0.01, torch.float64: 0.01}  # In log-likelihood. Half precision is allowed 0.5.


class Reader:
    def __init__(self, model: Any) -> None:
        self._model, self._is_checked = model, False
        self._prefix: Tokens = []
        self._cache: Any = None

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """With no gradients and no dropout."""
        modes = {module: module.training for module in self._model.modules()}
        try:
            with torch.no_grad():
                self._model.eval()
                yield
        finally:
            for module, mode in modes.items():
                module.training = mode

    def log_likelihoods(self, sequences: Sequence[tuple[Tokens, Tokens]], shared: int) -> torch.Tensor:
        """Of each continuation after its start. The first `shared` tokens of all are the same."""
        longest = max(len(start) + len(rest) for start, rest in sequences)
        if longest > (limit := getattr(self._model.config, "max_position_embeddings", None) or longest):
            raise HandzooError(f"A prompt has {longest:,} tokens, and this model reads at most {limit:,}.")
        if torch.is_grad_enabled():
            return self._in_a_tree(sequences, 0)
        if sequences[0][0][:shared] != self._prefix:
            self._prefix = sequences[0][0][:shared]
            self._cache = self._model(self._tensor([self._prefix]), use_cache=True).get("cache")
        try:
            found = self._in_a_tree(sequences, shared)
            is_right = self._is_checked or self._agrees(found[-1], *sequences[-1])
        except (TypeError, ValueError, IndexError, RuntimeError) as error:
            raise HandzooError(f"{self._unfit()} It raised: {error}") from error
        if not is_right:
            raise HandzooError(self._unfit())
        self._is_checked = True
        return found

    def _in_a_tree(self, sequences: Sequence[tuple[Tokens, Tokens]], cached: int) -> torch.Tensor:
        nodes: dict[tuple[int, int], int] = {}  # By parent and token.
        predictions = []  # The sequence, the node that predicts one of its tokens, and that token.
        for number, (start, rest) in enumerate(sequences):
            node, tokens = ROOT, start + rest
            for at in range(cached, len(tokens) - 1):
                node = nodes.setdefault((node, tokens[at]), len(nodes))
                if at >= len(start) - 1:
                    predictions.append((number, node, tokens[at + 1]))
        sees = np.eye(len(nodes), cached + len(nodes), cached, dtype=np.bool_)
        sees[:, :cached] = True
        for (parent, _), node in nodes.items():
            sees[node] |= sees[parent] if parent != ROOT else False
        numbers, askers, targets = self._tensor(predictions).T
        kept, which = torch.unique(askers, return_inverse=True)
        dtype = self._model.dtype
        logits = self._model(
            self._tensor([[token for _, token in nodes]]),
            attention_mask=(~self._tensor(sees)[None, None]).to(dtype) * torch.finfo(dtype).min,
            position_ids=self._tensor(sees.sum(axis=1)[None] - 1),
            cache=copy.deepcopy(self._cache) if cached else None,
            use_cache=bool(cached),
            logits_to_keep=kept,
        ).logits[0]
        logs = (logits if len(logits) == len(kept) else logits[kept]).float().log_softmax(1)[which, targets]
        return torch.zeros(len(sequences), device=logs.device).index_add(0, numbers, logs)

    def _agrees(self, found: torch.Tensor, start: Tokens, rest: Tokens) -> bool:
        """With a plain pass, which a model that ignores masks or positions would not."""
        logits = self._model(self._tensor([start + rest])).logits[0, len(start) - 1 : -1]
        plain = logits.float().log_softmax(1)[range(len(rest)), rest].sum()
        return bool(abs(plain - found) <= AGREEMENT.get(self._model.dtype, 0.5))

    def _unfit(self) -> str:
        return (
            f"{type(self._model).__name__} cannot read several prompts under one attention mask. Load it "
            'with attn_implementation="sdpa", or serve it and use chat://.'
        )

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self._model.device)
