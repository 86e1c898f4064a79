"""Magnetic mirror descent (Sokota et al., 2023) with a network, on the batched env.

Each update raises the policy's expected action value, less `temperature` times its divergence from the
magnet, which is uniform play, and less `proximity` times its divergence from the policy that just played.

Departures: the policy is fitted to the step's closed form, from a critic's action values; and with
`central_critic` that critic learns from a second one, which sees every seat's observation.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.train.common import neural
from handzoo.train.common.central_critic import AsymmetricActorCritic
from handzoo.train.common.experience import Decisions, Experience
from handzoo.train.common.loop import Schedule
from handzoo.train.common.on_policy import OnPolicyLearner
from handzoo.train.common.opponents import Opponents
from handzoo.train.runs.run import Run
from handzoo.train.settings import MMDSettings

__all__ = ["learn"]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Agent:
    return neural.train(MirrorDescent, game, MMDSettings.for_game(game, settings), seed, run)


class MirrorDescent(OnPolicyLearner[MMDSettings]):
    def __init__(
        self, game: Game, settings: MMDSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        is_central = bool(settings.central_critic)
        experience = Experience(game, settings, opponents, rng, is_central=is_central, **settings.off_policy)
        super().__init__(game, settings, experience, rng)
        # Then the step leads to a softmax of the critic's values, which the actor need not slowly fit.
        self._has_closed_form = settings.proximity == settings.sampled_share == 0

    def network(self, game: Game, rng: np.random.Generator) -> neural.ActorCritic:
        if self.settings.central_critic:
            return AsymmetricActorCritic(game, self.settings, rng)
        return super().network(game, rng)

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        self.played = self.experience.play(self.weights.model.judge, rng)

    def fit(self, schedule: Schedule, rng: np.random.Generator) -> None:
        super().fit(schedule, rng)
        if self._has_closed_form:
            self.weights.model.follow_critic(schedule.temperature(self.settings))

    def loss(self, batch: Decisions, schedule: Schedule) -> torch.Tensor:
        settings, model, actions = self.settings, self.weights.model, self.tensor(batch.actions)[None]
        observations, masks = self.tensor(batch.observations), self.tensor(batch.masks)
        logs, values = model(observations, masks)
        central = model.central.values(observations) if isinstance(model, AsymmetricActorCritic) else values
        td_error = self.tensor(batch.returns) - central.gather(0, actions)
        errors = td_error.square().mean()
        if settings.central_critic:
            hindsight = (central.detach() - values) * masks.T  # What hidden cards add to each move's value.
            errors = errors + hindsight.square().sum(0).mean()
        value_loss: torch.Tensor = settings.value_weight * errors
        if self._has_closed_form:
            return value_loss
        stiffness = schedule.temperature(settings) + settings.proximity
        with torch.no_grad():
            played = self.tensor(batch.probabilities.T).contiguous().clamp(min=1e-30)
            aims = (values + settings.proximity * played.log()) / stiffness
            target = aims.masked_fill(masks.T == 0, neural.ILLEGAL_LOGIT).softmax(0)
            pulls = stiffness * target
            # What the critic did not foresee, as policy gradients: noisy, but they remove the critic's bias.
            if settings.central_critic:
                pulls += played * (hindsight - (played * hindsight).sum(0))
            pulls = pulls.scatter_add(0, actions, settings.sampled_share * td_error)
        return torch.sub(value_loss, (pulls * logs).sum(0).mean())
