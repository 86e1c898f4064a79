"""From the env's observations to public positions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import compiled
from handzoo.envs.base.policy import Observations
from handzoo.envs.base.seats import seat_after
from handzoo.envs.hit_me.fields import Places, hidden_card, places_in, score, up_card, whole
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import ROUND, WINNER_DEALS, Rules, kind_of
from handzoo.solvers.hit_me.public.tree import NODE, OVER, Nodes, replay_one

Positions = tuple[Nodes, NDArray[np.int64], NDArray[np.int64]]


def read_positions(game: HitMe, observations: Observations) -> Positions:
    """The public positions, which of them each observation is at, and the kind of its hidden card."""
    nodes, (position, hidden) = np.zeros(len(observations), NODE), np.empty((2, len(observations)), np.int64)
    if (count := read_into(game.rules, places_in(game.rules), observations, nodes, position, hidden)) < 0:
        raise HandzooError(f"Nobody is to move in this observation of {game}.")
    return nodes[:count], position, hidden


@compiled
def read_into(rules: Rules, at: Places, rows: Observations, nodes: Nodes, position: Any, hidden: Any) -> int:
    """Returns the number of positions, or -1."""
    cards, held = np.empty((rules.players, 1 + rules.max_hits), np.int8), np.empty(rules.players, np.bool_)
    count, most = 0, rules.max_rank
    for index in range(len(rows)):
        # Scoring asks about one position with each hidden card in turn, and one pass answers them all.
        row, before, is_new = rows[index], rows[max(index - 1, 0)], index == 0
        for place in range(at.dealer, len(row)):
            is_new |= row[np.uint64(place)] != before[np.uint64(place)]
        count += is_new
        position[index], hidden[index] = (
            count - 1,
            kind_of(rules, min(max(hidden_card(rules, at, row), -most), most)),
        )
        if not is_new:
            continue
        node, dealer = nodes[count - 1], 0
        node.rounds_left = (
            1 if rules.mode == ROUND else min(whole(row[at.rounds_left], rules.rounds), rules.rounds)
        )
        for seat in range(rules.players):
            dealer = seat if row[at.dealer + seat * at.seat] > 0 else dealer
        # The observation goes round from the observer, and a position from the dealer's left.
        for each in range(rules.players):
            seat = seat_after(dealer, each + 1, rules.players)
            held[each] = row[at.held + seat * at.seat] > 0
            for place in range(1 + rules.max_hits):
                cards[each, place] = min(max(up_card(rules, at, row, seat, place), -most), most)
            if cards[each, 0] == 0:
                return -1
            if rules.mode == WINNER_DEALS:
                node.figures[each] = whole(row[at.deal_order + seat], rules.players)
            elif rules.mode != ROUND:
                node.figures[each] = score(rules, at, row, seat)
        replay_one(rules, node, cards, held)
        if node.to_move == OVER or node.rounds_left < 1:
            return -1
    return count
