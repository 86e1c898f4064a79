"""The `random` agent, for any game."""

from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, Probabilities


class Uniform(PolicyAgent):
    """Every legal action alike. A row with none gets zeros."""

    is_trusted = True
    catalog_name = "random"

    def __init__(self, game: Game | None = None) -> None:
        self.game = game

    @property
    def name(self) -> str:
        return "uniform"

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        legal = action_masks != 0
        probabilities: Probabilities = legal / legal.sum(axis=1, keepdims=True).clip(min=1)
        return probabilities


uniform = Uniform()
