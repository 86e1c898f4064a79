"""Stacked decks, and the cards shown in the last round."""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.core.jit import kernel
from handzoo.envs.base.flags import whole_number
from handzoo.envs.base.game import States
from handzoo.envs.base.set_up import SetUp
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe


class StackedDecks(SetUp):
    """The option `deck` of `reset`, and `info["last_round"]`."""

    options = ("deck",)
    _stack: list[int]  # The stacked cards that this round has yet to draw.

    def __init__(self, game: HitMe, rules: Any, states: States, options: Mapping[str, Any]) -> None:
        self.game = game
        self.watches = game.rounds > 1
        self._rounds_left = game.rounds
        self._shown = _nothing_shown(game.players, game.max_hits)
        if "deck" in options:
            self._stacks = _checked_stacks(game, options["deck"])
            self.steers = bool(self._stacks)
        SetUp.__init__(self, game, rules, states, options)
        if self.steers:
            self._redeal(states)

    def before_move(self, states: States, action: int) -> None:
        if self._stack and action == logic.HIT:
            states["next_card"] = self._stack.pop(0)

    def after_move(self, states: States) -> bool:
        shown = self._shown.copy()
        rounds_left = _shown_copier()(states, shown)
        if rounds_left == self._rounds_left:
            return False
        self._rounds_left = rounds_left
        self._shown = shown
        if self.steers and self._rounds_left:
            self._redeal(states)
        return True

    def info(self) -> dict[str, Any]:
        return {"last_round": self._shown.copy()}

    def _redeal(self, states: States) -> None:
        """Deal a fresh round again from its stacked cards, if it has any."""
        self._stack = self._stacks.pop(0) if self._stacks else []
        if self._stack:
            logic.gather_cards(self.game.rules, states[0])
            for number in range(2 * self.game.players):
                states["next_card"] = self._stack.pop(0) if self._stack else 0
                logic.deal_card(self.game.rules, states[0], number)


@functools.cache
def _nothing_shown(players: int, max_hits: int) -> NDArray[np.int8]:
    return np.zeros((players, 2 + max_hits), np.int8)


@functools.cache
def _shown_copier() -> Any:
    """Indexing records from Python would take longer than a move. The kernel returns the rounds left."""

    def copy_shown(states: States, out: NDArray[np.int8]) -> Any:
        for seat in range(out.shape[0]):
            for place in range(out.shape[1]):
                out[seat, place] = states[0].seats[seat].shown[place]
        return states[0].rounds_left

    compiled: Any = kernel(copy_shown)
    return compiled.compile((numba.from_dtype(logic.STATE)[::1], numba.int8[:, ::1]))


def _is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _checked_stacks(game: HitMe, deck: Any) -> list[list[int]]:
    """The cards to put on top of the deck in each round."""
    if not _is_list(deck):
        raise HandzooError(f"deck must be a list of cards, or one such list for each round, not {deck!r}.")
    rounds = deck if all(map(_is_list, deck)) else [deck]
    if len(rounds) > game.rounds:
        raise HandzooError(f"deck stacks {len(rounds)} rounds, but the episode has {game.rounds}.")
    limit = game.max_rank
    copies = game.rules.copies
    stacks = [[whole_number("A card in deck", card, -limit, limit) for card in cards] for cards in rounds]
    for stack in stacks:
        for card, count in collections.Counter(stack).items():
            if card == 0:
                raise HandzooError(f"deck holds a 0, but cards are ±1 to ±{limit}.")
            if count > copies:
                raise HandzooError(f"deck holds {count} of {card:+}, but the game has only {copies}.")
    return stacks
