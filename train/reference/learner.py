"""Entropy-regularised self-play on public positions, for all hidden cards at once.

A critic values every child of a position, so the policy's advantages hold no sampling noise. The entropy
bonus, which damps the cycling of self-play, is annealed, and the policy's weights are averaged. In the last
updates the averaged policy is frozen and the critic becomes a model of the best response to it.
Over several rounds a showdown pays the critic's own value of the next standing.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from handzoo.core.files import Tensors
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.network.features import adapted, width_of
from handzoo.solvers.hit_me.network.hands import TOTALS, Features
from handzoo.solvers.hit_me.network.value_net import predict
from handzoo.solvers.hit_me.public.value_table import made_zero_sum
from handzoo.solvers.hit_me.reference.ranges import OUTPUTS, TREMBLE, can_track
from handzoo.solvers.hit_me.reference.shipped import Networks
from handzoo.train.common.neural import CPU_HAS_HALF
from handzoo.train.common.sections import joined, section
from handzoo.train.reference import tracking
from handzoo.train.reference.networks import (
    Optimisers,
    critic_values,
    exported,
    forward,
    imported,
    perceptron,
    to_arrays,
    to_tensors,
)
from handzoo.train.reference.rollouts import Rollouts
from handzoo.train.settings import ReferenceSettings

ROWS_IN_CACHE = 1024
UPDATES_BETWEEN_STANDINGS = 200
WARM_UP_UPDATES = 50
ANNEALING_SHARE = 0.8  # Of self-play, after which the temperature is the final one.
# Shares of the learning rates: at the end of self-play, and for the critic once the policy is frozen.
POLICY_RATE_FLOOR = 0.01
CRITIC_RATE_FLOOR = 0.03
EXPLOITER_RATE = 0.05
UNSTICK = 0.01  # The least slope for a saturated choice that has become wrong.
OFF_PATH_WEIGHT = 0.2  # For hidden cards that the policy would not have brought here.
TINY = 1e-30


class Losses(NamedTuple):
    """Of one update, over its own positions."""

    critic_error: Tensor  # The root of the mean squared error.
    regret: Tensor  # What the policy gives away at a decision, by the critic.


class Choices(NamedTuple):
    """The policy's output for the movers."""

    log_odds: Tensor  # Of hitting, as (positions, hidden cards).
    centring_loss: Tensor | float  # Of a policy that tracks ranges.


class Learner:
    """The networks in training, and the games that they play."""

    def __init__(self, rules: Rules, settings: ReferenceSettings, seed: int, start: Networks | None) -> None:
        self.updates_done = 0
        self._settings = settings
        self._self_play_updates = round(settings.updates * (1 - settings.exploiter_share))
        self._tracks_ranges = can_track(rules)
        device = torch.device(settings.device)
        self._rollouts = Rollouts(rules, settings.num_envs, device, np.random.default_rng(seed))
        with torch.random.fork_rng(devices=[]):  # The caller's own random numbers go on undisturbed.
            torch.default_generator.manual_seed(seed)
            start = start or _random_networks(rules, settings.hidden)
            outputs = OUTPUTS if self._tracks_ranges else TOTALS
            self._policy = imported(tracking.with_outputs(adapted(start.policy, rules), outputs)).to(device)
            self._critic = imported(adapted(start.exploiter, rules)).to(device)
        self._average = copy.deepcopy(self._policy).requires_grad_(False)
        self._policy_optimisers = Optimisers(self._policy)
        self._critic_optimisers = Optimisers(self._critic)

    def update(self) -> Losses:
        """Learn from the position of every game, and then take one decision in each."""
        is_frozen = self.updates_done >= self._self_play_updates
        if self.updates_done % UPDATES_BETWEEN_STANDINGS == 0:
            self._value_standings()
        choices = self._choices(self._average if is_frozen else self._policy)
        hit = choices.log_odds.detach().sigmoid()
        odds = torch.stack([1 - hit, hit], dim=1) + TREMBLE
        chances = (odds / odds.sum(dim=1, keepdim=True)).cpu().numpy()

        # The rows are of the movers first, and then of one seat that waits in each game.
        movers = slice(None, self._settings.num_envs)
        waiting = slice(self._settings.num_envs, None)
        features = self._rollouts.features()
        hold_value, hit_value = self._action_values(self._rollouts.child_features(chances), features.weight)
        advantage = (hit_value - hold_value)[movers]
        gain = advantage.relu() if is_frozen else advantage * hit
        # A seat that waits has its children weighted by the mover's chances already.
        targets = torch.cat([hold_value[movers] + gain, (hold_value + hit_value)[waiting]]).clamp(-1, 1)
        shares = _shares(features.weight)
        squared_error = (shares * (critic_values(self._critic, features) - targets) ** 2).sum()

        self._critic_optimisers.descend(squared_error, self._critic_rate(is_frozen))
        if not is_frozen:
            self._improve_policy(choices, advantage, features.weight[movers])
        self._rollouts.move_on(chances)
        self.updates_done += 1
        regret = (2 * shares[movers] * (advantage.relu() - advantage * hit)).sum()
        return Losses(squared_error.detach().sqrt(), regret)

    def networks(self) -> Networks:
        """The averaged policy and the critic, at the precision in which a reference ships."""
        endgame_weights = tracking.ENDGAME_WEIGHTS if self._tracks_ranges else None
        return Networks(exported(self._average), exported(self._critic), endgame_weights).rounded()

    def snapshot(self) -> tuple[Tensors, dict[str, Any]]:
        """The whole state, as the arrays and the JSON of a checkpoint."""
        tensors = joined(
            **{name: to_arrays(network.state_dict()) for name, network in self._named_networks().items()},
            policy_optimisers=self._policy_optimisers.snapshot(),
            critic_optimisers=self._critic_optimisers.snapshot(),
            rollouts=self._rollouts.snapshot(),
        )
        return tensors, {"updates_done": self.updates_done, "rng": self._rollouts.rng.bit_generator.state}

    def restore(self, tensors: Tensors, state: dict[str, Any]) -> None:
        """Go back to a `snapshot`."""
        for name, network in self._named_networks().items():
            network.load_state_dict(to_tensors(section(tensors, name)))
        self._policy_optimisers.restore(section(tensors, "policy_optimisers"))
        self._critic_optimisers.restore(section(tensors, "critic_optimisers"))
        self._rollouts.restore(section(tensors, "rollouts"))
        self._rollouts.rng.bit_generator.state = state["rng"]
        self.updates_done = state["updates_done"]

    def _named_networks(self) -> dict[str, nn.Sequential]:
        return {"policy": self._policy, "critic": self._critic, "average": self._average}

    def _choices(self, policy: nn.Sequential) -> Choices:
        rollouts = self._rollouts
        features = rollouts.policy_features()
        outputs = forward(policy, features.inputs)
        slots = features.slots.long()
        if self._tracks_ranges:
            tracked = tracking.log_odds_of(rollouts.rules, rollouts.nodes, rollouts.reach, outputs, slots)
            return Choices(*tracked)
        return Choices(outputs.gather(1, slots), 0.0)

    def _value_standings(self) -> None:
        values = Model.of(self._rollouts.rules, exported(self._critic)).values
        # What one seat gains the others lose, which the critic knows only roughly.
        self._rollouts.values = made_zero_sum(self._rollouts.rules, values)

    @torch.no_grad()
    def _action_values(self, children: Features, weight: Tensor) -> tuple[Tensor, Tensor]:
        """Of holding, which is the first child, and of hitting, which is the rest."""
        values = (self._child_values(children) * children.weight).view(len(weight), -1, weight.shape[1])
        weight = weight.clamp(min=TINY)
        return values[:, 0] / weight, values[:, 1:].sum(dim=1) / weight

    def _child_values(self, children: Features) -> Tensor:
        # Most of the work is here. On a CPU without bfloat16, skipping zeros gains nearly as much.
        if not (children.inputs.is_cuda or CPU_HAS_HALF):
            arrays = Features(*(field.cpu().numpy() for field in children))
            return torch.from_numpy(predict(exported(self._critic), arrays))
        values: Tensor = children.showdown.clone()
        modelled = (~children.is_over & children.weight.any(dim=1)).nonzero()[:, 0]
        for rows in modelled.split(len(values) if values.is_cuda else ROWS_IN_CACHE):
            values[rows] = critic_values(self._critic, Features(*(field[rows] for field in children)))
        return values.clamp(-1, 1)

    def _improve_policy(self, choices: Choices, advantage: Tensor, weight: Tensor) -> None:
        """One step along the policy gradient with an entropy bonus, and one of the running average."""
        settings = self._settings
        log_odds = choices.log_odds.detach()
        annealed = min(self._self_play_progress / ANNEALING_SHARE, 1)
        temperature = settings.temperature * (settings.final_temperature / settings.temperature) ** annealed
        soft_advantage = advantage - temperature * log_odds
        slope = log_odds.sigmoid() * (-log_odds).sigmoid() + UNSTICK * (soft_advantage * log_odds < 0)
        own_reach = torch.tensor(self._rollouts.reach[:, 0], device=weight.device)
        shares = _shares(weight * (own_reach + OFF_PATH_WEIGHT))
        loss = choices.centring_loss - (shares * slope * soft_advantage * choices.log_odds).sum()
        self._policy_optimisers.descend(loss, settings.learning_rate * self._rate_share(POLICY_RATE_FLOOR))
        averaged_updates = max(settings.averaging * settings.updates, 1)
        with torch.no_grad():
            for averaged, latest in zip(self._average.parameters(), self._policy.parameters(), strict=True):
                averaged.lerp_(latest, 1 / averaged_updates)

    @property
    def _self_play_progress(self) -> float:
        return self.updates_done / self._self_play_updates

    def _critic_rate(self, is_frozen: bool) -> float:
        settings = self._settings
        if not is_frozen:
            return settings.critic_learning_rate * self._rate_share(CRITIC_RATE_FLOOR)
        left = (settings.updates - self.updates_done) / (settings.updates - self._self_play_updates)
        return EXPLOITER_RATE * settings.critic_learning_rate * left

    def _rate_share(self, floor: float) -> float:
        """A linear warm-up, and then a quadratic decay to `floor`."""
        warm_up = min((self.updates_done + 1) / WARM_UP_UPDATES, 1)
        return warm_up * (floor + (1 - floor) * (1 - self._self_play_progress) ** 2)


def _random_networks(rules: Rules, hidden: list[int]) -> Networks:
    policy = perceptron(width_of(rules), *hidden, TOTALS)
    critic = perceptron(width_of(rules), *hidden, 2 * TOTALS)
    return Networks(exported(policy), exported(critic))


def _shares(weight: Tensor) -> Tensor:
    """Weights that count each position equally, and sum to 1."""
    return weight / (weight.sum(dim=1, keepdim=True).clamp(min=TINY) * len(weight))
