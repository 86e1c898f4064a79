"""Magnetic mirror descent (Sokota et al., 2023) with a network, on the batched env.

Each update raises the policy's expected action value, less `temperature` times its divergence from the
magnet, which is uniform play, and less `proximity` times its divergence from the policy that just played.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from handzoo.agents.trained import NetworkPolicy, Storable
from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations
from handzoo.train.common import neural
from handzoo.train.common.experience import Decisions, Experience
from handzoo.train.common.loop import Learner, Schedule, drive, generator
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import MMDSettings

__all__ = ["learn"]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Storable:
    checked = MMDSettings.for_game(game, settings)
    opponents = Opponents(game, checked)
    with neural.torch_threads(checked.threads):
        return drive(MirrorDescent(game, checked, opponents, generator(seed)), opponents, checked, seed, run)


class MirrorDescent(Learner):
    def __init__(
        self, game: Game, settings: MMDSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        self._settings = settings
        # Then the step leads to a softmax of the critic's values, which the actor need not slowly fit.
        self._has_closed_form = settings.proximity == settings.sampled_share == 0
        self._experience = Experience(game, settings, opponents, rng)
        model = neural.ActorCritic(game, settings.hidden, game.num_actions, rng).to(settings.device)
        optimizer = neural.OPTIMIZERS[settings.optimizer](model.parameters(), lr=settings.learning_rate)
        self._weights = neural.Weights(model, optimizer, settings.averaging)

    @property
    def decisions(self) -> int:
        return self._experience.decisions

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        self._played = self._experience.play(self._critic, rng)

    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        optimizer, count = self._weights.optimizer, len(self._played.actions)
        optimizer.param_groups[0]["lr"] = neural.learning_rate(self._settings, schedule)
        batches = max(1, round(count / self._settings.batch_size))
        for epoch in range(self._settings.epochs if count else 0):
            played = self._played.take(rng.permutation(count)) if epoch else self._played
            for columns in zip(*(np.array_split(column, batches) for column in played), strict=True):
                optimizer.zero_grad()
                torch.autograd.backward(self._loss(Decisions(*columns), schedule.temperature))
                optimizer.step()
        if self._has_closed_form:
            self._weights.model.follow_critic(schedule.temperature)
        self._weights.update_average()

    def latest(self) -> NetworkPolicy:
        return self._weights.model.policy()

    def result(self) -> NetworkPolicy:
        return self._weights.average.policy()

    def snapshot(self) -> Tensors:
        return joined(weights=self._weights.snapshot(), experience=self._experience.snapshot())

    def restore(self, tensors: Tensors) -> None:
        self._weights.restore(section(tensors, "weights"))
        self._experience.restore(section(tensors, "experience"))

    def _critic(self, observations: Observations, masks: Masks) -> tuple[Floats, Floats]:
        with torch.no_grad():
            logs, values = self._weights.model(self._tensor(observations), self._tensor(masks))
        return logs.exp().cpu().numpy().T, values.cpu().numpy().T

    def _loss(self, batch: Decisions, temperature: float) -> torch.Tensor:
        settings, actions = self._settings, self._tensor(batch.actions)[None]
        masks = self._tensor(batch.masks)
        logs, values = self._weights.model(self._tensor(batch.observations), masks)
        td_error = self._tensor(batch.returns) - values.gather(0, actions)
        value_loss: torch.Tensor = settings.value_weight * td_error.square().mean()
        if self._has_closed_form:
            return value_loss
        stiffness = temperature + settings.proximity
        with torch.no_grad():
            played = self._tensor(batch.probabilities.T).contiguous().clamp(min=1e-30)
            aims = (values + settings.proximity * played.log()) / stiffness
            target = aims.masked_fill(masks.T == 0, neural.ILLEGAL_LOGIT).softmax(0)
            # What the critic did not foresee, as a policy gradient: noisy, but it removes the critic's bias.
            pulls = (stiffness * target).scatter_add(0, actions, settings.sampled_share * td_error)
        return torch.sub(value_loss, (pulls * logs).sum(0).mean())

    def _tensor(self, array: np.ndarray[Any, Any]) -> torch.Tensor:
        return torch.as_tensor(array, device=self._settings.device)
