"""Hit Me as an OpenSpiel state, in which every card is a chance node."""

from collections.abc import Callable
from typing import Any

import numpy as np

from handzoo.envs.adapters.spiel import Outline, SpielState, pyspiel  # type: ignore[attr-defined]
from handzoo.envs.base.game import States
from handzoo.envs.base.seats import seat_name
from handzoo.envs.base.tally import uncounted
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe


class HitMeState(SpielState):
    """A chance outcome is a kind of card, from 0 for the highest red one."""

    game: HitMe

    def __init__(self, spiel_game: Any, states: States | None = None) -> None:
        super().__init__(spiel_game, states)
        self._to_deal = 0  # The round's opening cards that chance has yet to deal.
        self._is_drawing = False  # Whether a hit waits for its card.
        self._face_down: dict[int, int] = {}  # By seat, where in the history this round's card was dealt.
        if states is None:
            self._take_back_the_deal()

    @staticmethod
    def outline(game: HitMe) -> Outline:
        decisions = game.rounds * game.players * game.max_hits
        payments = game.rounds if game.mode == "winner_deals" or game.players == 1 else 1
        lowest, highest = game.return_range if game.players == 1 else (-payments, payments)
        return Outline(
            longest=decisions,
            lowest_return=lowest,
            highest_return=highest,
            chance_outcomes=2 * game.max_rank,
            pays_on_the_way=payments > 1,
            chance_nodes=decisions + 2 * game.rounds * game.players,
            has_perfect_recall=game.rounds == 1,
        )

    @staticmethod
    def seated(game: HitMe, decoded: States) -> States:
        seats = decoded["seats"][0, : game.players]
        last = game.players - 1
        if game.mode == "winner_deals":
            # The last seat dealt first, so it may always be the one that dealt longest ago.
            turn = last - int(np.where(seats["deal_order"], seats["deal_order"], np.inf).argmin())
        else:
            turn = last + game.rounds - int(decoded["rounds_left"][0]) - int(decoded["dealer"][0])
        seats[:] = np.roll(seats, turn)
        for name in ("dealer", "to_move"):
            decoded[name] = (int(decoded[name][0]) + turn) % game.players
        return decoded

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.CHANCE) if self._to_deal or self._is_drawing else super().current_player()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        left = self._in_deck()
        stock = int(left.sum())
        return [(kind, count / stock) for kind, count in enumerate(left.tolist()) if count]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> Any:
        """The same play, with the other seats' hidden cards dealt again from those unseen by `player`."""
        history = self.history()
        places = [] if self.is_terminal() else [at for seat, at in self._face_down.items() if seat != player]
        in_deck = self._in_deck()
        stock = np.repeat(np.arange(len(in_deck)), in_deck).tolist() + [history[at] for at in places]
        stock.sort()  # Or the same dice would betray the true cards.
        for at in places:
            history[at] = stock.pop(min(int(sampler() * len(stock)), len(stock) - 1))
        state = self.get_game().new_initial_state()
        with uncounted():
            for action in history:
                state.apply_action(action)
        return state

    def words_for(self, player: int, with_recall: bool) -> str:
        """Like the env's observation, this holds the whole round, and of earlier ones only the standing."""
        lines = [f"seen by {seat_name(player)}", self.game.describe(self.states[0], player)]
        if self.game.mode == "winner_deals":
            lines.append(f"order of dealing: {self.states['seats']['deal_order'][0, : self.game.players]}")
        if self._is_drawing:
            lines.append("drawing")
        return "\n".join(lines)

    def _in_deck(self) -> Any:
        """The copies of each kind of card that have not been dealt."""
        return self.game.rules.copies - self.states["gone"][0, : 2 * self.game.max_rank]

    def _legal_actions(self, player: int) -> list[int]:
        return [logic.HOLD, logic.HIT]

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"card {logic.card_of(self.game.rules, action):+}"
        return super()._action_to_string(player, action)

    def _apply_action(self, action: int) -> None:
        if self._to_deal or self._is_drawing:
            self._draw(action)
        elif action == logic.HIT and not self.is_terminal():
            self._is_drawing = True
            self._rewards = np.zeros(self.game.players)
        else:
            self._play(action)

    def _draw(self, kind: int) -> None:
        game = self.game
        if not 0 <= kind < 2 * game.max_rank or self.states["gone"][0, kind] == game.rules.copies:
            raise self._illegal(kind)
        self.states["next_card"] = logic.card_of(game.rules, kind)
        if self._is_drawing:
            self._is_drawing = False
            self._play(logic.HIT)
        else:
            number = 2 * game.players - self._to_deal
            if number < game.players:
                seat = (int(self.states["dealer"][0]) + 1 + number) % game.players
                self._face_down = self._face_down | {seat: self.move_number()}
            logic.deal_card(game.rules, self.states[0], number)
            self._to_deal -= 1

    def _play(self, action: int) -> None:
        rounds_left = self.states["rounds_left"][0]
        super()._apply_action(action)
        if 0 < self.states["rounds_left"][0] < rounds_left:
            self._take_back_the_deal()

    def _take_back_the_deal(self) -> None:
        """The rules deal a round by themselves, but here each card must come from a chance node."""
        logic.gather_cards(self.game.rules, self.states[0])
        self._to_deal = 2 * self.game.players
        self._face_down = {}
