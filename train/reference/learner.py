"""Regularised self-play on public positions, for all hidden cards at once.

A critic values every child of a position, so the policy's advantages hold no sampling noise. The entropy
bonus, which damps the cycling of self-play, is annealed, and the policy's weights are averaged. In the last
steps the averaged policy is frozen and the critic becomes a model of the best response to it.
Over several rounds a showdown pays the critic's own value of the next standing.
"""

import copy
import dataclasses
import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from handzoo.core.mlp import Network
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.network.features import adapted, width_of
from handzoo.solvers.hit_me.network.hands import TOTALS, Features
from handzoo.solvers.hit_me.network.value_net import predict
from handzoo.solvers.hit_me.public.standings import made_zero_sum
from handzoo.solvers.hit_me.reference.ranges import OUTPUTS, TREMBLE, can_track
from handzoo.solvers.hit_me.reference.shipped import Networks
from handzoo.train.common.neural import CPU_HAS_HALF
from handzoo.train.reference import tracking
from handzoo.train.reference.muon import Muon
from handzoo.train.reference.rollouts import Rollouts

ROWS_IN_CACHE = 1024
STEPS_BETWEEN_STANDINGS = 200
UNSTICK = 0.01  # The least slope for a saturated choice that has become wrong.
OFF_PATH_WEIGHT = 0.2  # For hidden cards that the policy would not have brought here.


@dataclasses.dataclass(frozen=True)
class Settings:
    steps: int = 24_000
    rounds: int = 512
    seed: int = 0
    policy_layers: tuple[int, ...] = (256, 256, 256)
    critic_layers: tuple[int, ...] = (256, 256, 256)
    policy_rate: float = 6e-3
    critic_rate: float = 4e-3
    first_temperature: float = 0.04
    last_temperature: float = 0.003
    exploiter_share: float = 0.1
    averaged_share: float = 0.015

    def for_warm_start(self, rate: float) -> "Settings":
        """Gentler, so as to keep what the networks know."""
        return dataclasses.replace(
            self, policy_rate=rate, critic_rate=rate, first_temperature=0.01, averaged_share=0.04
        )


class Learner:
    def __init__(
        self,
        rules: Rules,
        settings: Settings,
        device: torch.device,
        start: Networks | None = None,
    ) -> None:
        torch.manual_seed(settings.seed)
        self.settings, self.steps_done = settings, 0
        self.rollouts = Rollouts(rules, settings.rounds, device, np.random.default_rng(settings.seed))
        self._tracks = can_track(rules)
        outputs = OUTPUTS if self._tracks else TOTALS
        policy, critic = (
            start[:2]
            if start
            else (
                _exported(_perceptron(width_of(rules), *settings.policy_layers, TOTALS)),
                _exported(_perceptron(width_of(rules), *settings.critic_layers, 2 * TOTALS)),
            )
        )
        self.policy = _imported(tracking.with_outputs(adapted(policy, rules), outputs)).to(device)
        self.critic = _imported(adapted(critic, rules)).to(device)
        self.average = copy.deepcopy(self.policy).requires_grad_(False)
        self.policy_optimisers, self.critic_optimisers = _optimisers(self.policy), _optimisers(self.critic)

    def step(self) -> dict[str, Tensor]:
        """One update. Returns the critic's error and the policy's regret for each decision."""
        settings, rounds = self.settings, self.settings.rounds
        self_play_steps = round(settings.steps * (1 - settings.exploiter_share))
        is_frozen = self.steps_done >= self_play_steps
        if self.steps_done % STEPS_BETWEEN_STANDINGS == 0:
            self._value_standings()
        log_odds, centring = self._log_odds(self.average if is_frozen else self.policy)
        hit = log_odds.detach().sigmoid()
        odds = torch.stack([1 - hit, hit], dim=1) + TREMBLE
        chances = (odds / odds.sum(dim=1, keepdim=True)).cpu().numpy()
        features = self.rollouts.features()
        hold_value, hit_value = self._action_values(self.rollouts.child_features(chances), features.weight)
        advantage = (hit_value - hold_value)[:rounds]
        gain = advantage.relu() if is_frozen else advantage * hit
        targets = torch.cat([hold_value[:rounds] + gain, (hold_value + hit_value)[rounds:]]).clamp(-1, 1)
        shares = _shares(features.weight)
        error = (shares * (_values(self.critic, features) - targets) ** 2).sum()
        if is_frozen:
            left = (settings.steps - self.steps_done) / (settings.steps - self_play_steps)
            _descend(self.critic_optimisers, error, 0.05 * settings.critic_rate * left)
        else:
            done = self.steps_done / self_play_steps
            _descend(self.critic_optimisers, error, settings.critic_rate * self._pace(done, 0.03))
            self._improve(log_odds, centring, advantage, features.weight[:rounds], done)
        self.rollouts.move_on(chances)
        self.steps_done += 1
        regret = (2 * shares[:rounds] * (advantage.relu() - advantage * hit)).sum()
        return {"error": error.detach().sqrt(), "regret": regret}

    def networks(self) -> Networks:
        """The averaged policy and the critic."""
        weights = tracking.ENDGAME_WEIGHTS if self._tracks else None
        return Networks(_exported(self.average), _exported(self.critic), weights)

    def state(self) -> dict[str, Any]:
        return {"steps_done": self.steps_done, "parts": [part.state_dict() for part in self._parts()]}

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_done = state["steps_done"]
        self.rollouts.rng = np.random.default_rng([self.settings.seed, self.steps_done])
        for part, stored in zip(self._parts(), state["parts"], strict=True):
            part.load_state_dict(stored)
        self._value_standings()

    def _log_odds(self, policy: nn.Sequential) -> tuple[Tensor, Tensor | float]:
        rollouts, asked = self.rollouts, self.rollouts.policy_features()
        outputs, slots = _outputs(policy, asked.inputs), asked.slots.long()
        if self._tracks:
            return tracking.log_odds_of(rollouts.rules, rollouts.nodes, rollouts.reach, outputs, slots)
        return outputs.gather(1, slots), 0.0

    def _value_standings(self) -> None:
        values = Model.of(self.rollouts.rules, _exported(self.critic)).values
        # What one seat gains the others lose, which the critic knows only roughly.
        self.rollouts.values = made_zero_sum(self.rollouts.rules, values)

    def _parts(self) -> list[Any]:
        return [self.policy, self.critic, self.average, *self.policy_optimisers, *self.critic_optimisers]

    @torch.no_grad()
    def _action_values(self, children: Features, weight: Tensor) -> tuple[Tensor, Tensor]:
        values = (self._child_values(children) * children.weight).view(len(weight), -1, weight.shape[1])
        weight = weight.clamp(min=1e-30)
        return values[:, 0] / weight, values[:, 1:].sum(dim=1) / weight

    def _child_values(self, children: Features) -> Tensor:
        # Most of the work is here. On a CPU without half precision, skipping zeros gains nearly as much.
        if not (children.inputs.is_cuda or CPU_HAS_HALF):
            arrays = Features(*(field.cpu().numpy() for field in children))
            return torch.from_numpy(predict(_exported(self.critic), arrays)).to(children.inputs.device)
        values: Tensor = children.showdown.clone()
        modelled = (~children.is_over & children.weight.any(dim=1)).nonzero()[:, 0]
        for rows in modelled.split(len(values) if values.is_cuda else ROWS_IN_CACHE):
            values[rows] = _values(self.critic, Features(*(field[rows] for field in children)))
        return values.clamp(-1, 1)

    def _improve(
        self, log_odds: Tensor, centring: Tensor | float, advantage: Tensor, weight: Tensor, done: float
    ) -> None:
        settings, present = self.settings, log_odds.detach()
        cooled = (settings.last_temperature / settings.first_temperature) ** min(done / 0.8, 1)
        push = advantage - settings.first_temperature * cooled * present
        slope = present.sigmoid() * (-present).sigmoid() + UNSTICK * (push * present < 0)
        own_reach = torch.tensor(self.rollouts.reach[:, 0], device=weight.device)
        loss = centring - (_shares(weight * (own_reach + OFF_PATH_WEIGHT)) * slope * push * log_odds).sum()
        _descend(self.policy_optimisers, loss, settings.policy_rate * self._pace(done, 0.01))
        with torch.no_grad():
            for averaged, latest in zip(self.average.parameters(), self.policy.parameters(), strict=True):
                averaged.lerp_(latest, min(1, 1 / (settings.averaged_share * settings.steps)))

    def _pace(self, done: float, floor: float) -> float:
        return min((self.steps_done + 1) / 50, 1) * (floor + (1 - floor) * (1 - done) ** 2)


def _perceptron(*sizes: int) -> nn.Sequential:
    layers = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def _optimisers(network: nn.Sequential) -> list[torch.optim.Optimizer]:
    """Muon for the inner weights: it fits these noiseless targets better than Adam."""
    inner = [parameter for parameter in network[:-1].parameters() if parameter.ndim == 2]
    rest = [parameter for parameter in network.parameters() if not any(parameter is one for one in inner)]
    return [
        Muon(inner),
        torch.optim.Adam(rest, betas=(0.9, 0.99), eps=1e-12),
    ]


def _descend(optimisers: list[torch.optim.Optimizer], loss: Tensor, rate: float) -> None:
    torch.autograd.backward(loss)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()


def _shares(weight: Tensor) -> Tensor:
    """Weights that count each position equally, and sum to 1."""
    return weight / (weight.sum(dim=1, keepdim=True).clamp(min=1e-30) * len(weight))


def _outputs(network: nn.Sequential, inputs: Tensor) -> Tensor:
    # Half precision is three times as fast on a CPU that has it, and its rounding averages out.
    with torch.autocast("cpu", torch.bfloat16, enabled=CPU_HAS_HALF):
        outputs: Tensor = network(inputs)
    return outputs.float()


def _values(critic: nn.Sequential, features: Features) -> Tensor:
    outputs, slots = _outputs(critic, features.inputs), features.slots.long()
    return torch.addcmul(outputs.gather(1, slots), outputs.gather(1, slots + TOTALS), features.showdown)


def _imported(network: Network) -> nn.Sequential:
    result = _perceptron(len(network.weights[0]), *map(len, network.biases))
    for layer, weight, bias in zip(list(result)[::2], network.weights, network.biases, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
    return result


def _exported(network: nn.Sequential) -> Network:
    arrays = [parameter.detach().cpu().numpy().T.copy() for parameter in network.parameters()]
    return Network(tuple(arrays[::2]), tuple(arrays[1::2]))
