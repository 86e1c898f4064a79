"""What each result of a round is worth to one seat: its reward, plus the value of the next standing.

Within a round the stakes are scaled to lie in −1 to 1, which changes no decision. One network then serves a
round on which everything hangs and one on which little does.

A set of winners has a bit for each seat, counted from the viewer.
"""

import functools
from typing import NamedTuple

import numpy as np

from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.arrays import Array, Doubles, Indices
from handzoo.solvers.hit_me.public.standings import Standings, first_standing, keeps_totals, keys_of, settle
from handzoo.solvers.hit_me.public.value_table import Values, cells_of

VIEWER = 1  # The viewer's bit in a set of winners.
LEAST_SCALE = 1e-3


class Stakes(NamedTuple):
    """For a batch of nodes. A game pays by `by_winners`, or if it keeps totals, by the other two."""

    by_winners: Floats  # (nodes, sets of winners)
    values: Values
    next_positions: Indices  # By position.


class Scales(NamedTuple):
    """For each node, a payoff is `middle + scale * its scaled payoff`."""

    middle: Doubles
    scale: Doubles


def scaled_stakes(rules: Rules, values: Values, standings: Standings, viewers: Array) -> Stakes:
    """The stakes of rounds at these standings, for the seats at these positions."""
    if keeps_totals(rules):
        return _by_totals(rules, values, len(viewers))
    payoffs = _by_winners(rules, values, standings, viewers, with_rewards=True)
    middle, scale = _middle_and_scale(payoffs)
    return Stakes((payoffs - middle[:, None]) / scale[:, None], values, _next_positions(rules))


def later_stakes(rules: Rules, values: Values, standings: Standings, viewers: Array) -> Stakes:
    """Only what `values` holds for the next standing: with no reward, and not scaled."""
    if keeps_totals(rules):
        return _by_totals(rules, values, len(viewers))
    payoffs = _by_winners(rules, values, standings, viewers, with_rewards=False)
    return Stakes(payoffs, values, _next_positions(rules))


def scales_of(rules: Rules, values: Values, standings: Standings, viewers: Array) -> Scales:
    """How `scaled_stakes` scales these rounds."""
    if keeps_totals(rules):
        return Scales(np.zeros(len(viewers)), np.ones(len(viewers)))
    middle, scale = _middle_and_scale(_by_winners(rules, values, standings, viewers, with_rewards=True))
    return Scales(middle.astype(np.float64), scale.astype(np.float64))


def _middle_and_scale(by_winners: Floats) -> tuple[Floats, Floats]:
    # Sets come first here, because numpy is slow to reduce along a short last axis.
    with_a_winner = np.ascontiguousarray(by_winners.T[1:])
    high = with_a_winner.max(axis=0)
    low = with_a_winner.min(axis=0)
    return (high + low) / 2, np.maximum((high - low) / 2, LEAST_SCALE)


def _by_winners(
    rules: Rules, values: Values, standings: Standings, viewers: Array, *, with_rewards: bool
) -> Floats:
    """Settle each distinct round with each set of winners, who have totals of 0 where the rest have 1."""
    sets = 1 << rules.players
    rounds = keys_of(rules, standings) * rules.players + viewers
    _, distinct, round_of = np.unique(rounds, return_index=True, return_inverse=True)
    positions = viewers[distinct].repeat(sets).astype(np.int64)
    winners = np.arange(len(positions)) % sets
    distances = (np.arange(rules.players) - positions[:, None]) % rules.players
    is_winner = winners[:, None] >> distances & 1
    outcomes = settle(rules, standings.take(distinct).repeat(sets), 1 - is_winner)

    later = values[cells_of(rules, outcomes.standings, outcomes.next_position_of(positions))]
    payoffs = np.where(outcomes.standings.rounds_left > 0, later, np.float32(0))
    if with_rewards:
        payoffs += outcomes.rewards[np.arange(len(positions)), positions].astype(np.float32)
    return payoffs.reshape(-1, sets).take(round_of, axis=0)


def _by_totals(rules: Rules, values: Values, count: int) -> Stakes:
    return Stakes(np.empty((count, 0), np.float32), values, _next_positions(rules))


@functools.lru_cache(maxsize=8)
def _next_positions(rules: Rules) -> Indices:
    """After a tie. Where totals are kept, the deal moves on in that way after every showdown."""
    two_rounds = rules._replace(rounds=2)
    outcomes = settle(two_rounds, first_standing(two_rounds), np.zeros((1, rules.players), np.int64))
    return np.asarray(outcomes.next_positions[0])
