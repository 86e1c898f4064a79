"""Solved strategies as policies, which find their place from the observation alone."""

import dataclasses
from typing import ClassVar, Self

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors
from handzoo.core.jit import internal_inlined, kernel
from handzoo.envs.base.agent import HasWeights, PolicyAgent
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
from handzoo.solvers.hit_me.exact.showdown import reach_of_totals
from handzoo.solvers.hit_me.exact.solo import SoloTable, blank_table, is_hit
from handzoo.solvers.hit_me.exact.standings import OVER, keys_of, standings_of, with_figure
from handzoo.solvers.hit_me.exact.tree import Array

NOWHERE = -1


@dataclasses.dataclass(frozen=True, eq=False)
class SolvedPolicy(PolicyAgent, HasWeights):
    """Plays a table with a probability for every information set: an equilibrium, or a best response."""

    kind: ClassVar[str] = "hit_me_strategy_table"
    is_trusted = True

    game: HitMe
    table: StrategyTable = dataclasses.field(repr=False)
    may_mirror: bool = True  # Whether the table leaves out openings that mirror others, where any do.

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rules = self.game.rules
        rows = checked_rows(rules, observations)
        hits = np.empty(len(rows))
        _look_up(rules, places_in(rules), self.table, self.may_mirror and is_mirrored(rules), rows, hits)
        return _probabilities(self.game, hits, action_masks)

    def tensors(self) -> Tensors:
        """The table's arrays, with a plain row for each standing in place of its key."""
        tensors = self.table._asdict()
        tensors["standings"] = standings_of(self.game.rules, tensors.pop("keys")[1:])
        tensors["table_of"] = self.table.table_of[1:]
        tensors["may_mirror"] = np.array([self.may_mirror])
        return tensors

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: HitMe, /) -> Self:
        """The policy that `tensors` wrote. Raises ValueError if the arrays do not fit the game."""
        table = StrategyTable(
            strategies=tensors["strategies"],
            keys=_stored_keys(game, tensors),
            table_of=np.insert(tensors["table_of"], 0, 0),
            roots=tensors["roots"],
            fork_of=tensors["fork_of"],
            movers=tensors["movers"],
            children=tensors["children"],
        )
        if not _is_sound(game, table):
            raise ValueError(f"its strategy table does not fit {game}")
        return cls(game, table, bool(tensors["may_mirror"].item()))


@dataclasses.dataclass(frozen=True, eq=False)
class SoloPolicy(PolicyAgent, HasWeights):
    """Plays the optimum for one player."""

    kind: ClassVar[str] = "hit_me_solo_table"
    is_trusted = True

    game: HitMe
    table: SoloTable = dataclasses.field(repr=False)

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rules = self.game.rules
        rows = checked_rows(rules, observations)
        hand = np.empty(2 * rules.max_rank, np.int64)
        hits = np.empty(len(rows))
        _look_up_alone(rules, places_in(rules), self.table, rows, hand, hits)
        return _probabilities(self.game, hits, action_masks)

    def tensors(self) -> Tensors:
        """By standing: the value of holding at each total, and a bit for each hand that says to hit."""
        rules = self.game.rules
        return {
            "standings": standings_of(rules, self.table.keys[1:]),
            "holds": self.table.holds[:, : 2 * reach_of_totals(rules) + 1],
            "hits": self.table.hits,
        }

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: HitMe, /) -> Self:
        """The policy that `tensors` wrote. Raises ValueError if the arrays do not fit the game."""
        table = blank_table(game.rules, _stored_keys(game, tensors))
        holds = table.holds[:, : 2 * reach_of_totals(game.rules) + 1]
        if (tensors["holds"].shape, tensors["hits"].shape) != (holds.shape, table.hits.shape):
            raise ValueError(f"its table of hands does not fit {game}")
        holds[:] = tensors["holds"]
        table.hits[:] = tensors["hits"]
        return cls(game, table)


def _probabilities(game: HitMe, hits: Array, action_masks: Masks) -> Probabilities:
    is_lost = hits == NOWHERE
    if is_lost.any():
        if np.asarray(action_masks)[is_lost].any():
            raise HandzooError(f"An observation cannot arise in {game}. Are the flags the env's?")
        hits[is_lost] = 0
    return hit_or_hold(hits)


def _stored_keys(game: HitMe, tensors: Tensors) -> Array:
    standings = tensors["standings"]
    if not len(standings) or standings.shape[1:] != (1 + game.players,):
        raise ValueError(f"its standings do not fit {game}")
    return np.insert(keys_of(game.rules, standings), 0, OVER)


def _is_sound(game: HitMe, table: StrategyTable) -> bool:
    """Whether every link leads onward and within the table. The compiled look-up checks no bounds."""
    lanes = 2 * game.max_rank + 1
    nodes = len(table.fork_of)
    forks = np.flatnonzero(table.fork_of != NOWHERE)
    return bool(
        table.strategies.shape[1:] == (nodes, lanes)
        and table.table_of.shape == table.keys.shape
        and table.roots.shape == (lanes**game.players,)
        and table.movers.shape == forks.shape
        and table.children.shape == (len(forks), lanes)
        and np.array_equal(table.fork_of[forks], np.arange(len(forks)))
        and ((table.table_of >= 0) & (table.table_of < len(table.strategies))).all()
        and ((table.movers >= 0) & (table.movers < game.players)).all()
        and ((table.roots >= NOWHERE) & (table.roots < nodes)).all()
        and ((table.children == NOWHERE) | (table.children > forks[:, None])).all()
        and (table.children < nodes).all()
    )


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
