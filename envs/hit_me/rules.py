"""The rules of Hit Me. A card is its signed value; 0 stands for no card, or an unknown one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined
from handzoo.envs.base.rng import advance, scramble, two_below
from handzoo.envs.base.seats import place_score, seat_after, small_index

MAX_PLAYERS = 20
MAX_HITS = 10
MAX_RANK = 13
HOLD, HIT = 0, 1
HIDDEN, FIRST_UP = 0, 1  # Places in a seat's cards.
MODES = ("round", "match", "running_total", "signed_total", "winner_deals")
ROUND, MATCH, RUNNING_TOTAL, SIGNED_TOTAL, WINNER_DEALS = range(len(MODES))

SEAT = np.dtype(
    [
        ("score", np.int32),
        ("visible", np.int16),  # The sum of the face-up cards.
        ("hits", np.int8),
        ("held", np.bool_),
        ("deal_order", np.int8),  # `players` for the latest dealer, less for earlier ones, 0 for never.
        ("cards", np.int8, (2 + MAX_HITS,)),
        ("shown", np.int8, (2 + MAX_HITS,)),  # The cards of the last finished round.
    ],
    align=True,
)
STATE = np.dtype(
    [
        ("rng", np.uint64),
        ("deck_rng", np.uint64),  # Seeded anew each round, so that no deck depends on earlier play.
        ("rounds_left", np.int32),  # The present round included.
        ("to_move", np.int8),
        ("dealer", np.int8),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
        ("next_card", np.int8),  # Drawn next in place of a random card, if not 0.
        ("gone", np.int16, (2 * MAX_RANK,)),  # Copies dealt this round, by kind.
        ("seats", SEAT, (MAX_PLAYERS,)),
    ],
    align=True,
)
State = Any  # One record of STATE.


class Rules(NamedTuple):
    """The flags as compiled code takes them."""

    players: int
    max_hits: int
    max_rank: int
    copies: int  # Of each signed value.
    mode: int
    rounds: int


@inlined
def kind_of(rules: Rules, card: int) -> int:
    """A card's place among the values −max_rank … −1, 1 … max_rank."""
    return card + rules.max_rank - (card > 0)


@inlined
def card_of(rules: Rules, kind: int) -> int:
    """The inverse of `kind_of`."""
    return kind - rules.max_rank + (kind >= rules.max_rank)


@inlined
def total(state: State, seat: int) -> int:
    """The sum of a seat's cards, the hidden one included."""
    return int(state.seats[seat].visible + state.seats[seat].cards[HIDDEN])


@inlined
def may_act(rules: Rules, held: bool, hits: int) -> bool:
    """Whether a seat is still asked to hit or hold in this round."""
    return (not held) & (hits < rules.max_hits)


@inlined
def is_out(state: State, seat: int) -> bool:
    """No seat leaves before the end."""
    return False


@inlined
def round_cost(hand_total: int) -> int:
    """The lowest cost wins the round."""
    return abs(hand_total)


@inlined
def score_gain(rules: Rules, hand_total: int, won: bool) -> int:
    """What a round adds to a seat's score."""
    if rules.mode == MATCH:
        return int(won)
    if rules.mode == WINNER_DEALS:
        return 0
    return hand_total if rules.mode == SIGNED_TOTAL else round_cost(hand_total)


@inlined
def standing_cost(rules: Rules, score: int) -> int:
    """The lowest cost is first at the end."""
    return -score if rules.mode == MATCH else abs(score)


@inlined
def worst_total(rules: Rules) -> int:
    """The farthest from zero that a hand can be: the highest cards of one colour."""
    worst = 0
    for place in range(2 + rules.max_hits):
        worst += max(rules.max_rank - place // rules.copies, 0)
    return worst


@inlined
def draw(rules: Rules, state: State) -> int:
    """The top card of the deck, which stays in it until `give` is called."""
    if state.next_card:
        card = state.next_card
        state.next_card = 0
        return int(card)
    # Rejection sampling: pick any card of the whole deck, until it is one that has not been dealt.
    while True:
        state.deck_rng = advance(state.deck_rng)
        kind, copy = two_below(state.deck_rng, 2 * rules.max_rank, rules.copies)
        if copy >= state.gone[kind]:
            return card_of(rules, kind)


@inlined
def give(rules: Rules, state: State, seat: int, place: int, card: int) -> None:
    """Move a card from the deck to a place in a seat's hand."""
    state.gone[small_index(kind_of(rules, card))] += 1
    state.seats[seat].cards[place] = card
    if place != HIDDEN:
        state.seats[seat].visible += card


@inlined
def gather_cards(rules: Rules, state: State) -> None:
    """Put every card back in the deck, and give the turn to the dealer's left."""
    for kind in range(2 * MAX_RANK):
        state.gone[kind] = 0
    state.to_move = seat_after(state.dealer, 1, rules.players)
    for seat in range(rules.players):
        hand = state.seats[seat]
        for place in range(2 + MAX_HITS):
            hand.cards[place] = 0
        hand.visible = hand.hits = 0
        hand.held = False


@inlined
def deal_card(rules: Rules, state: State, number: int) -> None:
    """Deal the `number`th of a round's opening cards: one face down to each seat, then one face up."""
    place = FIRST_UP if number >= rules.players else HIDDEN
    seat = seat_after(state.dealer, number - place * rules.players + 1, rules.players)
    give(rules, state, seat, place, draw(rules, state))


@inlined
def deal(rules: Rules, state: State, dealer: int) -> None:
    """Begin a round, from a whole deck."""
    state.dealer = dealer
    last_dealt = state.seats[dealer].deal_order
    for seat in range(rules.players):
        state.seats[seat].deal_order -= state.seats[seat].deal_order > last_dealt
    state.seats[dealer].deal_order = rules.players
    state.rng = advance(state.rng)
    state.deck_rng = scramble(state.rng)
    gather_cards(rules, state)
    for number in range(2 * rules.players):
        deal_card(rules, state, number)


@inlined
def start(rules: Rules, state: State) -> None:
    """Begin an episode. The last seat deals first."""
    state.rounds_left = rules.rounds
    state.terminated = state.truncated = False
    state.next_card = 0
    for seat in range(rules.players):
        state.seats[seat].score = state.seats[seat].deal_order = 0
        for place in range(2 + MAX_HITS):
            state.seats[seat].shown[place] = 0
    deal(rules, state, rules.players - 1)


@inlined
def is_legal(rules: Rules, state: State, action: int) -> bool:
    """A seat that is asked may always hit or hold."""
    return (action == HOLD) | (action == HIT)


@inlined
def write_mask(rules: Rules, state: State, mask: NDArray[np.int8]) -> None:
    """Both actions are always legal."""
    mask[HOLD] = mask[HIT] = 1


@inlined
def act(rules: Rules, state: State, action: int) -> bool:
    """Hit or hold, and pass the turn. False when nobody is left to act."""
    mover = small_index(state.to_move)
    hand = state.seats[mover]
    if action == HIT:
        hand.hits += 1
        give(rules, state, mover, small_index(FIRST_UP + hand.hits), draw(rules, state))
    else:
        hand.held = True
    # From the farthest seat to the nearest, with no early exit for the processor to guess wrong.
    following = mover
    anyone = False
    for distance in range(rules.players, 0, -1):
        seat = seat_after(mover, distance, rules.players)
        is_asked = may_act(rules, state.seats[seat].held, state.seats[seat].hits)
        following = seat if is_asked else following
        anyone |= is_asked
    state.to_move = following
    return anyone


@inlined
def play(rules: Rules, state: State, action: int, rewards: NDArray[Any]) -> None:
    """Make a legal move, and add what it pays each seat to `rewards`."""
    if act(rules, state, action):
        return
    next_dealer = settle_round(rules, state, rewards)
    if state.rounds_left > 0:
        deal(rules, state, next_dealer)
    else:
        state.terminated = True
        _pay_final_standing(rules, state, rewards)


@inlined
def settle_round(rules: Rules, state: State, rewards: NDArray[Any]) -> int:
    """Show the cards, update the standing and pay what is due now. Returns the next dealer."""
    best = round_cost(total(state, 0))
    for seat in range(1, rules.players):
        best = min(best, round_cost(total(state, seat)))
    winners = 0
    for seat in range(rules.players):
        winners += round_cost(total(state, seat)) == best
    for seat in range(rules.players):
        hand = state.seats[seat]
        won = round_cost(total(state, seat)) == best
        hand.score += score_gain(rules, total(state, seat), won)
        for place in range(2 + rules.max_hits):
            hand.shown[place] = hand.cards[place]
        if rules.players == 1:
            rewards[seat] -= 0 if rules.mode == SIGNED_TOTAL else best
        elif rules.mode == WINNER_DEALS:
            rewards[seat] += place_score(won, winners, rules.players)
    state.rounds_left -= 1
    if rules.mode == WINNER_DEALS:
        return _winner_who_dealt_longest_ago(rules, state, best)
    return seat_after(state.dealer, 1, rules.players)


@inlined
def forfeit(rules: Rules, state: State, rewards: NDArray[Any]) -> None:
    """End the episode with the worst result for the seat to move, in all that is not yet paid."""
    state.terminated = True
    if rules.players == 1:
        unpaid_rounds = rules.rounds if rules.mode == SIGNED_TOTAL else state.rounds_left
        rewards[0] -= worst_total(rules) * unpaid_rounds
        return
    payments = state.rounds_left if rules.mode == WINNER_DEALS else 1
    for seat in range(rules.players):
        rewards[seat] += payments * place_score(seat != state.to_move, rules.players - 1, rules.players)


@inlined
def _winner_who_dealt_longest_ago(rules: Rules, state: State, best: int) -> int:
    chosen = 0
    earliest = rules.players + 1
    for distance in range(1, rules.players + 1):
        seat = seat_after(state.dealer, distance, rules.players)
        if round_cost(total(state, seat)) == best and state.seats[seat].deal_order < earliest:
            chosen = seat
            earliest = state.seats[seat].deal_order
    return chosen


@inlined
def _pay_final_standing(rules: Rules, state: State, rewards: NDArray[Any]) -> None:
    best = standing_cost(rules, state.seats[0].score)
    if rules.players == 1:
        rewards[0] -= best if rules.mode == SIGNED_TOTAL else 0
    elif rules.mode != WINNER_DEALS:
        for seat in range(1, rules.players):
            best = min(best, standing_cost(rules, state.seats[seat].score))
        leaders = 0
        for seat in range(rules.players):
            leaders += standing_cost(rules, state.seats[seat].score) == best
        for seat in range(rules.players):
            is_first = standing_cost(rules, state.seats[seat].score) == best
            rewards[seat] += place_score(is_first, leaders, rules.players)
