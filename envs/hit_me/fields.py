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
    """Where the fields lie in an observation under these rules. An absent field is at 0."""
    layout = observation.layout(rules)
    item = np.dtype(np.float32).itemsize
    seat = layout["seats"].base
    starts = {name: field[1] for name, field in (layout.fields or {}).items()}
    starts |= {name: starts["seats"] + field[1] for name, field in (seat.fields or {}).items()}
    starts["seat"] = seat.itemsize
    return Places(*(starts.get(name, 0) // item for name in Places._fields))


def checked_rows(rules: Rules, observations: ArrayLike) -> Floats:
    """An agent's input as compiled code needs it. Only its shape is checked."""
    rows = np.require(observations, np.float32, ["C", "W"])
    width = observation.size(rules)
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
    """The whole number that was divided by `scale` to give `value`."""
    scaled = np.float32(value) * np.float32(scale)
    return int(np.rint(scaled if abs(scaled) < 1e9 else np.float32(0)))  # NaN has no whole number.


@inlined
def hidden_card(rules: Rules, at: Places, row: Floats) -> int:
    """The observer's hidden card."""
    return whole(row[at.total] - row[at.visible], rules.max_rank)


@inlined
def up_card(rules: Rules, at: Places, row: Floats, seat: int, place: int) -> int:
    """The `place`th up card of the seat this far to the observer's left, or 0."""
    return whole(row[at.cards + seat * at.seat + place], rules.max_rank)


@inlined
def score(rules: Rules, at: Places, row: Floats, seat: int) -> int:
    """The score of the seat this far to the observer's left."""
    return whole(row[at.scores + seat], score_scale(rules))


@kernel
def decode(rules: Rules, at: Places, rows: Floats, states: NDArray[np.void]) -> None:
    """Into blank states. Only the fields that the rest follow from are read.

    The rows may hold anything, so cards are clipped to the deck's range. The caller checks the result.
    """
    most = rules.max_rank
    for index in range(len(states)):
        state = states[index]
        row = rows[index]
        state.terminated = True  # Unless a seat turns out to be to move.
        hidden = min(max(hidden_card(rules, at, row), -most), most)
        give(rules, state, 0, HIDDEN, hidden or 1)
        for seat in range(rules.players):
            hand = state.seats[seat]
            start = seat * at.seat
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
                state.to_move = seat
                state.terminated = False
            if rules.mode != ROUND:
                hand.score = score(rules, at, row, seat)
                hand.deal_order = whole(row[at.deal_order + seat], rules.players)
        if rules.mode == ROUND:
            state.rounds_left = int(not state.terminated)
        else:
            state.rounds_left = whole(row[at.rounds_left], rules.rounds)
