"""Any agent as weights on a graph's moves: what each seat may draw, and the lines that come of the draws."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.envs.base.agent import Agent, as_mixture, as_policy, parts_of, seat_agents
from handzoo.solvers.chopsticks.best_response import BEST, Line, Reachable, Weights
from handzoo.solvers.chopsticks.horizon import Values

MAX_WORK = 30_000_000  # Moves × seats × the other seats' draws.


class Choice(NamedTuple):
    """A seat draws one of `parts` for a whole episode. A plain policy is a choice of one."""

    parts: tuple[Weights, ...]
    shares: tuple[float, ...]


class View(NamedTuple):
    """The table as all of `seats` see it, so that one traversal serves them all."""

    seats: list[int]
    own: Choice
    others: tuple[Choice, ...]  # From the left.


Seating = Sequence[Choice]
Draws = list[tuple[float, Line]]  # Each line with its chance.

RESPONDER = Choice((BEST,), (1.0,))


def seating(space: Reachable, agent: Agent) -> Seating:
    """Each distinct policy is asked once, and seats that have the same agent get the same object."""
    agents = seat_agents(agent, space.game.players)
    asked = {id(part): space.weights(as_policy(part)) for part in parts_of(agent)}
    mixtures = {id(each): as_mixture(each) for each in agents}
    choices = {
        key: Choice(tuple(asked[id(part)] for part in mixture.policies), mixture.weights)
        for key, mixture in mixtures.items()
    }
    return [choices[id(each)] for each in agents]


def left_of(seat: int, table: Seating) -> tuple[Choice, ...]:
    return (*table[seat + 1 :], *table[:seat])


def views(own: Seating, others: Seating) -> list[View]:
    """Each seat of `own`, with `others` in the rest."""
    found: dict[tuple[int, ...], View] = {}
    for seat, choice in enumerate(own):
        rest = left_of(seat, others)
        found.setdefault(tuple(map(id, (choice, *rest))), View([], choice, rest)).seats.append(seat)
    return list(found.values())


def draw_count(choices: Sequence[Choice]) -> int:
    return math.prod(len(choice.parts) for choice in choices)


def can_enumerate(space: Reachable, others: Sequence[Choice]) -> bool:
    draws = draw_count(others)
    return draws == 1 or len(space.graph.moves.target) * space.game.players * draws <= MAX_WORK


def draws_of(choices: Sequence[Choice]) -> Draws:
    chances = map(math.prod, itertools.product(*(choice.shares for choice in choices)))
    return list(zip(chances, itertools.product(*(choice.parts for choice in choices)), strict=True))


def expected_returns(space: Reachable, own: Seating, others: Seating) -> Values | None:
    """The return of each seat of `own` with `others` in the rest, or None if they have too many draws."""
    returns, seen = np.empty(len(own)), views(own, others)
    if not all(can_enumerate(space, view.others) for view in seen):
        return None
    for view in seen:
        for_each = (chance * space.returns(line) for chance, line in draws_of((view.own, *view.others)))
        returns[view.seats] = sum(for_each, np.zeros(len(own)))[view.seats]
    return returns
