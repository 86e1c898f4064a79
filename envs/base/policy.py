"""Policies as plain callables: asking one, checking its answer, and sampling from that."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import kernel

Observations = NDArray[np.float32]
Masks = NDArray[np.int8]
Probabilities = NDArray[np.floating[Any]]

# Wide enough for float32 arithmetic, which rounds differently from one batch size to another.
TOLERANCE = 1e-4
BFLOAT16_ERROR = 2**-7  # For a row whose every number fits that type.
STRAY = 1e-6  # On an illegal action, this much is taken for none.


class Policy(Protocol):
    """Any callable from (n, width) observations and (n, actions) masks to (n, actions) probabilities.

    Each row of the result must depend on that row of the input alone.

    Example:
        >>> def first_legal_move(observations, action_masks):
        ...     return np.eye(action_masks.shape[1])[action_masks.argmax(axis=1)]
        >>> card = handzoo.evaluate(first_legal_move, "chopsticks", baselines=False)
    """

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities: ...


def ask(policy: Policy, observations: Observations, masks: Masks) -> NDArray[np.float64]:
    """The policy's probabilities, checked, and normalised in double precision. It may write to its input."""
    masks = np.ascontiguousarray(masks, np.int8)
    answer: Any = policy(observations, masks.copy())
    try:
        if hasattr(answer, "double"):  # A torch tensor. Numpy has no bfloat16, so torch must widen it.
            answer = answer.double().numpy()
        given = np.array(answer, np.float64, order="C")
    except (TypeError, ValueError, RuntimeError) as error:
        raise HandzooError(f"The policy must return a numpy array of probabilities: {error}") from None
    if given.shape != masks.shape:
        raise HandzooError(f"The policy returned shape {given.shape}, but must return {masks.shape}.")
    if (row := _normalise(given, masks)) >= 0:
        raise HandzooError(_complaint(given[row], masks[row]))
    return given


@kernel
def _normalise(given: NDArray[np.float64], masks: Masks) -> int:
    """Returns -1, or the first row that is no distribution over its legal actions."""
    for row in range(len(given)):
        total = 0.0
        is_sound = True
        fits_bfloat16 = True
        for action in range(given.shape[1]):
            chance = given[row, action]
            is_sound &= (chance >= 0) & ((masks[row, action] != 0) | (chance <= STRAY))
            fits_bfloat16 &= np.float32(chance).view(np.uint32) & 0xFFFF == 0
            total += chance * (masks[row, action] != 0)
        tolerance = BFLOAT16_ERROR if fits_bfloat16 else 10 * TOLERANCE
        if not (is_sound and abs(total - 1) <= tolerance):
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


def pick_actions(probabilities: Probabilities, uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
    """One action for each row, by inverse transform sampling, and never one with probability 0.

    `uniforms` holds a random number from 0 to 1 for each row.
    """
    actions = np.empty(len(uniforms), np.int64)
    _pick(np.ascontiguousarray(probabilities, np.float64), np.ascontiguousarray(uniforms), actions)
    return actions


@kernel
def _pick(
    probabilities: NDArray[np.float64], uniforms: NDArray[np.float64], actions: NDArray[np.int64]
) -> None:
    for row in range(len(uniforms)):
        total = 0.0
        for action in range(probabilities.shape[1]):
            total += probabilities[row, action]
        actions[row] = 0
        cumulative = 0.0
        for action in range(probabilities.shape[1]):
            cumulative += probabilities[row, action]
            actions[row] += cumulative <= uniforms[row] * total


def sample_actions(probabilities: Probabilities, rng: np.random.Generator) -> NDArray[np.int64]:
    """One action for each row, drawn with `rng`."""
    return pick_actions(probabilities, rng.random(len(probabilities)))
