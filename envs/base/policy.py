"""Policies: the one seam for opponents, baselines, solved play and a researcher's own model."""

import dataclasses
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError

Observations = NDArray[np.float32]
Masks = NDArray[np.int8]
Probabilities = NDArray[np.floating[Any]]

# Wide enough for float32 arithmetic, which rounds differently from one batch size to another.
TOLERANCE = 1e-4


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


def as_mixture(policy: Policy) -> Mixture:
    return policy if isinstance(policy, Mixture) else Mixture((policy,), (1.0,))


def ask(policy: Policy, observations: Observations, masks: Masks) -> NDArray[np.float64]:
    """The policy's probabilities, checked, and normalised in double precision."""
    answer = policy(observations, masks)
    try:
        given = np.asarray(answer, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise HandzooError(f"The policy must return a numpy array of probabilities: {error}") from None
    if given.shape != masks.shape:
        raise HandzooError(f"The policy returned shape {given.shape}, but must return {masks.shape}.")
    if not np.isfinite(given).all():
        raise HandzooError("The policy returned NaN or an infinite probability.")
    if (given < 0).any():
        raise HandzooError("The policy returned a negative probability. Are these logits?")
    if not masks.all():
        stray = (given > 1e-6) & (masks == 0)
        if stray.any():
            row, action = np.argwhere(stray)[0]
            raise HandzooError(f"The policy put weight {given[row, action]:.3g} on illegal action {action}.")
        given = given * (masks != 0)
    sums = given @ np.ones(given.shape[1])
    wrong = np.abs(sums - 1) > 10 * TOLERANCE
    if wrong.any():
        raise HandzooError(f"The policy's probabilities sum to {sums[wrong][0]:.6g}, not to 1.")
    return given / sums[:, None]


def require_pure(policy: Policy, observations: Observations, masks: Masks) -> None:
    """Refuse a policy that samples inside, or whose rows affect each other: its score would be wrong."""
    # Unlike a reversal, this changes which rows share the batch as well as their order.
    rows = np.random.default_rng(0).integers(len(masks), size=len(masks) // 2 + 1)
    for part in parts_of(policy):
        if isinstance(part, Actor):
            continue
        first = ask(part, observations.copy(), masks.copy())
        if np.abs(ask(part, observations.copy(), masks.copy()) - first).max() > TOLERANCE:
            raise HandzooError(
                "The policy gave two answers for the same observations, so it seems to sample inside. "
                "Return the probabilities themselves, with dropout off, or wrap it with agents.from_actor."
            )
        if np.abs(ask(part, observations[rows], masks[rows]) - first[rows]).max() > TOLERANCE:
            raise HandzooError(
                "The policy's answer for a row depends on the rest of the batch. It must be a pure function "
                "of each row: no sampling inside, and no batch statistics."
            )


@dataclasses.dataclass(frozen=True)
class Greedy:
    """Plays the likeliest action of `policy`, and the lowest on a tie."""

    policy: Policy

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        best = ask(self.policy, observations, action_masks).argmax(axis=1)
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
    cumulative = np.cumsum(probabilities, axis=1, dtype=np.float64)
    return np.asarray((cumulative <= (dice * cumulative[:, -1])[:, None]).sum(axis=1), np.int64)


def sample_actions(probabilities: Probabilities, rng: np.random.Generator) -> NDArray[np.int64]:
    return pick_actions(probabilities, rng.random(len(probabilities)))
