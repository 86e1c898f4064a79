"""Reading single fields of an observation in compiled code, which is far quicker than decoding all of it."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from handzoo.core.errors import HandzooError
from handzoo.core.jit import inlined
from handzoo.envs.hit_me import observation
from handzoo.envs.hit_me.observation import Floats, score_scale
from handzoo.envs.hit_me.rules import Rules


class Places(NamedTuple):
    """Where fields start. `dealer` to `visible` are the observer's, and the next seat's are `seat` on."""

    hidden: int
    unseen: int
    total: int
    dealer: int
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
    return int(np.rint(np.float32(value) * np.float32(scale)))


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
