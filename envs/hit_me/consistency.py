"""Whether play could have led to a state, for states that come from outside."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import inlined, kernel
from handzoo.envs.base.seats import seat_after, small_index
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.rules import HIDDEN, MAX_HITS, MAX_RANK, Rules, State


def are_possible(rules: Rules, states: NDArray[np.void]) -> NDArray[np.bool_]:
    """Whether play could have led to each state. A hidden card may be 0, which stands for an unknown one."""
    possible = np.empty(len(states), np.bool_)
    _check(rules, states, np.empty(2 * MAX_RANK, np.int16), possible)
    return possible


@kernel
def are_all_dealt(rules: Rules, states: Any) -> bool:
    """Whether every seat of every state has its hidden card."""
    dealt = True
    for state in states:
        for seat in range(rules.players):
            dealt &= state.seats[seat].cards[HIDDEN] != 0
    return dealt


@kernel
def _check(rules: Rules, states: Any, counts: NDArray[np.int16], possible: NDArray[np.bool_]) -> None:
    largest_gain = abs(logic.score_gain(rules, logic.worst_total(rules), True))
    for index in range(len(states)):
        state = states[index]
        possible[index] = (
            0 <= state.dealer < rules.players
            and 0 <= state.to_move < rules.players
            and _cards_add_up(rules, state, counts)
            and _standing_fits(rules, state, largest_gain)
            and (state.terminated or _turns_fit(rules, state))
        )


@inlined
def _cards_add_up(rules: Rules, state: State, counts: NDArray[np.int16]) -> bool:
    """Each hand agrees with its `hits` and `visible`, and all of them with `gone`. `counts` is scratch."""
    counts[:] = 0
    for seat in range(rules.players):
        hand = state.seats[seat]
        if not 0 <= hand.hits <= rules.max_hits - hand.held:
            return False
        visible = 0
        for place in range(2 + hand.hits):
            card = np.int64(hand.cards[place])
            if abs(card) > rules.max_rank or (place != HIDDEN and card == 0):
                return False
            counts[small_index(logic.kind_of(rules, int(card)))] += card != 0
            visible += int(card) * (place != HIDDEN)
        strays = False
        for place in range(2 + MAX_HITS):
            strays |= (place >= 2 + hand.hits) & (hand.cards[place] != 0)
        if strays or visible != hand.visible:
            return False
    fits = abs(np.int64(state.next_card)) <= rules.max_rank
    for kind in range(2 * rules.max_rank):
        is_next = state.next_card == logic.card_of(rules, kind)
        fits &= (counts[kind] == state.gone[kind]) & (counts[kind] + is_next <= rules.copies)
    return bool(fits)


@inlined
def _standing_fits(rules: Rules, state: State, largest_gain: int) -> bool:
    """The rounds played so far could have given these scores."""
    played = rules.rounds - state.rounds_left
    most = played * largest_gain
    least = -most if rules.mode == logic.SIGNED_TOTAL else 0
    fits = 0 <= played <= rules.rounds
    total = 0
    for seat in range(rules.players):
        hand = state.seats[seat]
        fits &= (least <= hand.score <= most) & (0 <= hand.deal_order <= rules.players)
        total += hand.score
    return bool(fits and (rules.mode != logic.MATCH or total >= played))


@inlined
def _turns_fit(rules: Rules, state: State) -> bool:
    """Those before the mover have been asked once more than it has, unless they were done by then."""
    mover = state.seats[state.to_move]
    fits = state.rounds_left > 0 and logic.may_act(rules, mover.held, mover.hits)
    asked = mover.hits + 1
    for distance in range(1, rules.players + 1):
        seat = seat_after(state.dealer, distance, rules.players)
        asked -= seat == state.to_move
        fits &= state.seats[seat].hits < asked if state.seats[seat].held else state.seats[seat].hits == asked
    return bool(fits)
