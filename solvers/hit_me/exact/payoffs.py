"""A round's payoffs by the hands' totals, from the values of the standings that follow it.

Where a by-seat agent makes the seats differ, a value is kept for each *rotation*: the seat in position 0.
"""

import numpy as np

from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.arrays import Doubles, Indices
from handzoo.solvers.hit_me.public.standings import (
    Outcomes,
    all_keys,
    keys_of,
    possible_totals,
    reach_of_totals,
)


def next_places(rules: Rules, outcomes: Outcomes) -> Indices:
    """Where in `all_keys` each outcome leads."""
    return np.searchsorted(all_keys(rules), keys_of(rules, outcomes.standings))


def next_rotations(outcomes: Outcomes, rotation: int, rotations: int) -> Indices:
    """The rotation after each outcome. Where seats need not be told apart, `rotations` is 1."""
    return np.asarray((rotation + outcomes.next_positions.argmin(axis=1)) % rotations)


def payoffs_of(rules: Rules, outcomes: Outcomes, values: Doubles, rotation: int = 0) -> Doubles:
    """Each position's reward plus the value of what follows, as (positions, totals, totals, ...).

    `values` is by standing and position, and may have an axis of rotations between those two.
    """
    values = values.reshape(len(values), -1, rules.players)
    places = next_places(rules, outcomes)
    rotations = next_rotations(outcomes, rotation, values.shape[1])
    by_outcome = outcomes.rewards + values[places[:, None], rotations[:, None], outcomes.next_positions]
    reach = reach_of_totals(rules)
    payoffs = np.zeros((rules.players,) + (2 * reach + 1,) * rules.players)
    payoffs[(slice(None), *(possible_totals(rules) + reach).T)] = by_outcome.T
    return payoffs
