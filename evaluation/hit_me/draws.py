"""Exact figures for mixtures that keep their draw over several rounds.

Within one round a mixture is a behavioural strategy, by Kuhn's theorem. Over several it is not, since an
observation forgets the earlier rounds. So each policy that a seat may draw is played throughout, and the
results are weighted.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.base.agent import Agent, BySeat, Mixture, as_mixture, seat_agents
from handzoo.envs.hit_me.game import HitMe
from handzoo.evaluation.results import Response
from handzoo.evaluation.scorecard import Figure
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.exact.best_response import best_response_values, remembers_rounds, response_to
from handzoo.solvers.hit_me.exact.traversal import Matchup, traverse

# Past these limits the figures are sampled.
MAX_PARTS = 100
MAX_PAYOFF_WORK = 100_000_000_000  # `counting.traversal_work`, summed over every table that may be drawn.

PARTS_AT_A_TIME = 4  # In each seat. A traversal holds some megabytes for each table.
BOUNDS_MEET = 1e-9


class Draw(NamedTuple):
    """An agent with no mixture in it, and its probability."""

    agent: Agent
    chance: float


def can_follow(agent: Agent, game: HitMe) -> bool:
    """Whether a traversal can score the agent's mixtures, if it has any."""
    if not remembers_rounds(agent, game):
        return True
    # The draws of two other seats can be neither merged nor taken one at a time.
    return game.players <= 2 and all(len(mixture.parts) <= MAX_PARTS for mixture in _mixtures(agent, game))


def can_afford_payoffs(agent: Agent, game: HitMe) -> bool:
    """Whether every table that may be drawn can be traversed."""
    tables = math.prod(len(mixture.parts) for mixture in _mixtures(agent, game))
    return not remembers_rounds(agent, game) or tables * counting.traversal_work(game) <= MAX_PAYOFF_WORK


def marginal_draws(agent: Agent, game: HitMe) -> list[Draw]:
    """Tables in which each seat plays each of its parts with that part's weight.

    Each figure of a scorecard depends on one seat's draw alone. So one random number can draw for all the
    seats, and the tables are as many as the sum of the mixtures' sizes at most, and not their product.
    """
    if isinstance(agent, Mixture):
        return list(map(Draw, agent.parts, agent.weights))
    mixtures = _mixtures(agent, game)
    edges = [np.cumsum(mixture.weights)[:-1] for mixture in mixtures]
    cuts = np.unique(np.concatenate([[0.0, 1.0], *edges]))
    draws = []
    for start, stop in itertools.pairwise(cuts.tolist()):
        table = [
            mixture.parts[np.searchsorted(own_edges, start, "right")]
            for mixture, own_edges in zip(mixtures, edges, strict=True)
        ]
        draws.append(Draw(BySeat(tuple(table)), stop - start))
    return draws


def payoffs(agent: Agent, game: HitMe) -> NDArray[np.float64]:
    """Each seat's expected return. The seats draw independently, so every combination is traversed."""
    if not remembers_rounds(agent, game):
        return _weighted_returns([Draw(agent, 1.0)], game)
    returns = np.zeros(game.players)
    for batch_of_each_seat in itertools.product(*map(_in_batches, _mixtures(agent, game))):
        tables = []
        for drawn in itertools.product(*batch_of_each_seat):
            policies, chances = zip(*drawn, strict=True)
            tables.append(Draw(BySeat(policies), math.prod(chances)))
        returns += _weighted_returns(tables, game)
    return returns


def best_response(agent: Agent, game: HitMe, seat: int) -> Response:
    """The best response, or against a mixture over several rounds, a response and bounds on the best."""
    if remembers_rounds(agent, game):
        # What the agent would play in the responder's own seat does not matter.
        opponent = as_mixture(seat_agents(agent, game.players)[seat - 1])
        if game.players > 1 and len(opponent.parts) > 1:
            return _bounded_response(opponent, game, seat)
        agent = opponent.parts[0]
    policy, value = response_to(agent, game, seat)
    return Response(policy, Figure.exact(value))


def _bounded_response(opponent: Mixture, game: HitMe, seat: int) -> Response:
    """The true best response would learn about the draw from round to round, which no policy can.

    This one takes the mixture to be drawn anew in each round. None does better than one told the draw.
    """
    policy, _ = response_to(opponent, game, seat)
    table = BySeat((policy, opponent) if seat == 0 else (opponent, policy))
    earned = float(payoffs(table, game)[seat])
    if_told = [best_response_values(part, game)[seat] for part in opponent.parts]
    most = float(np.dot(if_told, opponent.weights))
    is_best = most - earned <= BOUNDS_MEET
    return Response(policy, Figure.exact(earned) if is_best else Figure.bounded(earned, most))


def _mixtures(agent: Agent, game: HitMe) -> list[Mixture]:
    return list(map(as_mixture, seat_agents(agent, game.players)))


def _in_batches(mixture: Mixture) -> list[list[Draw]]:
    draws = list(map(Draw, mixture.parts, mixture.weights))
    return [draws[start : start + PARTS_AT_A_TIME] for start in range(0, len(draws), PARTS_AT_A_TIME)]


def _weighted_returns(tables: list[Draw], game: HitMe) -> NDArray[np.float64]:
    """The sum over the tables of each seat's return times the table's chance, from one traversal."""
    named = {f"table {number}": table.agent for number, table in enumerate(tables)}
    matchups = [Matchup(name, name) for name in named]
    returns = traverse(game, named, matchups)
    return np.asarray(np.dot([table.chance for table in tables], [returns[matchup] for matchup in matchups]))
