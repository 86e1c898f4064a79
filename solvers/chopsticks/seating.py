"""Any agent as strategies on a graph: what each seat may draw, and the profiles that come of the draws."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo.envs.base.agent import Agent, as_mixture, as_policy, parts_of, seat_agents
from handzoo.solvers.chopsticks.best_response import BEST, Profile, Reachable, Strategy
from handzoo.solvers.chopsticks.horizon import Values

MAX_WORK = 30_000_000  # Moves × seats × the other seats' draws.


class MixedStrategy(NamedTuple):
    """A seat draws one of `parts` for a whole episode. A plain policy has one part."""

    parts: tuple[Strategy, ...]
    weights: tuple[float, ...]


class Draw(NamedTuple):
    """One way that several seats' draws can fall."""

    probability: float
    profile: Profile


class View(NamedTuple):
    """The table as all of `seats` see it, so that one traversal serves them all."""

    seats: list[int]
    own: MixedStrategy
    others: tuple[MixedStrategy, ...]  # From the left.


Seating = Sequence[MixedStrategy]

RESPONDER = MixedStrategy((BEST,), (1.0,))


def seating(space: Reachable, agent: Agent) -> Seating:
    """What each seat plays.

    Each distinct policy is asked once, and seats that have the same agent get the same object.
    """
    agents = seat_agents(agent, space.game.players)
    strategies = {id(part): space.strategy_of(as_policy(part)) for part in parts_of(agent)}
    mixed = {}
    for each in agents:
        mixture = as_mixture(each)
        mixed[id(each)] = MixedStrategy(
            tuple(strategies[id(part)] for part in mixture.parts), mixture.weights
        )
    return [mixed[id(each)] for each in agents]


def left_of(seat: int, table: Seating) -> tuple[MixedStrategy, ...]:
    """The other seats, from this one's left round the table."""
    return (*table[seat + 1 :], *table[:seat])


def views(own: Seating, others: Seating) -> list[View]:
    """Each seat of `own`, with `others` in the rest. Seats that see the same table share a view."""
    found: dict[tuple[int, ...], View] = {}
    for seat, strategy in enumerate(own):
        rest = left_of(seat, others)
        key = tuple(map(id, (strategy, *rest)))
        view = found.setdefault(key, View([], strategy, rest))
        view.seats.append(seat)
    return list(found.values())


def draw_count(table: Seating) -> int:
    """The number of ways that these seats' draws can fall."""
    return math.prod(len(mixed.parts) for mixed in table)


def can_enumerate(space: Reachable, others: Seating) -> bool:
    """Whether a traversal for each of these seats' draws is within MAX_WORK."""
    draws = draw_count(others)
    return draws == 1 or len(space.graph.moves.target) * space.game.players * draws <= MAX_WORK


def draws_of(table: Seating) -> list[Draw]:
    """Every way that these seats' draws can fall. Each seat draws apart from the others."""
    weights = itertools.product(*(mixed.weights for mixed in table))
    profiles = itertools.product(*(mixed.parts for mixed in table))
    return [Draw(math.prod(each), profile) for each, profile in zip(weights, profiles, strict=True)]


def view_returns(space: Reachable, own: MixedStrategy, others: Seating) -> Values:
    """The return of `own` in each seat, with `others` to its left. A RESPONDER is told their draws."""
    total = np.zeros(space.game.players)
    for draw in draws_of((own, *others)):
        total += draw.probability * space.returns(draw.profile)
    return total


def expected_returns(space: Reachable, own: Seating, others: Seating) -> Values | None:
    """The return of each seat of `own` with `others` in the rest, or None if they have too many draws."""
    all_views = views(own, others)
    if not all(can_enumerate(space, view.others) for view in all_views):
        return None
    returns = np.empty(len(own))
    for view in all_views:
        returns[view.seats] = view_returns(space, view.own, view.others)[view.seats]
    return returns
