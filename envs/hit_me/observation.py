"""What a seat sees in Hit Me: all that it has seen this round, what it would work out, and the standing.

Distances from zero come as thermometers, which read the same for red and black hands, so a network
learns each case once.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined
from handzoo.core.simd import add_up, if_above, load, store_first, width_of
from handzoo.envs.base.seats import seat_after, small_index
from handzoo.envs.hit_me.rules import FIRST_UP, HIDDEN, MATCH, ROUND, WINNER_DEALS, Rules, State, total

Floats = NDArray[np.float32]

# Enough for every kind of card and every place. A load runs on into later fields, which are never stored.
KINDS = width_of(32, np.float32)
PLACES = width_of(16, np.float32)
COUNTING = np.arange(32, dtype=np.float32)
AS_FLOAT = np.array([0, 1], np.float32)  # A look-up is quicker than converting a truth value.


@functools.cache
def layout(rules: Rules) -> np.dtype[np.void]:
    """One observation as a record, in the order that `write_observation` fills it."""
    kinds = 2 * rules.max_rank
    places = 1 + rules.max_hits
    seat = [
        ("dealer", ()),
        ("to_move", ()),
        ("held", ()),
        ("hits", (places,)),
        ("cards", (places,)),
        ("ranks", (places,)),
        ("visible", ()),
        ("visible_distance", (kinds,)),
    ]
    own = [("hidden", (kinds,)), ("unseen", (kinds,)), ("total", ()), ("distance", (kinds,)), ("odds", ())]
    standing = [("rounds_left", ()), ("scores", (rules.players,)), ("deal_order", (rules.players,))]

    def floats(fields: list[tuple[str, tuple[int, ...]]]) -> list[tuple[object, ...]]:
        return [(name, np.float32, shape) for name, shape in fields]

    seats = ("seats", np.dtype(floats(seat)), (rules.players,))
    return np.dtype([*floats(own), seats, *floats(standing if rules.mode != ROUND else [])])


def size(rules: Rules) -> int:
    """The length of an observation."""
    return layout(rules).itemsize // np.dtype(np.float32).itemsize


@inlined
def score_scale(rules: Rules) -> int:
    """What a score is divided by in an observation."""
    return rules.rounds if rules.mode == MATCH else rules.rounds * rules.max_rank


@inlined
def write_observation(rules: Rules, state: State, observer: int, out: Floats) -> None:
    """Fill all of `out`. Each helper writes from the place `at` on, and returns the next place."""
    observer = small_index(observer)
    dealer = state.dealer
    mover = -1 if state.terminated else state.to_move
    at = _write_own(rules, state, observer, out)
    for distance in range(rules.players):
        seat = seat_after(observer, distance, rules.players)
        out[np.uint64(at)] = AS_FLOAT[np.uint8(seat == dealer)]
        out[np.uint64(at + 1)] = AS_FLOAT[np.uint8(seat == mover)]
        at = _write_hand(rules, state, seat, out, at + 2)
    if rules.mode != ROUND:
        out[at] = state.rounds_left / rules.rounds
        for distance in range(rules.players):
            hand = state.seats[seat_after(observer, distance, rules.players)]
            deal_order = hand.deal_order if rules.mode == WINNER_DEALS else 0
            out[at + 1 + distance] = hand.score / score_scale(rules)
            out[at + 1 + rules.players + distance] = deal_order / rules.players


@inlined
def _write_own(rules: Rules, state: State, observer: int, out: Floats) -> int:
    """The fields from `hidden` to `odds`. `kind`, `card` and `unseen` have a SIMD lane for each kind."""
    kinds = 2 * rules.max_rank
    own_total = total(state, observer)
    kind = load(COUNTING, 0, KINDS)
    card = kind - rules.max_rank + (rules.max_rank - 1 < kind)
    store_first(out, 0, kinds, card == state.seats[observer].cards[HIDDEN])
    # Counted in whole numbers and scaled last, so that no rounding can betray a hidden card.
    unseen = rules.copies - load(state.gone, 0, KINDS)
    for distance in range(1, rules.players):
        unseen = unseen + (card == state.seats[seat_after(observer, distance, rules.players)].cards[HIDDEN])
    store_first(out, kinds, kinds, unseen / rules.copies)
    at = _write_sum(rules, own_total, out, 2 * kinds)
    helpful = unseen * (abs(card + own_total) < abs(np.float32(own_total)))
    # The lanes past the last kind hold other fields, and must not be summed.
    helpful = if_above(kind, kinds - 1, 0, helpful)
    unseen = if_above(kind, kinds - 1, 0, unseen)
    out[np.uint64(at)] = add_up(helpful) / max(add_up(unseen), np.float32(1))
    return at + 1


@inlined
def _write_hand(rules: Rules, state: State, seat: int, out: Floats, at: int) -> int:
    """A seat's fields from `held` on."""
    hand = state.seats[seat]
    places = 1 + rules.max_hits
    out[np.uint64(at)] = AS_FLOAT[np.uint8(hand.held)]
    at += 1
    cards = load(hand.cards, FIRST_UP, PLACES) / rules.max_rank
    store_first(out, at, places, load(COUNTING, 0, PLACES) == hand.hits)
    store_first(out, at + places, places, cards)
    store_first(out, at + 2 * places, places, abs(cards))
    return _write_sum(rules, hand.visible, out, at + 3 * places)


@inlined
def _write_sum(rules: Rules, value: int, out: Floats, at: int) -> int:
    """A sum of cards, and the thermometer of its distance from zero."""
    out[np.uint64(at)] = np.float32(value) / np.float32(rules.max_rank)
    store_first(out, at + 1, 2 * rules.max_rank, load(COUNTING, 0, KINDS) < abs(np.float32(value)))
    return at + 1 + 2 * rules.max_rank
