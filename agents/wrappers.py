"""Policies made from other things: several policies, a model, a torch module or a plain function."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.policy import (
    Actor,
    BySeat,
    Masks,
    Mixture,
    Observations,
    Policy,
    Probabilities,
    as_mixture,
    seat_agents,
)


def mixture(policies: Iterable[Policy], weights: Sequence[float] | None = None) -> Policy:
    """Each seat draws one of `policies` for a whole episode. Weights default to equal, and are normalised."""
    parts = list(policies)
    if not parts or not all(map(callable, parts)):
        raise HandzooError("A mixture needs at least one policy, each a callable. agents.load gives one.")
    try:
        shares = np.ones(len(parts)) if weights is None else np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise HandzooError(f"weights must be numbers, not {weights!r}.") from None
    if shares.shape != (len(parts),):
        raise HandzooError(f"weights must be {len(parts)} numbers, one for each policy, not {weights!r}.")
    if not (np.isfinite(shares).all() and (shares >= 0).all() and shares.any()):
        raise HandzooError(f"weights must be finite, not negative and not all zero, not {weights!r}.")
    drawn = [
        (policy, float(share * weight))
        for part, share in zip(map(as_mixture, parts), shares / shares.sum(), strict=True)
        for policy, weight in zip(part.policies, part.weights, strict=True)
        if share > 0
    ]
    if len(drawn) == 1:
        return drawn[0][0]
    return Mixture(tuple(policy for policy, _ in drawn), tuple(weight for _, weight in drawn))


def by_seat(agents: Iterable[Policy]) -> Policy:
    """An agent that plays the first of `agents` in seat 0, the next in seat 1, and so on."""
    parts = tuple(agents)
    if not parts or not all(map(callable, parts)):
        raise HandzooError("by_seat needs an agent for each seat, each a callable. agents.load gives one.")
    return BySeat(tuple(seat_agents(part, len(parts))[seat] for seat, part in enumerate(parts)))


def from_actor(
    act: Callable[[Observations, Masks, Any], Any], initial_state: ArrayLike | None = None
) -> Policy:
    """An agent that samples or remembers. `act(observations, masks, states)` gives `(actions, states)`.

    `states` has a row for each game, which starts every episode as `initial_state`, apart for each seat.
    """
    if not callable(act):
        raise HandzooError(f"from_actor takes a callable, not a {type(act).__name__}.")
    return Actor(act, None if initial_state is None else np.array(initial_state))


def from_function(function: Callable[[NDArray[np.float32], NDArray[np.int8]], ArrayLike]) -> Policy:
    """Wrap `function(observation, action_mask)`, which returns one action or every action's probability."""

    def policy(observations: Observations, action_masks: Masks, /) -> Probabilities:
        probabilities = np.zeros(action_masks.shape)
        actions = action_masks.shape[1]
        for row, observation, mask in zip(probabilities, observations, action_masks, strict=True):
            answer = np.asarray(function(observation, mask))
            if answer.shape == () and answer.dtype.kind in "iub" and 0 <= answer < actions:
                row[int(answer)] = 1
            elif answer.shape == row.shape and answer.dtype.kind in "iubf":
                row[:] = answer
            else:
                raise HandzooError(
                    f"The function must return an action from 0 to {actions - 1}, "
                    f"or {actions} probabilities, not {answer.tolist()!r}."
                )
        return probabilities

    policy.__name__ = getattr(function, "__name__", "function")
    return policy


def from_torch(module: Any) -> Policy:
    """Wrap a torch module from observations to logits. It runs in eval mode, and is left as it was."""
    torch = require("torch", "train")
    if not isinstance(module, torch.nn.Module):
        raise HandzooError(f"from_torch takes a torch.nn.Module, not a {type(module).__name__}.")

    def logits(observations: Observations, action_masks: Masks) -> Any:
        like = next(module.parameters(), torch.zeros(()))
        return module(torch.tensor(observations).to(like))

    return _softmax_policy(module, logits, type(module).__name__)


def from_sb3(model: Any) -> Policy:
    """Wrap a Stable-Baselines3 model: MaskablePPO, PPO or A2C as its probabilities, DQN as its best move."""
    network = getattr(model, "policy", None)
    if not hasattr(network, "obs_to_tensor"):
        raise HandzooError(f"from_sb3 takes a Stable-Baselines3 model, not a {type(model).__name__}.")
    space = model.observation_space

    def logits(observations: Observations, action_masks: Masks) -> Any:
        is_dict = isinstance(space, spaces.Dict)
        expected = (space["observation"] if is_dict else space).shape
        if expected != observations.shape[1:]:
            raise HandzooError(
                f"The model takes observations of shape {expected}, but this game's have "
                f"{observations.shape[1:]}. Was it trained on another game, or other flags?"
            )
        both = {"observation": observations, "action_mask": action_masks}
        inputs, _ = model.policy.obs_to_tensor({key: both[key] for key in space} if is_dict else observations)
        if hasattr(network, "q_net"):
            return model.policy.q_net(inputs)
        return model.policy.get_distribution(inputs).distribution.logits

    return _softmax_policy(network, logits, type(model).__name__, best_only=hasattr(network, "q_net"))


def _softmax_policy(
    module: Any, logits_of: Callable[[Observations, Masks], Any], name: str, best_only: bool = False
) -> Policy:
    torch = require("torch", "train")

    def policy(observations: Observations, action_masks: Masks, /) -> Probabilities:
        modes = [(part, part.training) for part in module.modules()]
        module.eval()
        try:
            with torch.no_grad():
                logits = logits_of(observations, action_masks)
        finally:
            for part, was_training in modes:
                part.training = was_training
        if not torch.is_tensor(logits) or logits.shape != action_masks.shape:
            given = tuple(logits.shape) if torch.is_tensor(logits) else f"a {type(logits).__name__}"
            raise HandzooError(f"The module must return logits of shape {action_masks.shape}, not {given}.")
        masked = logits.cpu().double().masked_fill(torch.tensor(action_masks == 0), -torch.inf)
        if best_only:
            return np.asarray(torch.nn.functional.one_hot(masked.argmax(dim=1), masked.shape[1]).double())
        return np.asarray(masked.softmax(dim=1))

    policy.__name__ = name
    return policy
