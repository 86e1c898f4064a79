"""From the env's observations to nodes of the public tree."""

from typing import NamedTuple

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.jit import inlined, kernel
from handzoo.core.mlp import Floats
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.fields import Places, hidden_card, places_in, score, up_card, whole
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import FIRST_UP, ROUND, STATE, WINNER_DEALS, Rules, kind_of
from handzoo.solvers.hit_me.arrays import Indices
from handzoo.solvers.hit_me.public.standings import set_figure
from handzoo.solvers.hit_me.public.tree import NO_CARD, OVER, Node, Nodes, replay_into

NO_DECISION = -1


class Located(NamedTuple):
    """Where a batch of observations is in the public tree."""

    nodes: Nodes  # Neighbouring observations that differ only in the hidden card share one.
    node_of: Indices  # By observation.
    hidden_kinds: Indices  # By observation.


def locate(game: HitMe, observations: Floats) -> Located:
    """Find the node and the hidden card of each observation, in which the observer must be to move."""
    found = Located(
        nodes=np.empty(len(observations), STATE),
        node_of=np.empty(len(observations), np.int64),
        hidden_kinds=np.empty(len(observations), np.int64),
    )
    count = _locate(game.rules, places_in(game.rules), observations, np.zeros(1, STATE), found)
    if count == NO_DECISION:
        raise HandzooError(f"Nobody is to move in this observation of {game}.")
    return found._replace(nodes=found.nodes[:count])


@kernel
def _locate(rules: Rules, at: Places, rows: Floats, scratch: Nodes, out: Located) -> int:
    """Returns the number of nodes, or NO_DECISION."""
    count = 0
    for index in range(len(rows)):
        row = rows[index]
        if index == 0 or not is_same_node(at, row, rows[index - 1]):
            if not read_node(rules, at, row, scratch[0], out.nodes[count]):
                return NO_DECISION
            count += 1
        out.node_of[index] = count - 1
        out.hidden_kinds[index] = hidden_kind(rules, at, row)
    return count


@inlined
def is_same_node(at: Places, row: Floats, other: Floats) -> bool:
    """Scorers ask about one node with each hidden card in turn, so this saves most of the work."""
    differences = 0
    for place in range(np.uint64(at.dealer), np.uint64(len(row))):
        differences += row[place] != other[place]
    return differences == 0


@inlined
def first_seat(rules: Rules, at: Places, row: Floats) -> int:
    """How far to the observer's left position 0 is."""
    dealer = 0
    for seat in range(rules.players):
        dealer = seat if row[at.dealer + seat * at.seat] > 0 else dealer
    return seat_after(dealer, 1, rules.players)


@inlined
def figure_in(rules: Rules, at: Places, row: Floats, seat: int) -> int:
    """The figure of the seat this far to the observer's left."""
    if rules.mode == ROUND:
        return 0
    if rules.mode == WINNER_DEALS:
        return whole(row[at.deal_order + seat], rules.players)
    return score(rules, at, row, seat)


@inlined
def hidden_kind(rules: Rules, at: Places, row: Floats) -> int:
    """The kind of the observer's hidden card, read from its observation."""
    return kind_of(rules, _within_deck(rules, hidden_card(rules, at, row)))


@inlined
def read_node(rules: Rules, at: Places, row: Floats, scratch: Node, out: Node) -> bool:
    """Returns whether anyone is to move. `scratch` must be blank, or have served only here."""
    scratch.dealer = rules.players - 1
    scratch.rounds_left = 1
    if rules.mode != ROUND:
        scratch.rounds_left = min(whole(row[at.rounds_left], rules.rounds), rules.rounds)
    first = first_seat(rules, at, row)
    for position in range(rules.players):
        seat = seat_after(first, position, rules.players)
        hand = scratch.seats[position]
        hand.held = row[at.held + seat * at.seat] > 0
        for place in range(1 + rules.max_hits):
            hand.cards[FIRST_UP + place] = _within_deck(rules, up_card(rules, at, row, seat, place))
        if hand.cards[FIRST_UP] == NO_CARD:
            return False
        set_figure(rules, scratch, position, figure_in(rules, at, row, seat))
    replay_into(rules, out, scratch)
    return bool((out.to_move != OVER) & (out.rounds_left >= 1))


@inlined
def _within_deck(rules: Rules, card: int) -> int:
    """An observation may hold anything, and compiled code checks no bounds."""
    return min(max(card, -rules.max_rank), rules.max_rank)
