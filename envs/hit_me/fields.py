"""Reading an observation in compiled code: single fields, or all of it."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import inlined, kernel
from handzoo.envs.hit_me import observation
from handzoo.envs.hit_me.observation import Floats, score_scale
from handzoo.envs.hit_me.rules import FIRST_UP, HIDDEN, ROUND, Rules, give


class Places(NamedTuple):
    """Where fields start. `dealer` to `visible` are the observer's, and the next seat's are `seat` on."""

    hidden: int
    unseen: int
    total: int
    dealer: int
    to_move: int
    held: int
    cards: int
    visible: int
    rounds_left: int
    scores: int
    deal_order: int
    seat: int


@functools.cache
def places_in(rules: Rules) -> Places:
    layout, item = observation.layout(rules), np.dtype(np.float32).itemsize
    seat = layout["seats"].base
    starts = {name: field[1] for name, field in (layout.fields or {}).items()}
    starts |= {name: starts["seats"] + field[1] for name, field in (seat.fields or {}).items()}
    starts["seat"] = seat.itemsize
    return Places(*(starts.get(name, 0) // item for name in Places._fields))


def checked_rows(rules: Rules, observations: ArrayLike) -> Floats:
    rows, width = np.require(observations, np.float32, ["C", "W"]), observation.size(rules)
    if rows.ndim != 2 or rows.shape[1] != width:
        raise HandzooError(
            f"This agent takes observations of shape (n, {width}), not {rows.shape}. "
            "Was it loaded with the env's flags?"
        )
    return rows


def hit_or_hold(hits: ArrayLike) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """Probabilities of both actions, from those of a hit."""
    chance = np.asarray(hits, np.float64)
    return np.stack([1 - chance, chance], axis=1)


@inlined
def whole(value: float, scale: int) -> int:
    scaled = np.float32(value) * np.float32(scale)
    return int(np.rint(scaled if abs(scaled) < 1e9 else np.float32(0)))  # NaN has no whole number.


@inlined
def hidden_card(rules: Rules, at: Places, row: Floats) -> int:
    return whole(row[at.total] - row[at.visible], rules.max_rank)


@inlined
def up_card(rules: Rules, at: Places, row: Floats, seat: int, place: int) -> int:
    """The `place`th up card of the seat this far to the observer's left, or 0."""
    return whole(row[at.cards + seat * at.seat + place], rules.max_rank)


@inlined
def score(rules: Rules, at: Places, row: Floats, seat: int) -> int:
    return whole(row[at.scores + seat], score_scale(rules))


@kernel
def decode(rules: Rules, at: Places, rows: Floats, states: NDArray[np.void]) -> None:
    """Into blank states. Only the fields that the rest follow from are read."""
    for index in range(len(states)):
        state, row, most = states[index], rows[index], rules.max_rank
        state.terminated = True
        give(
            rules,
            state,
            0,
            HIDDEN,
            min(max(hidden_card(rules, at, row), -most), most) or 1,
        )
        for seat in range(rules.players):
            hand, start = state.seats[seat], seat * at.seat
            for place in range(1 + rules.max_hits):
                card = min(max(up_card(rules, at, row, seat, place), -most), most)
                if card == 0:
                    break
                give(rules, state, seat, FIRST_UP + place, card)
                hand.hits = place
            hand.held = row[at.held + start] > 0.5
            if row[at.dealer + start] > 0.5:
                state.dealer = seat
            if row[at.to_move + start] > 0.5:
                state.to_move, state.terminated = seat, False
            if rules.mode != ROUND:
                hand.score = score(rules, at, row, seat)
                hand.deal_order = whole(row[at.deal_order + seat], rules.players)
        is_round = rules.mode == ROUND
        state.rounds_left = (
            int(not state.terminated) if is_round else whole(row[at.rounds_left], rules.rounds)
        )
