"""Hit Me as an AEC env, with stacked decks."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from handzoo.envs.aec import TurnEnv
from handzoo.envs.errors import HandzooError
from handzoo.envs.flags import whole_number
from handzoo.envs.game import States
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe


class HitMeEnv(TurnEnv):
    game: HitMe
    reset_options = ("deck",)

    @property
    def cards(self) -> list[list[int]]:
        """Each seat's cards, the hidden one first. For tests and tools, never for a player."""
        return self.game.cards(self.game_state[0])

    def fresh_infos(self) -> dict[str, dict[str, Any]]:
        return {agent: {"last_round": self._shown.copy()} for agent in self.possible_agents}

    def _set_up(self, states: States, options: dict[str, Any]) -> None:
        self._stacks = _checked_stacks(self.game, options["deck"]) if "deck" in options else []
        super()._set_up(states, options)
        self._rounds_left = self.game.rounds
        self._shown = np.zeros((self.game.players, 2 + self.game.max_hits), np.int8)
        self._redeal(states)

    def _play(self, action: int) -> int:
        if self._stack and action == logic.HIT:
            self._states["next_card"] = self._stack.pop(0)
        outcome: int = self._loops.play(self._rules, self._states, action, False, self._payments)
        # The last round ends only with the episode, which saves reading the state at every move.
        if (outcome < 0 or self._rounds_left > 1) and self._states["rounds_left"].item() < self._rounds_left:
            self._rounds_left -= 1
            players, places = self._shown.shape
            self._shown = self._states["seats"]["shown"][0, :players, :places].copy()
            self.infos = self.fresh_infos()
            if outcome >= 0:
                self._redeal(self._states)
        return outcome

    def _redeal(self, states: States) -> None:
        """Deal a fresh round again from its stacked cards, if it has any."""
        self._stack = self._stacks.pop(0) if self._stacks else []
        if self._stack:
            logic.gather_cards(self.game.rules, states[0])
            for number in range(2 * self.game.players):
                states["next_card"] = self._stack.pop(0) if self._stack else 0
                logic.deal_card(self.game.rules, states[0], number)


def _is_list(value: object) -> bool:
    return (isinstance(value, Sequence) and not isinstance(value, str | bytes)) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _checked_stacks(game: HitMe, deck: Any) -> list[list[int]]:
    if not _is_list(deck):
        raise HandzooError(f"deck must be a list of cards, or one such list for each round, not {deck!r}.")
    rounds = deck if all(map(_is_list, deck)) else [deck]
    if len(rounds) > game.rounds:
        raise HandzooError(f"deck stacks {len(rounds)} rounds, but the episode has {game.rounds}.")
    limit, copies = game.max_rank, game.rules.copies
    stacks = [[whole_number("A card in deck", card, -limit, limit) for card in cards] for cards in rounds]
    for stack in stacks:
        for card, count in collections.Counter(stack).items():
            if card == 0:
                raise HandzooError(f"deck holds a 0, but cards are ±1 to ±{limit}.")
            if count > copies:
                raise HandzooError(f"deck holds {count} of {card:+}, but the game has only {copies}.")
    return stacks
