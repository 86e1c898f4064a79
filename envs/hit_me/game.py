"""Hit Me's flags and words."""

import dataclasses
import functools
import math
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.flags import flag
from handzoo.envs.base.game import Game, Modules, States
from handzoo.envs.base.seats import seat_name
from handzoo.envs.hit_me import fields, observation
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.consistency import are_all_dealt, are_possible


@dataclasses.dataclass(frozen=True, kw_only=True)
class HitMe(Game):
    """A card game in which the total nearest to zero wins, and each player has one hidden card.

    Example:
        >>> game = handzoo.game("hit_me", players=6, mode="match")
        >>> game.max_hits, game.decks, game.rounds
        (5, 2, 6)
    """

    name = "hit_me"
    id = "hit_me_v0"
    state_dtype = logic.STATE
    modules = Modules(logic, observation)
    shown = ("cards",)

    players: int = flag(2, "Seats at the table.", limits=(1, logic.MAX_PLAYERS))
    max_hits: int = flag(5, "Cards that a player may take.", limits=(1, logic.MAX_HITS))
    max_rank: int = flag(10, "The highest card.", limits=(1, logic.MAX_RANK))
    decks: int = flag(None, "Decks shuffled together; by default the fewest that last.", limits=(1, 100))
    mode: str = flag("round", "How rounds make an episode.", choices=logic.MODES)
    rounds: int = flag(None, "Rounds in an episode; by default one for each player.", limits=(1, 10_000))

    def __post_init__(self) -> None:
        super().__post_init__()
        needed = self.players * (2 + self.max_hits)
        fewest = math.ceil(needed / (4 * self.max_rank))
        object.__setattr__(self, "decks", self.decks or fewest)
        object.__setattr__(self, "rounds", self.rounds or (1 if self.mode == "round" else self.players))
        if self.decks < fewest:
            raise HandzooError(
                f"decks={self.decks} could run out: a round may need {needed} cards, "
                f"so decks must be from {fewest} to 100."
            )
        if self.mode == "round" and self.rounds != 1:
            raise HandzooError(f"rounds={self.rounds} needs one of the modes {', '.join(logic.MODES[1:])}.")

    @functools.cached_property
    def rules(self) -> logic.Rules:
        return logic.Rules(
            players=self.players,
            max_hits=self.max_hits,
            max_rank=self.max_rank,
            copies=2 * self.decks,
            mode=logic.MODES.index(self.mode),
            rounds=self.rounds,
        )

    @property
    def num_actions(self) -> int:
        return 2

    @functools.cached_property
    def observation_size(self) -> int:
        return observation.size(self.rules)

    @property
    def observation_range(self) -> tuple[float, float]:
        return -2.0 - self.max_hits, 2.0 + self.max_hits

    @property
    def return_range(self) -> tuple[float, float]:
        if self.players == 1:
            return -float(self.rounds * logic.worst_total(self.rules)), 0.0
        payments = self.rounds if self.mode == "winner_deals" else 1
        return -payments / (self.players - 1), payments

    def infos(self, states: States) -> dict[str, NDArray[Any]]:
        return {"last_round": states["seats"]["shown"][:, : self.players, : 2 + self.max_hits].copy()}

    def playable_states(self, states: States) -> States:
        states = super().playable_states(states)
        if not are_all_dealt(self.rules, states):
            raise HandzooError(
                "A state lacks a hidden card, as those from decode do. Get whole ones from sample_states."
            )
        return states

    def cards(self, state: np.void) -> list[list[int]]:
        """Every seat's cards, hidden ones included.

        Args:
            state: One state, such as `states[0]`.

        Returns:
            A list for each seat, with its hidden card first. That is 0 where the state does not know it.

        Example:
            >>> from handzoo.envs import hit_me_v0
            >>> env = hit_me_v0.env()
            >>> env.reset(options={"deck": [3, -7, 4, 5]})
            >>> env.game.cards(env.game_state[0])
            [[3, 4], [-7, 5]]
        """
        return [hand["cards"][: 2 + hand["hits"]].tolist() for hand in state["seats"][: self.players]]

    def round_number(self, state: np.void) -> int:
        """The round in progress, counted from 1; or the last, once it is over."""
        return min(self.rounds - int(state["rounds_left"]) + 1, self.rounds)

    def reveal(self, state: np.void) -> str:
        known = [seat for seat, cards in enumerate(self.cards(state)) if cards[logic.HIDDEN]]
        return self._in_words(state, known)

    def _describe(self, state: np.void, viewer: int | None) -> str:
        # A forfeit ends the episode with rounds left, and shows nothing.
        is_shown = state["rounds_left"] == 0
        return self._in_words(state, range(self.players) if is_shown else [viewer])

    def _in_words(self, state: np.void, known: Container[int | None]) -> str:
        """The table, with the hidden cards of the `known` seats face up."""
        lines = []
        if self.mode != "round":
            lines.append(f"round {self.round_number(state)} of {self.rounds}")
        for seat, cards in enumerate(self.cards(state)):
            hand = state["seats"][seat]
            is_known = seat in known
            words = [
                ">" if seat == state["to_move"] and not state["terminated"] else " ",
                f"{seat_name(seat)}:",
                f"[{cards[0]:+}]" if is_known else "[?]",
                *(f"{card:+}" for card in cards[1:]),
                f"= {sum(cards)}" if is_known else f"(showing {sum(cards[1:])})",
            ]
            notes = []
            if seat == state["dealer"]:
                notes.append("dealer")
            if hand["held"]:
                notes.append("held")
            if self.mode not in ("round", "winner_deals"):
                notes.append(f"score {hand['score']}")
            lines.append(", ".join([" ".join(words), *notes]))
        return "\n".join(lines)

    def _describe_action(self, state: np.void, action: int) -> str:
        return "hit" if action == logic.HIT else "hold"

    def _decode(self, observations: NDArray[np.float32]) -> States:
        states = np.zeros(len(observations), logic.STATE)
        fields.decode(self.rules, fields.places_in(self.rules), observations, states)
        return states

    def _in_range(self, states: States) -> NDArray[np.bool_]:
        return are_possible(self.rules, states)
