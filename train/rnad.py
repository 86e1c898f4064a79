"""Regularised Nash dynamics (Perolat et al., 2022, arXiv 2206.15378).

A mover pays the other seats `temperature`, the paper's η, times its divergence from a regularisation policy.
Neural replicator dynamics (NeuRD; Hennes et al., 2020) find that game's fixed point, which then becomes the
regularisation policy, phased in over half an iteration.

Departures: play is on-policy, so V-trace reduces to a λ-return; the critic values each action, bootstraps
from itself, and is the baseline of the sampled values; the target network is the running average of the
weights; three or more seats share a penalty equally; and there is no final thresholding of the policy.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.train.common import neural
from handzoo.train.common.experience import Decisions, Experience
from handzoo.train.common.loop import Schedule
from handzoo.train.common.on_policy import OnPolicyLearner
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import RNaDSettings

__all__ = ["learn"]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Agent:
    return neural.train(NashDynamics, game, RNaDSettings.for_game(game, settings), seed, run)


class NashDynamics(OnPolicyLearner[RNaDSettings]):
    def __init__(
        self, game: Game, settings: RNaDSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        super().__init__(game, settings, Experience(game, settings, opponents, rng), rng)
        self._anchor, self._last_anchor = (copy.deepcopy(self.weights.model) for _ in range(2))
        self._iteration = 0

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        if (iteration := int(schedule.progress * self.settings.iterations)) > self._iteration:
            self._anchor, self._last_anchor = copy.deepcopy(self.weights.average), self._anchor
            self._iteration = iteration

        def penalty(observations: Observations, masks: Masks, probabilities: Floats) -> Floats:
            chances = self.tensor(probabilities.T)
            anchor = self.anchor_logs(self.tensor(observations), self.tensor(masks), schedule)
            divergence = (torch.xlogy(chances, chances) - chances * anchor).sum(0)
            return neural.to_array(schedule.temperature(self.settings) * divergence)

        self.played = self.experience.play(self.weights.model.judge, rng, penalty)

    def loss(self, batch: Decisions, schedule: Schedule) -> torch.Tensor:
        settings, actions = self.settings, self.tensor(batch.actions)[None]
        observations, masks = self.tensor(batch.observations), self.tensor(batch.masks)
        logs, values = self.weights.model(observations, masks)
        td_error = self.tensor(batch.returns) - values.gather(0, actions)
        with torch.no_grad():
            played = self.tensor(batch.probabilities.T).gather(0, actions)
            sampled = values.scatter_add(0, actions, settings.sampled_share * td_error / played)
            log_ratios = logs - self.anchor_logs(observations, masks, schedule)
            regularised = sampled - schedule.temperature(settings) * log_ratios * masks.T
        value_loss: torch.Tensor = settings.value_weight * td_error.square().mean()
        return value_loss + neurd_loss(logs, regularised, masks.T, settings.logit_limit, settings.clip)

    @torch.no_grad()
    def anchor_logs(
        self, observations: torch.Tensor, masks: torch.Tensor, schedule: Schedule
    ) -> torch.Tensor:
        """The regularisation policy's log probabilities, on their way from the last one's."""
        share = 2 * (schedule.progress * self.settings.iterations - self._iteration)
        logs: torch.Tensor = self._anchor(observations, masks)[0]
        return logs if share >= 1 else torch.lerp(self._last_anchor(observations, masks)[0], logs, share)

    def snapshot(self) -> Tensors:
        anchors = joined(anchor=self._anchor.snapshot(), last_anchor=self._last_anchor.snapshot())
        return super().snapshot() | anchors | {"iteration": np.array(self._iteration)}

    def restore(self, tensors: Tensors) -> None:
        super().restore(tensors)
        self._anchor.restore(section(tensors, "anchor"))
        self._last_anchor.restore(section(tensors, "last_anchor"))
        self._iteration = int(tensors["iteration"])


def neurd_loss(
    logs: torch.Tensor, values: torch.Tensor, masks: torch.Tensor, limit: float, clip: float
) -> torch.Tensor:
    """Pushes each logit by its advantage, unless that takes it farther than `limit` from the legal mean.

    Unlike a policy gradient, the push is not scaled by the action's probability. All are (actions, n).
    """
    legal = logs * masks
    logits = legal - masks * legal.sum(0) / masks.sum(0)
    with torch.no_grad():
        advantages = (values - (logs.exp() * values).sum(0)).clamp(-clip, clip)
        forces = advantages * (logits * advantages.sign() < limit)
    return -(logits * forces).sum(0).mean()
