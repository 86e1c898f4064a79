"""Neural fictitious self-play (Heinrich and Silver, 2016, arXiv 1603.01121).

For each episode a seat plays an ε-greedy best response with the chance `anticipation`, and otherwise the
average policy. The response learns by DQN from all play. The average policy, which is the result, learns to
imitate a reservoir of the response's moves.

Departures: all seats share both networks, since an observation is from the mover's own side; updates come in
large batches from many games at once, by SOAP or Adam with a falling rate in place of plain SGD; ε falls
linearly; and the average policy's weights are averaged too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from handzoo.agents.trained import NetworkPolicy
from handzoo.core.files import Tensors
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import sample_actions
from handzoo.train.common import neural
from handzoo.train.common.dqn import DQN
from handzoo.train.common.loop import Learner, Schedule
from handzoo.train.common.memory import Reservoir, Rows
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.play import Play
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import NFSPSettings

__all__ = ["learn"]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Agent:
    return neural.train(FictitiousSelfPlay, game, NFSPSettings.for_game(game, settings), seed, run)


class FictitiousSelfPlay(Learner):
    def __init__(
        self, game: Game, settings: NFSPSettings, opponents: Opponents, rng: np.random.Generator
    ) -> None:
        self._settings, self._play = settings, Play(game, settings, opponents.rival, rng)
        self._response = DQN(game, settings, neural.ActorCritic(game, settings, game.num_actions, rng))
        self._average = neural.Weights.of(neural.ActorCritic(game, settings, 1, rng), settings)
        self._reservoir = Reservoir(settings.reservoir_size)
        self._responds = rng.random((settings.num_envs, game.players)) < settings.anticipation

    @property
    def decisions(self) -> int:
        return self._play.decisions

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        for _ in range(self._settings.steps):
            observations, masks = self._play.seen.observation, self._play.seen.action_mask
            responds = self._responds.take(self._play.owners)
            actions = sample_actions(self._average.model.judge(observations, masks)[0], rng)
            actions[responds] = self._response.choose(
                observations[responds], masks[responds], schedule.progress, rng
            )
            turn = self._play.turn(actions, self._response.critic, rng)
            self._response.remember(turn, rng)
            rows = np.flatnonzero(responds & turn.is_learners)
            moves: Rows = {"observations": observations[rows], "masks": masks[rows], "actions": actions[rows]}
            self._reservoir.add(moves, rng)
            dice = rng.random((len(turn.finished), self._responds.shape[1]))
            self._responds[turn.finished] = dice < self._settings.anticipation

    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        settings, rate = self._settings, neural.learning_rate(self._settings, schedule.progress)
        self._response.learn(rate, rng)
        for _ in range(settings.epochs if len(self._reservoir) else 0):
            batch = self._reservoir.sample(settings.batch_size, rng, settings.device)
            self._average.descend(imitation_loss(self._average.model, batch), rate)
        self._average.update_average()

    def latest(self) -> NetworkPolicy:
        return self._average.model.policy()

    def result(self) -> NetworkPolicy:
        return self._average.average.policy()

    def snapshot(self) -> Tensors:
        parts = {name: part.snapshot() for name, part in self._parts().items()}
        return joined(**parts) | {"responds": self._responds}

    def restore(self, tensors: Tensors) -> None:
        self._responds = tensors["responds"]
        for name, part in self._parts().items():
            part.restore(section(tensors, name))

    def _parts(self) -> dict[str, Any]:
        learning = {"response": self._response, "average": self._average, "reservoir": self._reservoir}
        return learning | {"play": self._play}


def imitation_loss(model: neural.ActorCritic, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    """The mean negative log probability of the moves that the response made."""
    logs: torch.Tensor = model(batch["observations"], batch["masks"])[0]
    return -logs.gather(0, batch["actions"][None]).mean()
