"""Solved strategies as policies, which find their place from the observation alone."""

import dataclasses

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.jit import internal_inlined, kernel
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.fields import (
    Places,
    checked_rows,
    hidden_card,
    hit_or_hold,
    places_in,
    score,
    up_card,
    whole,
)
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import Floats
from handzoo.envs.hit_me.rules import ROUND, WINNER_DEALS, Rules
from handzoo.solvers.hit_me.exact.cfr import CERTAIN
from handzoo.solvers.hit_me.exact.equilibrium import StrategyTable, is_mirrored
from handzoo.solvers.hit_me.exact.solo import SoloTable, is_hit
from handzoo.solvers.hit_me.exact.standings import with_figure
from handzoo.solvers.hit_me.exact.tree import Array

NOWHERE = -1


@dataclasses.dataclass(frozen=True, eq=False)
class SolvedPolicy(PolicyAgent):
    is_trusted = True

    game: HitMe
    table: StrategyTable | SoloTable = dataclasses.field(repr=False)
    may_mirror: bool = True

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rules = self.game.rules
        rows, at = checked_rows(rules, observations), places_in(rules)
        hits = np.empty(len(rows))
        if isinstance(self.table, StrategyTable):
            _look_up(rules, at, self.table, self.may_mirror and is_mirrored(rules), rows, hits)
        else:
            _look_up_alone(rules, at, self.table, rows, np.empty(2 * rules.max_rank, np.int64), hits)
        if (lost := hits == NOWHERE).any():
            if np.asarray(action_masks)[lost].any():
                raise HandzooError(f"An observation cannot arise in {self.game}. Are the flags the env's?")
            hits[lost] = 0
        return hit_or_hold(hits)


@internal_inlined
def _first_seat(rules: Rules, at: Places, row: Floats) -> int:
    """How far to the observer's left the seat sits that is asked first."""
    dealer = 0
    for seat in range(rules.players):
        dealer = seat if row[at.dealer + seat * at.seat] > 0 else dealer
    return seat_after(dealer, 1, rules.players)


@internal_inlined
def _standing(rules: Rules, at: Places, keys: Array, row: Floats, first: int) -> int:
    if len(keys) == 2 or rules.mode == ROUND:
        return 1
    key = whole(row[at.rounds_left], rules.rounds)
    for position in range(rules.players):
        seat = seat_after(first, position, rules.players)
        order = whole(row[at.deal_order + seat], rules.players)
        key = with_figure(rules, key, order if rules.mode == WINNER_DEALS else score(rules, at, row, seat))
    low, high = 1, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if keys[low] == key else NOWHERE


@internal_inlined
def _node(rules: Rules, at: Places, table: StrategyTable, row: Floats, first: int, sign: int) -> int:
    """Follow the links by each mover's next up card, or hold, until a mover has done neither."""
    opening = 0
    for position in range(rules.players):
        card = sign * up_card(rules, at, row, seat_after(first, position, rules.players), 0)
        if not -rules.max_rank <= card <= rules.max_rank:
            return NOWHERE
        opening = opening * (2 * rules.max_rank + 1) + card + rules.max_rank
    node, hits_followed = table.roots[opening], 0  # Four bits for each position.
    while node != NOWHERE and table.fork_of[node] != NOWHERE:
        fork = table.fork_of[node]
        seat, shift = seat_after(first, table.movers[fork], rules.players), 4 * table.movers[fork]
        hits_followed += 1 << shift
        card = sign * up_card(rules, at, row, seat, (hits_followed >> shift) & 15)
        if card == 0 and not row[at.held + seat * at.seat] > 0:
            break
        node = (
            table.children[fork, card + rules.max_rank]
            if -rules.max_rank <= card <= rules.max_rank
            else NOWHERE
        )
    return int(node)


@internal_inlined
def _is_same_from(start: int, row: Floats, other: Floats) -> bool:
    differences = 0
    for place in range(np.uint64(start), np.uint64(len(row))):
        differences += row[place] != other[place]
    return differences == 0


def locate(rules: Rules, table: StrategyTable, observations: Observations) -> Array:
    """Each observation's standing, node and lane in a table that is not mirrored, or NOWHERE."""
    found = np.empty((3, len(observations)), np.int64)
    _locate(rules, places_in(rules), table, checked_rows(rules, observations), found)
    return found


@kernel
def _locate(rules: Rules, at: Places, table: StrategyTable, rows: Floats, found: Array) -> None:
    for index in range(len(rows)):
        row = rows[index]
        first = _first_seat(rules, at, row)
        found[0, index] = _standing(rules, at, table.keys, row, first)
        found[1, index] = _node(rules, at, table, row, first, np.int64(1))  # type: ignore[arg-type]
        found[2, index] = hidden_card(rules, at, row) + rules.max_rank


@kernel
def _look_up(
    rules: Rules, at: Places, table: StrategyTable, mirrored: bool, rows: Floats, hits: Array
) -> None:
    sign, standing, node = 1, NOWHERE, NOWHERE
    for index in range(len(rows)):
        row = rows[index]
        # A scorer asks about every hidden card of one position in turn.
        if index == 0 or not _is_same_from(at.dealer, row, rows[index - 1]):
            first = _first_seat(rules, at, row)
            sign = -1 if mirrored and up_card(rules, at, row, first, 0) > 0 else 1
            standing = _standing(rules, at, table.keys, row, first)
            node = _node(rules, at, table, row, first, sign)
        hidden = sign * hidden_card(rules, at, row)
        if standing == NOWHERE or node == NOWHERE or not -rules.max_rank <= hidden <= rules.max_rank:
            hits[index] = NOWHERE
        else:
            hits[index] = table.strategies[table.table_of[standing], node, hidden + rules.max_rank] * (
                1 / CERTAIN
            )


@kernel
def _look_up_alone(
    rules: Rules, at: Places, table: SoloTable, rows: Floats, hand: Array, hits: Array
) -> None:
    for index in range(len(rows)):
        row, cards, is_possible = rows[index], 0, True
        for kind in range(len(hand)):
            hand[kind] = rules.copies - whole(row[at.unseen + kind], rules.copies)
            is_possible &= 0 <= hand[kind] <= rules.copies
            cards += hand[kind]
        standing = _standing(rules, at, table.keys, row, 0)
        if is_possible and standing != NOWHERE and 2 <= cards <= rules.max_hits + 1:
            hits[index] = is_hit(rules, table, standing - 1, hand, cards)
        else:
            hits[index] = NOWHERE
