"""Parts for sb3-contrib's MaskablePPO that leave out its work on each single game."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Observations
from handzoo.envs.engine.games import Indices
from handzoo.envs.sb3 import OneSeatVecEnv
from handzoo.train.common.networks import ActorCritic
from handzoo.train.settings import PPOSettings


class QuietPPO(MaskablePPO):
    """MaskablePPO without episode statistics."""

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Any = None) -> None:
        """Nobody reads them, and they cost a Python loop over every game."""


class SharedTrunkPolicy(MaskableActorCriticPolicy):
    """An `ActorCritic` in place of the stock policy's two networks and its slow distribution objects."""

    def __init__(self, *args: Any, network: ActorCritic, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.network = network
        self.optimizer = self.optimizer_class(network.parameters(), lr=0.0)  # type: ignore[call-arg]

    def _build(self, lr_schedule: Any) -> None:
        """The network comes ready made."""

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Sampled actions, the values, and the actions' log probabilities."""
        masks = torch.as_tensor(action_masks, device=obs.device).view(len(obs), -1)
        log_probs, values = self.network(obs, masks)
        cumulative = log_probs.exp().cumsum(0)
        actions = (cumulative <= torch.rand_like(values) * cumulative[-1]).sum(0)
        return actions, values.T, log_probs.gather(0, actions[None])[0]

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The values, the log probabilities of these actions, and the entropies."""
        log_probs, values = self.network(obs, action_masks)
        chosen = log_probs.gather(0, actions[None])[0]
        entropy = -(log_probs.exp() * log_probs).sum(0)
        return values.T, chosen, entropy

    def predict_values(self, obs: Any) -> torch.Tensor:
        """The values alone."""
        all_legal = obs.new_ones(1, 1)
        values: torch.Tensor = self.network(obs, all_legal)[1]
        return values.T


class LeanBuffer(MaskableRolloutBuffer):
    """A rollout buffer without two copies of every observation."""

    @staticmethod
    def swap_and_flatten(arr: NDArray[Any]) -> NDArray[Any]:
        """Only flatten: rows are shuffled, so their order does not matter."""
        return arr.reshape(-1, *(arr.shape[2:] or (1,)))

    def to_torch(self, array: NDArray[Any], copy: bool = False) -> torch.Tensor:
        """A minibatch is a copy already."""
        return torch.as_tensor(array, device=self.device)


class TrainingEnv(OneSeatVecEnv):
    """Scales the rewards, stops at the budget, and gives infos only for truncated games."""

    def __init__(self, game: Game, settings: PPOSettings, opponent: Agent, seed: int) -> None:
        super().__init__(game, settings.num_envs, opponent, seed=seed, random_start=settings.random_start)
        self._reward_scale = np.float32(settings.reward_scale)
        self._budget = self._batch.budget = settings.length

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = super().step_wait()
        return observations, rewards * self._reward_scale, dones, infos

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """The masks in one piece, so that they are not stacked row by row."""
        return [super().env_method(method_name, *args, indices=indices, **kwargs)]

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> Observations:
        """Games that the budget stopped in the middle of a step cannot go on, and need not."""
        decisions = snapshot["decisions"].item()
        if decisions < self._budget:
            return super().restore(snapshot)
        self._batch.decisions = decisions
        return self._observe()

    def _infos(self, finished: Indices, truncated: NDArray[np.bool_]) -> list[dict[str, Any]]:
        cut_short = np.flatnonzero(truncated)
        return super()._infos(cut_short, truncated) if len(cut_short) else [{}] * self.num_envs
