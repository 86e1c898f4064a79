"""PPO (Schulman et al., 2017), as sb3-contrib's MaskablePPO, in a seat drawn anew for each game."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.engine.batch import Indices
from handzoo.envs.sb3 import OneSeatVecEnv
from handzoo.train.common import neural
from handzoo.train.common.loop import Learner, Schedule
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import PPOSettings

__all__ = ["learn"]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Agent:
    return neural.train(SelfPlayPPO, game, PPOSettings.for_game(game, settings), seed, run)


class SelfPlayPPO(Learner):
    """Calls the two halves of `MaskablePPO.learn` itself, because a budget counts every seat's moves."""

    def __init__(
        self, game: Game, settings: PPOSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        self._settings = settings
        self._env = TrainingEnv(game, settings, opponents.policy, int(rng.integers(2**63)))
        network = neural.ActorCritic(game, settings, 1, rng)
        self.model = QuietPPO(
            SharedTrunkPolicy,
            self._env,
            n_steps=settings.steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.discount,
            gae_lambda=settings.trace_decay,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            normalize_advantage=False,  # So that the temperature is in units of reward.
            policy_kwargs={"network": network, "optimizer_class": neural.OPTIMIZERS[settings.optimizer]},
            rollout_buffer_class=LeanBuffer,
            device=settings.device,
        )
        self.model.set_logger(Logger(None, []))
        _, self._callback = self.model._setup_learn(0, ConvertCallback(None))
        self._weights = neural.Weights(network, self.model.policy.optimizer, settings.averaging)

    @property
    def decisions(self) -> int:
        return self._env.decisions

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        model = self.model
        set_random_seed(int(rng.integers(2**32)))
        model.collect_rollouts(self._env, self._callback, model.rollout_buffer, model.n_steps)

    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        self.model.lr_schedule = lambda _: neural.learning_rate(self._settings, schedule.progress)
        self.model.ent_coef = schedule.temperature(self._settings)
        self.model.train()
        self._weights.update_average()

    def latest(self) -> NetworkPolicy:
        return self._weights.model.policy()

    def result(self) -> NetworkPolicy:
        return self._weights.average.policy()

    def snapshot(self) -> Tensors:
        return joined(weights=self._weights.snapshot(), env=self._env.snapshot())

    def restore(self, tensors: Tensors) -> None:
        self._weights.restore(section(tensors, "weights"))
        self.model._last_obs = self._env.restore(section(tensors, "env"))


class QuietPPO(MaskablePPO):
    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Any = None) -> None:
        """Nobody reads the episode statistics, which cost a Python loop over every game."""


class SharedTrunkPolicy(MaskableActorCriticPolicy):
    """An `ActorCritic` in place of the stock policy's two networks and its slow distribution objects."""

    def __init__(self, *args: Any, network: neural.ActorCritic, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.network = network
        self.optimizer = self.optimizer_class(network.parameters(), lr=0.0)  # type: ignore[call-arg]

    def _build(self, lr_schedule: Any) -> None:
        """The network comes ready made."""

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        logs, values = self.network(obs, torch.as_tensor(action_masks, device=obs.device).view(len(obs), -1))
        cumulative = logs.exp().cumsum(0)
        actions = (cumulative <= torch.rand_like(values) * cumulative[-1]).sum(0)
        return actions, values.T, logs.gather(0, actions[None])[0]

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        logs, values = self.network(obs, action_masks)
        return values.T, logs.gather(0, actions[None])[0], -(logs.exp() * logs).sum(0)

    def predict_values(self, obs: Any) -> torch.Tensor:
        values: torch.Tensor = self.network(obs, obs.new_ones(1, 1))[1]
        return values.T


class LeanBuffer(MaskableRolloutBuffer):
    """Without two copies of every observation. Rows are shuffled, so their order does not matter."""

    @staticmethod
    def swap_and_flatten(arr: NDArray[Any]) -> NDArray[Any]:
        return arr.reshape(-1, *(arr.shape[2:] or (1,)))

    def to_torch(self, array: NDArray[Any], copy: bool = False) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)


class TrainingEnv(OneSeatVecEnv):
    """Scales the rewards, and leaves out the work on each game that PPO does not need."""

    def __init__(self, game: Game, settings: PPOSettings, opponent: Agent, seed: int) -> None:
        options: dict[str, Any] = {"random_start": settings.random_start, "finish_turn": True}
        super().__init__(game, settings.num_envs, opponent, seed=seed, illegal="raise", **options)
        self._scale = np.float32(settings.reward_scale)

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = super().step_wait()
        return observations, rewards * self._scale, dones, infos

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """The masks in one piece, so that they are not stacked row by row."""
        return [super().env_method(method_name, *args, indices=indices, **kwargs)]

    def _infos(self, finished: Indices, truncated: NDArray[np.bool_]) -> list[dict[str, Any]]:
        cut = np.flatnonzero(truncated)
        return super()._infos(cut, truncated) if len(cut) else [{}] * self.num_envs
