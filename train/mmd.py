"""Magnetic mirror descent (Sokota et al., 2023) with a network, on the batched env.

Each update raises the policy's expected action value, less `temperature` times its divergence from the
magnet, which is uniform play, and less `proximity` times its divergence from the policy that just played.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Policy
from handzoo.train.common import neural
from handzoo.train.common.experience import Decisions, Experience
from handzoo.train.common.loop import Schedule
from handzoo.train.common.on_policy import OnPolicyLearner
from handzoo.train.common.opponents import Opponents
from handzoo.train.runs.run import Run
from handzoo.train.settings import MMDSettings

__all__ = ["learn"]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Policy:
    return neural.train(MirrorDescent, game, MMDSettings.for_game(game, settings), seed, run)


class MirrorDescent(OnPolicyLearner[MMDSettings]):
    def __init__(
        self, game: Game, settings: MMDSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        super().__init__(
            game, settings, Experience(game, settings, opponents, rng, **settings.off_policy), rng
        )
        # Then the step leads to a softmax of the critic's values, which the actor need not slowly fit.
        self._has_closed_form = settings.proximity == settings.sampled_share == 0

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        self.played = self.experience.play(self.weights.model.judge, rng)

    def fit(self, schedule: Schedule, rng: np.random.Generator) -> None:
        super().fit(schedule, rng)
        if self._has_closed_form:
            self.weights.model.follow_critic(schedule.temperature(self.settings))

    def loss(self, batch: Decisions, schedule: Schedule) -> torch.Tensor:
        settings, actions = self.settings, self.tensor(batch.actions)[None]
        masks = self.tensor(batch.masks)
        logs, values = self.weights.model(self.tensor(batch.observations), masks)
        td_error = self.tensor(batch.returns) - values.gather(0, actions)
        value_loss: torch.Tensor = settings.value_weight * td_error.square().mean()
        if self._has_closed_form:
            return value_loss
        stiffness = schedule.temperature(settings) + settings.proximity
        with torch.no_grad():
            played = self.tensor(batch.probabilities.T).contiguous().clamp(min=1e-30)
            aims = (values + settings.proximity * played.log()) / stiffness
            target = aims.masked_fill(masks.T == 0, neural.ILLEGAL_LOGIT).softmax(0)
            # What the critic did not foresee, as a policy gradient: noisy, but it removes the critic's bias.
            pulls = (stiffness * target).scatter_add(0, actions, settings.sampled_share * td_error)
        return torch.sub(value_loss, (pulls * logs).sum(0).mean())
