"""An asymmetric actor-critic (Pinto et al., 2018): a second critic sees every seat's observation.

It values the whole history, so its values are free of the noise of hidden cards, and their mean over what a
seat cannot see is still that seat's own value (Baisero and Amato, 2022). It is no part of the stored agent.
"""

import numpy as np
import torch

from handzoo.core.mlp import Floats
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.train.common.networks import ActorCritic
from handzoo.train.settings import MMDSettings


class AsymmetricActorCritic(ActorCritic):
    """Takes every seat's observation end to end. Only `central` reads past the first, the mover's."""

    def __init__(self, game: Game, settings: MMDSettings, rng: np.random.Generator) -> None:
        super().__init__(game, settings, game.num_actions, rng)
        self._own_width = game.observation_size
        central_settings = settings.model_copy(update={"hidden": settings.central_critic})
        self.central = ActorCritic(game, central_settings, game.num_actions, rng, seats=game.players)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs of the mover's own two heads."""
        return super().forward(observations[:, : self._own_width], masks)

    @torch.no_grad()
    def predict(self, observations: Observations, masks: Masks) -> tuple[Floats, Floats]:
        """The mover's own probabilities, and the centralised critic's action values."""
        values = self.central.values(self._on_device(observations))
        probabilities, _ = super().predict(observations[:, : self._own_width], masks)
        return probabilities, values.cpu().numpy().T
