"""Solved strategies as policies, which find their place from the observation alone."""

import dataclasses
from typing import ClassVar, NamedTuple, Self

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors
from handzoo.core.jit import inlined, kernel
from handzoo.core.mlp import Floats
from handzoo.envs.base.agent import HasWeights, PolicyAgent
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.fields import (
    Places,
    checked_rows,
    hidden_card,
    hit_or_hold,
    places_in,
    up_card,
    whole,
)
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.arrays import Array, Indices
from handzoo.solvers.hit_me.exact.solo import SoloTable, blank_table, is_hit
from handzoo.solvers.hit_me.exact.table import CERTAIN, NOWHERE, StrategyTable, is_mirrored, is_sound
from handzoo.solvers.hit_me.public.positions import figure_in, first_seat, is_same_node
from handzoo.solvers.hit_me.public.standings import (
    GAME_OVER,
    Standings,
    from_keys,
    keys_of,
    reach_of_totals,
    with_figure,
)
from handzoo.solvers.hit_me.public.tree import NO_CARD

HIT_BITS = 4  # Enough to count one seat's hits.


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
        """The table's arrays, with each standing spelt out in place of its key."""
        tensors = self.table._asdict()
        tensors |= from_keys(self.game.rules, tensors.pop("keys")[1:])._asdict()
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
        if not is_sound(game.rules, table):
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
        return from_keys(rules, self.table.keys[1:])._asdict() | {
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
    standings = Standings(tensors["rounds_left"], tensors["figures"])
    if not standings.size or standings.figures.shape != (standings.size, game.players):
        raise ValueError(f"its standings do not fit {game}")
    return np.insert(keys_of(game.rules, standings), 0, GAME_OVER)


class Found(NamedTuple):
    """Where each of a batch of observations is in a table, or NOWHERE."""

    places: Indices  # Of its standing, among the keys.
    nodes: Indices
    lanes: Indices


def find_in_table(rules: Rules, table: StrategyTable, observations: Observations) -> Found:
    """For a table that is not mirrored."""
    found = Found(*np.empty((3, len(observations)), np.int64))
    _find(rules, places_in(rules), table, checked_rows(rules, observations), found)
    return found


@kernel
def _find(rules: Rules, at: Places, table: StrategyTable, rows: Floats, out: Found) -> None:
    for index in range(len(rows)):
        row = rows[index]
        out.places[index] = _place_of_standing(rules, at, table.keys, row)
        # A literal sign would have `_node` compiled twice.
        out.nodes[index] = _node(rules, at, table, row, np.int64(1))  # type: ignore[arg-type]
        out.lanes[index] = hidden_card(rules, at, row) + rules.max_rank


@kernel
def _look_up(
    rules: Rules, at: Places, table: StrategyTable, mirrored: bool, rows: Floats, hits: Array
) -> None:
    sign = 1  # Or -1, where the table holds this node with the colours swapped.
    place = node = NOWHERE
    for index in range(len(rows)):
        row = rows[index]
        if index == 0 or not is_same_node(at, row, rows[index - 1]):
            sign = -1 if mirrored and up_card(rules, at, row, first_seat(rules, at, row), 0) > 0 else 1
            place = _place_of_standing(rules, at, table.keys, row)
            node = _node(rules, at, table, row, sign)
        hidden = sign * hidden_card(rules, at, row)
        if place == NOWHERE or node == NOWHERE or abs(hidden) > rules.max_rank:
            hits[index] = NOWHERE
        else:
            stored = table.strategies[table.table_of[place], node, hidden + rules.max_rank]
            hits[index] = stored * (1 / CERTAIN)


@kernel
def _look_up_alone(
    rules: Rules, at: Places, table: SoloTable, rows: Floats, hand: Array, hits: Array
) -> None:
    for index in range(len(rows)):
        row = rows[index]
        cards = 0
        is_possible = True
        for kind in range(len(hand)):
            hand[kind] = rules.copies - whole(row[at.unseen + kind], rules.copies)
            is_possible &= 0 <= hand[kind] <= rules.copies
            cards += hand[kind]
        place = _place_of_standing(rules, at, table.keys, row)
        if is_possible and place != NOWHERE and 2 <= cards <= rules.max_hits + 1:
            hits[index] = is_hit(rules, table, place - 1, hand, cards)
        else:
            hits[index] = NOWHERE


@inlined
def _place_of_standing(rules: Rules, at: Places, keys: Array, row: Floats) -> int:
    if len(keys) == 2:  # GAME_OVER, and one table for every round.
        return 1
    first = first_seat(rules, at, row)
    key = whole(row[at.rounds_left], rules.rounds)
    for position in range(rules.players):
        key = with_figure(rules, key, figure_in(rules, at, row, seat_after(first, position, rules.players)))
    low, high = 1, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if keys[low] == key else NOWHERE


@inlined
def _node(rules: Rules, at: Places, table: StrategyTable, row: Floats, sign: int) -> int:
    """Follow the links by each mover's next up card, or hold, until a mover has done neither."""
    first = first_seat(rules, at, row)
    opening = 0
    for position in range(rules.players):
        card = sign * up_card(rules, at, row, seat_after(first, position, rules.players), 0)
        if abs(card) > rules.max_rank:
            return NOWHERE
        opening = opening * (2 * rules.max_rank + 1) + card + rules.max_rank

    node = table.roots[opening]
    moves_followed = 0  # HIT_BITS for each position, since a kernel cannot allocate an array.
    while node != NOWHERE and table.fork_of[node] != NOWHERE:
        fork = table.fork_of[node]
        seat = seat_after(first, table.movers[fork], rules.players)
        shift = HIT_BITS * table.movers[fork]
        moves_followed += 1 << shift
        card = sign * up_card(rules, at, row, seat, (moves_followed >> shift) % (1 << HIT_BITS))
        if card == NO_CARD and not row[at.held + seat * at.seat] > 0:
            break
        node = table.children[fork, card + rules.max_rank] if abs(card) <= rules.max_rank else NOWHERE
    return int(node)
