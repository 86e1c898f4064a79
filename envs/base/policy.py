"""Policies: the one seam for opponents, baselines, solved play and a researcher's own model."""

import contextlib
import dataclasses
import operator
import weakref
from collections.abc import Callable, MutableMapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import kernel

Observations = NDArray[np.float32]
Masks = NDArray[np.int8]
Probabilities = NDArray[np.floating[Any]]

# Wide enough for float32 arithmetic, which rounds differently from one batch size to another.
TOLERANCE = 1e-4
BFLOAT16_ERROR = 2**-7  # For a row whose every number fits that type.
STRAY = 1e-6  # On an illegal action, this much is taken for none.
BATCH_SIZES = (32, 512, 4096)

_traced: MutableMapping[int, Any] = weakref.WeakValueDictionary()  # Policies that return JAX arrays, by id.


class Policy(Protocol):
    """Any callable from (n, width) observations and (n, actions) masks to (n, actions) probabilities.

    Each row of the result must depend on that row of the input alone.
    """

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities: ...


@dataclasses.dataclass(frozen=True)
class Mixture:
    """Each seat draws one of `policies` for a whole episode. The `weights` are positive and sum to 1."""

    policies: tuple[Policy, ...]
    weights: tuple[float, ...]

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        raise HandzooError(
            "A mixture draws one policy for each episode, so it has no probabilities for a lone observation. "
            "Give it to evaluate(), or use it as an opponent."
        )


@dataclasses.dataclass(frozen=True)
class BySeat:
    """A policy, an actor or a mixture of them for each seat."""

    agents: tuple[Policy, ...]

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        raise HandzooError(
            "A by-seat agent has no probabilities for a lone observation, which does not say whose it is. "
            "Ask one of its agents, give it to evaluate(), or use it as an opponent."
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Actor:
    """An agent that samples or remembers: `act(observations, masks, states)` gives `(actions, states)`."""

    act: Callable[[Observations, Masks, Any], tuple[ArrayLike, Any]]
    initial_state: NDArray[Any] | None = None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        raise HandzooError("An actor gives only actions, and this needs the probabilities of a policy.")


def seat_agents(agent: Policy, players: int) -> tuple[Policy, ...]:
    """What plays each seat: a policy, an actor or a mixture."""
    if not isinstance(agent, BySeat):
        return (agent,) * players
    if len(agent.agents) != players:
        raise HandzooError(
            f"The table has {players} seats, so it needs {players} agents, not {len(agent.agents)}."
        )
    return agent.agents


def parts_of(agent: Policy) -> list[Policy]:
    """The distinct policies and actors within an agent."""
    seats = agent.agents if isinstance(agent, BySeat) else (agent,)
    return list({id(part): part for seat in seats for part in as_mixture(seat).policies}.values())


def has_actor(agent: Policy) -> bool:
    return any(isinstance(part, Actor) for part in parts_of(agent))


def may_write(policy: Policy) -> bool:
    """Whether it might write to its input. Only our own classes say that they do not."""
    if isinstance(policy, Greedy):
        return may_write(policy.policy)
    return not vars(type(policy)).get("only_reads", False)


def as_mixture(policy: Policy) -> Mixture:
    return policy if isinstance(policy, Mixture) else Mixture((policy,), (1.0,))


def ask(policy: Policy, observations: Observations, masks: Masks) -> NDArray[np.float64]:
    """The policy's probabilities, checked, and normalised in double precision. It may write to its input."""
    masks = np.ascontiguousarray(masks, np.int8)
    answer: Any = (_in_fixed_batches if _traced.get(id(policy)) is policy else operator.call)(
        policy, observations, masks.copy()
    )
    if type(answer).__module__.startswith("jax"):
        with contextlib.suppress(TypeError):
            _traced[id(policy)] = policy
    try:
        # Numpy has no bfloat16, so torch must widen it.
        given = np.array(
            answer.double().numpy() if hasattr(answer, "double") else answer, np.float64, order="C"
        )
    except (TypeError, ValueError, RuntimeError) as error:
        raise HandzooError(f"The policy must return a numpy array of probabilities: {error}") from None
    if given.shape != masks.shape:
        raise HandzooError(f"The policy returned shape {given.shape}, but must return {masks.shape}.")
    if (row := _normalise(given, masks)) >= 0:
        raise HandzooError(_complaint(given[row], masks[row]))
    return given


def _in_fixed_batches(policy: Policy, observations: Observations, masks: Masks) -> Any:
    """JAX compiles anew for each shape, so rows are padded to one of a few."""
    size, answers = next((size for size in BATCH_SIZES if size >= len(masks)), BATCH_SIZES[-1]), []
    for start in range(0, len(masks), size):
        rows = np.arange(start, start + size).clip(max=len(masks) - 1)
        answers.append(np.asarray(policy(observations[rows], masks[rows])))
    return np.concatenate(answers)[: len(masks)] if answers else np.zeros(masks.shape)


@kernel
def _normalise(given: NDArray[np.float64], masks: Masks) -> int:
    """Returns -1, or the first row that is no distribution over its legal actions."""
    for row in range(len(given)):
        total, is_sound, is_coarse = 0.0, True, True
        for action in range(given.shape[1]):
            chance = given[row, action]
            is_sound &= (chance >= 0) & ((masks[row, action] != 0) | (chance <= STRAY))
            is_coarse &= np.float32(chance).view(np.uint32) & 0xFFFF == 0
            total += chance * (masks[row, action] != 0)
        if not (is_sound and abs(total - 1) <= (BFLOAT16_ERROR if is_coarse else 10 * TOLERANCE)):
            return row
        for action in range(given.shape[1]):
            given[row, action] = given[row, action] / total if masks[row, action] else 0.0
    return -1


def _complaint(given: NDArray[np.float64], mask: Masks) -> str:
    if not np.isfinite(given).all():
        return "The policy returned NaN or an infinite probability."
    if (given < 0).any():
        return "The policy returned a negative probability. Are these logits?"
    if (stray := given * (mask == 0)).max() > STRAY:
        return f"The policy put weight {stray.max():.3g} on illegal action {stray.argmax()}."
    return f"The policy's probabilities sum to {given.sum():.6g}, not to 1."


@dataclasses.dataclass(frozen=True)
class Greedy:
    """Plays the likeliest action of `policy`, and the lowest on a tie."""

    policy: Policy

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        # A masked softmax can go wrong only by NaN, so a stored run plays without any compiled code.
        answer = (
            self.policy(observations, action_masks) if getattr(self.policy, "is_softmax", False) else None
        )
        if answer is None or np.isnan(answer).any():
            answer = ask(self.policy, observations, action_masks)
        best = answer.argmax(axis=1)
        return np.asarray(np.eye(action_masks.shape[1], dtype=np.float32).take(best, axis=0))


def make_greedy(policy: Policy) -> Policy:
    if isinstance(policy, Actor):
        raise HandzooError("An actor has no probabilities, so it cannot be made greedy.")
    if isinstance(policy, BySeat):
        return BySeat(tuple(map(make_greedy, policy.agents)))
    if isinstance(policy, Mixture):
        return Mixture(tuple(map(make_greedy, policy.policies)), policy.weights)
    return policy if isinstance(policy, Greedy) else Greedy(policy)


def pick_actions(probabilities: Probabilities, dice: NDArray[np.float64]) -> NDArray[np.int64]:
    """One action for each row, by inverse transform sampling, and never one with probability 0."""
    actions = np.empty(len(dice), np.int64)
    _pick(np.ascontiguousarray(probabilities, np.float64), np.ascontiguousarray(dice), actions)
    return actions


@kernel
def _pick(probabilities: NDArray[np.float64], dice: NDArray[np.float64], actions: NDArray[np.int64]) -> None:
    for row in range(len(dice)):
        total = cumulative = 0.0
        for action in range(probabilities.shape[1]):
            total += probabilities[row, action]
        actions[row] = 0
        for action in range(probabilities.shape[1]):
            cumulative += probabilities[row, action]
            actions[row] += cumulative <= dice[row] * total


def sample_actions(probabilities: Probabilities, rng: np.random.Generator) -> NDArray[np.int64]:
    return pick_actions(probabilities, rng.random(len(probabilities)))
