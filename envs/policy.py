"""Policies: the one seam for opponents, baselines, solved play and a researcher's own model."""

import dataclasses
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.envs.errors import HandzooError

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
    for part in as_mixture(policy).policies:
        first = ask(part, observations.copy(), masks.copy())
        if np.abs(ask(part, observations.copy(), masks.copy()) - first).max() > TOLERANCE:
            raise HandzooError(
                "The policy gave two answers for the same observations, so it seems to sample inside. "
                "Return the probabilities themselves, with dropout off."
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
    if isinstance(policy, Mixture):
        return Mixture(tuple(map(make_greedy, policy.policies)), policy.weights)
    return policy if isinstance(policy, Greedy) else Greedy(policy)


def sample_actions(probabilities: Probabilities, rng: np.random.Generator) -> NDArray[np.int64]:
    """One action for each row, and never one with probability 0."""
    cumulative = np.cumsum(probabilities, axis=1, dtype=np.float64)
    draws = rng.random(len(cumulative)) * cumulative[:, -1]
    return np.asarray((cumulative <= draws[:, None]).sum(axis=1), np.int64)


class Actor:
    """Plays a policy in a batch of games, keeping a mixture's draw for each seat until its game ends."""

    def __init__(self, policy: Policy, num_envs: int, players: int, rng: np.random.Generator) -> None:
        self._mixture, self._rng = as_mixture(policy), rng
        self._drawn = np.zeros((num_envs, players), np.int64)
        self.begin(np.arange(num_envs))

    @property
    def drawn(self) -> NDArray[np.int64]:
        """Which of the mixture's policies plays each seat of each game."""
        return self._drawn

    @drawn.setter
    def drawn(self, drawn: NDArray[np.int64]) -> None:
        if drawn.shape != self._drawn.shape or not np.isin(drawn, range(len(self._mixture.policies))).all():
            raise HandzooError("These draws were made from another mixture, or for other games.")
        self._drawn[:] = drawn

    def begin(self, games: NDArray[np.intp]) -> None:
        """Start new episodes in the games with these indices."""
        if len(self._mixture.policies) > 1:
            shape = (len(games), self._drawn.shape[1])
            self._drawn[games] = self._rng.choice(len(self._mixture.policies), shape, p=self._mixture.weights)

    def act(
        self, observations: Observations, masks: Masks, games: ArrayLike, seats: ArrayLike
    ) -> NDArray[np.int64]:
        """Actions for these rows, which belong to `seats` of the games with the indices `games`."""
        if len(self._mixture.policies) == 1 and len(masks):
            return sample_actions(ask(self._mixture.policies[0], observations, masks), self._rng)
        drawn = self._drawn[np.asarray(games), np.asarray(seats)]
        actions = np.zeros(len(masks), np.int64)
        for index, policy in enumerate(self._mixture.policies):
            rows = np.flatnonzero(drawn == index)
            if len(rows):
                actions[rows] = sample_actions(ask(policy, observations[rows], masks[rows]), self._rng)
        return actions
