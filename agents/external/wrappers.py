"""Agents made from a user's own code: a function, an actor or a torch module."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.agents.external.preprocessing import Preprocessing, Seen, each_array, preprocessing_of, rows_of
from handzoo.agents.external.wrapped import Wrapped, WrappedActor
from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.agent import Agent, name_of
from handzoo.envs.base.policy import Masks, Observations, Probabilities, ask, sample_actions

Memory = NDArray[np.float32]  # (n, size), and zeros at the start of an episode.
Answer = Callable[[Seen, Masks, Memory], tuple[Probabilities, Memory]]

UNWRAPPED = "No env was given, so the model is taken to see observations as handzoo's envs give them."


def from_actor(
    act: Callable[[Observations, Masks, Any], Any], initial_state: ArrayLike | None = None
) -> Agent:
    """An agent that samples or remembers. `act(observations, masks, states)` gives `(actions, states)`.

    `states` has a row for each game, which starts every episode as `initial_state`, apart for each seat.
    """
    if not callable(act):
        raise HandzooError(f"from_actor takes a callable, not a {type(act).__name__}.")
    return WrappedActor(act, None if initial_state is None else np.array(initial_state), name_of(act))


def from_function(function: Callable[[Any, NDArray[np.int8]], ArrayLike], *, env: Any = None) -> Agent:
    """Wrap `function(observation, action_mask)`, which returns one action or every action's probability.

    With `env`, the observation is the one that this env, with its wrappers, would give.
    """
    if not callable(function):
        raise HandzooError(f"from_function takes a callable, not a {type(function).__name__}.")

    def answer(seen: Seen, masks: Masks, memory: Memory) -> tuple[Probabilities, Memory]:
        probabilities, actions = np.zeros(masks.shape), masks.shape[1]
        for row, observation, mask in zip(probabilities, rows_of(seen), masks.copy(), strict=True):
            given = np.asarray(function(observation, mask))
            if given.shape == () and given.dtype.kind in "iub" and 0 <= given < actions:
                row[int(given)] = 1
            elif given.shape == row.shape and given.dtype.kind in "iubf":
                row[:] = given
            else:
                raise HandzooError(
                    f"The function must return an action from 0 to {actions - 1}, "
                    f"or {actions} probabilities, not {given.tolist()!r}."
                )
        return probabilities, memory

    return agent_of(answer, Preprocessing() if env is None else preprocessing_of(env), name_of(function))


def from_torch(module: Any, *, env: Any = None) -> Agent:
    """Wrap a torch module from observations to logits. It runs in eval mode, and is left as it was.

    With `env`, the observations are those that this env, with its wrappers, would give.
    """
    if not isinstance(module, require("torch", "train").nn.Module):
        raise HandzooError(f"from_torch takes a torch.nn.Module, not a {type(module).__name__}.")

    def answer(seen: Seen, masks: Masks, memory: Memory) -> tuple[Probabilities, Memory]:
        torch = require("torch", "train")
        like = next(module.parameters(), torch.zeros(()))
        with evaluating(module):
            logits = module(each_array(lambda array: torch.tensor(array).to(like), seen))
        if not torch.is_tensor(logits):
            raise HandzooError(
                f"The module must return logits of shape {masks.shape}, not a {type(logits).__name__}. "
                "If it has a memory, use agents.from_actor."
            )
        return softmax_of(logits.cpu().double().numpy(), masks), memory

    steps = Preprocessing(assumptions=[UNWRAPPED]) if env is None else preprocessing_of(env)
    return agent_of(answer, steps, type(module).__name__)


def softmax_of(logits: NDArray[Any], masks: Masks) -> Probabilities:
    """The softmax over the legal moves of someone's network, whose outputs may not be logits at all."""
    if logits.shape != masks.shape:
        raise HandzooError(f"The network must return logits of shape {masks.shape}, not {logits.shape}.")
    logits = logits.astype(np.float64)
    # The tolerance is for half precision. Constant or one-hot rows may well be meant as logits.
    if (logits >= 0).all() and (abs(logits.sum(axis=1) - 1) < 0.01).all() and len(np.unique(logits)) > 16:
        raise HandzooError(
            "The network's outputs sum to 1, so they seem to be probabilities, and a second softmax would "
            "describe another agent. Leave out its last softmax, or take the logarithm."
        )
    masked = np.where(masks != 0, logits, -np.inf)
    with np.errstate(invalid="ignore"):  # Whoever asks a policy names a NaN.
        weights = np.exp(masked - masked.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@contextlib.contextmanager
def evaluating(module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with require("torch", "train").no_grad():
            yield
    finally:
        for part, was_training in modes:
            part.training = was_training


def agent_of(answer: Answer, steps: Preprocessing, name: str, memory_size: int = 0, **about: Any) -> Agent:
    """A policy, or an actor if the model has a memory or sees a stack of frames."""

    def policy(observations: Observations, masks: Masks, /) -> Probabilities:
        return answer(steps(observations, masks), masks, np.zeros((len(masks), 0), np.float32))[0]

    wrapped = Wrapped(policy, name, tuple(dict.fromkeys(steps.assumptions)), **about)
    if not (memory_size or steps.stack):
        return wrapped
    size = memory_size
    if steps.stack:
        if steps.game is None:
            raise HandzooError("A stack of frames can be replayed only over one of handzoo's own envs.")
        size += steps.stack.size * (steps.game.observation_size + steps.game.num_actions)
    act = _Remembering(answer, steps, memory_size, np.random.default_rng(0))
    return WrappedActor(act, np.zeros(size, np.float32), name, wrapped.assumptions, **about)


@dataclasses.dataclass(frozen=True)
class _Remembering:
    """A state is the model's memory, and then any frames, each an observation and its mask."""

    answer: Answer
    steps: Preprocessing
    memory_size: int
    rng: np.random.Generator

    def __call__(self, observations: Observations, masks: Masks, states: Memory) -> tuple[Any, Memory]:
        memory, frames = np.hsplit(states, [self.memory_size])
        seen = self.steps(observations, masks)
        if self.steps.stack:
            latest = np.hstack([observations, masks], dtype=np.float32)
            frames = np.hstack([frames[:, latest.shape[1] :], latest])
            shown, legal = np.dsplit(frames.reshape(len(masks), -1, latest.shape[1]), [-masks.shape[1]])
            seen = self.steps.stacked(shown, legal.astype(np.int8))
        probabilities, memory = self.answer(seen, masks, memory)
        checked = ask(lambda *_: probabilities, observations, masks)
        return sample_actions(checked, self.rng), np.hstack([memory, frames])
