"""Policy-space response oracles (Lanctot et al., 2017, arXiv 1711.00832), with learned responses.

A population starts as uniform play. Each iteration trains a response to the population's mixture, adds it,
plays it against every member, and solves that empirical game for the next mixture, which is the result.
The games that fill the table come out of the budget, like all others.

Departures: all seats share one population, since an observation is from the mover's own side; a response is
learnt by DQN, from the last one's weights; and the meta-solver is regret matching. With three or more seats
the table holds each member's return at a table of each other, and not every line-up.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.agents.trained import NetworkPolicy
from handzoo.agents.uniform import uniform
from handzoo.core.files import Tensors
from handzoo.envs.base.agent import Agent, Greedy, Mixture
from handzoo.envs.base.game import Game
from handzoo.evaluation.matches import BATCH, line_up, turns
from handzoo.train.common import neural
from handzoo.train.common.dqn import DQN
from handzoo.train.common.loop import Learner, Schedule
from handzoo.train.common.opponents import Opponents
from handzoo.train.common.play import Play
from handzoo.train.common.sections import joined, section
from handzoo.train.runs.run import Run
from handzoo.train.settings import PSROSettings

__all__ = ["learn"]

META_ITERATIONS = 5000
LEAST_WEIGHT = 0.005  # Each member of a mixture costs a forward pass, so those under this are left out.

Table = NDArray[np.float64]


def learn(game: Game, settings: Mapping[str, Any], seed: int, run: Run) -> Agent:
    return neural.train(ResponseOracles, game, PSROSettings.for_game(game, settings), seed, run)


class ResponseOracles(Learner):
    def __init__(self, game: Game, settings: PSROSettings, _: Opponents, rng: np.random.Generator) -> None:
        self._game, self._settings = game, settings
        self._responses: list[NetworkPolicy] = []
        self._payoffs: Table = np.zeros((1, 1))
        self._measured: Table | None = None
        self._earlier = 0  # Decisions, but for those of the present response's training.
        self._begin(neural.ActorCritic(game, settings, game.num_actions, rng), rng)

    @property
    def decisions(self) -> int:
        return self._earlier + self._play.decisions

    def play(self, schedule: Schedule, rng: np.random.Generator) -> None:
        if (progress := self._progress()) >= 1 and len(self._responses) < self._settings.iterations:
            self._measured = self._with_newcomer(Greedy(self._oracle.policy()), rng)
            return
        for _ in range(self._settings.steps):
            seen = self._play.seen
            actions = self._oracle.choose(seen.observation, seen.action_mask, min(progress, 1), rng)
            self._oracle.remember(self._play.turn(actions, self._oracle.critic, rng), rng)

    def learn(self, schedule: Schedule, rng: np.random.Generator) -> None:
        if self._measured is None:
            self._oracle.learn(neural.learning_rate(self._settings, min(self._progress(), 1)), rng)
            return
        self._responses.append(self._oracle.policy())
        self._payoffs, self._measured, self._earlier = self._measured, None, self.decisions
        self._begin(copy.deepcopy(self._oracle.weights.average), rng)

    def latest(self) -> NetworkPolicy:
        return self._oracle.policy()

    def result(self) -> Agent:
        return self._mixture

    def snapshot(self) -> Tensors:
        responses = joined(**{str(age): each.tensors() for age, each in enumerate(self._responses)})
        parts = joined(responses=responses, oracle=self._oracle.snapshot(), play=self._play.snapshot())
        return parts | {"payoffs": self._payoffs, "earlier": np.array(self._earlier)}

    def restore(self, tensors: Tensors) -> None:
        self._payoffs, self._earlier = tensors["payoffs"], int(tensors["earlier"])
        stored = (section(section(tensors, "responses"), str(age)) for age in range(len(self._payoffs) - 1))
        self._responses = list(map(NetworkPolicy.from_tensors, stored))
        self._begin(self._oracle.weights.model, np.random.default_rng(0))
        self._oracle.restore(section(tensors, "oracle"))
        self._play.restore(section(tensors, "play"))

    def _begin(self, model: neural.ActorCritic, rng: np.random.Generator) -> None:
        """Solve the table, and start on a response to its mixture."""
        self._population: list[Agent] = [uniform, *map(Greedy, self._responses)]
        weights = meta_strategy(self._payoffs)
        kept = np.flatnonzero(weights >= min(LEAST_WEIGHT, weights.max()))
        members = tuple(self._population[index] for index in kept)
        shares = tuple((weights[kept] / weights[kept].sum()).tolist())
        self._mixture = Mixture(members, shares) if len(kept) > 1 else members[0]
        self._play = Play(self._game, self._settings, self._mixture, rng)
        self._oracle = DQN(self._game, self._settings, model)

    def _deadline(self) -> int:
        return self._settings.length * (len(self._responses) + 1) // self._settings.iterations

    def _progress(self) -> float:
        """Through the present response's training."""
        allowed = (1 - self._settings.payoff_share) * (self._deadline() - self._earlier)
        return self._play.decisions / max(allowed, 1)

    def _with_newcomer(self, newcomer: Agent, rng: np.random.Generator) -> Table:
        """The table with one more row and column, from as many deals as fit before the deadline."""
        size, start = len(self._population), self.decisions
        row, column, played, deals = np.zeros(size), np.zeros(size), 0, 1
        while deals > 0:
            seed = int(rng.integers(2**62))
            for index, member in enumerate(self._population):
                row[index] += self._winnings(newcomer, member, deals, seed)
                if self._game.players > 2:
                    column[index] += self._winnings(member, newcomer, deals, seed)
            played += deals
            affordable = (self._deadline() - self.decisions) * played // (self.decisions - start)
            deals = min(affordable // 2, 16 * played, BATCH)
        payoffs = np.pad(self._payoffs, (0, 1))
        payoffs[-1, :-1], payoffs[:-1, -1] = (
            row / played,
            (column if self._game.players > 2 else -row) / played,
        )
        return payoffs

    def _winnings(self, policy: Agent, others: Agent, deals: int, seed: int) -> float:
        """Summed over the deals, and averaged over the seats, which are all dealt the same cards."""
        game, total = self._game, 0.0
        for seat in range(game.players):
            for turn in turns(game, line_up(policy, seat, others, game), deals, seed):
                total += turn.rewards[:, seat].sum()
                self._earlier += len(turn.games)
        return total / game.players


def meta_strategy(payoffs: Table) -> Table:
    """A symmetric equilibrium of the table, by predictive regret matching+ (Farina et al., 2021)."""
    regrets, average = np.zeros(len(payoffs)), np.zeros(len(payoffs))
    strategy = np.full(len(payoffs), 1 / len(payoffs))
    for iteration in range(1, META_ITERATIONS + 1):
        gains = payoffs @ strategy - strategy @ payoffs @ strategy
        regrets = np.maximum(regrets + gains, 0)
        predicted = np.maximum(regrets + gains, 0)
        strategy = predicted / predicted.sum() if predicted.any() else strategy
        average += iteration**2 * strategy
    return np.asarray(average / average.sum())
