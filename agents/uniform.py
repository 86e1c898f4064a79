"""The `random` agent, for any game."""

from handzoo.envs.base.policy import Masks, Observations, Probabilities


def uniform(observations: Observations, action_masks: Masks, /) -> Probabilities:
    """Every legal action alike. A row with none gets zeros."""
    legal = action_masks != 0
    probabilities: Probabilities = legal / legal.sum(axis=1, keepdims=True).clip(min=1)
    return probabilities
