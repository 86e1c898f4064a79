"""Hit Me on lists of cards, dealt from decks whose order the caller gives."""

import math
import random
from dataclasses import dataclass, field

from tests.envs.naive.scores import scores

HOLD, HIT = 0, 1


@dataclass
class HitMe:
    players: int = 2
    max_hits: int = 5
    max_rank: int = 10
    decks: int | None = None
    mode: str = "round"
    rounds: int | None = None

    stacks: list[list[int]] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False

    def __post_init__(self) -> None:
        self.decks = self.decks or math.ceil(self.players * (2 + self.max_hits) / (4 * self.max_rank))
        self.rounds = 1 if self.mode == "round" else self.rounds or self.players
        self.played = 0
        self.points = [0] * self.players
        self.dealer = self.players - 1
        self.dealers: list[int] = []
        self.last_round: list[list[int]] = [[] for _ in range(self.players)]

    def full_deck(self) -> list[int]:
        ranks = range(1, self.max_rank + 1)
        return [sign * rank for sign in (1, -1) for rank in ranks] * 2 * self.decks

    def shuffled(self, rng: random.Random) -> list[list[int]]:
        deck = self.full_deck()
        return [rng.sample(deck, len(deck)) for _ in range(self.rounds)]

    def start(self, stacks: list[list[int]]) -> "HitMe":
        self.stacks = stacks
        self._deal()
        return self

    def legal(self) -> list[int]:
        return [] if self.terminated else [HOLD, HIT]

    def step(self, action: int) -> list[float]:
        seat = self.waiting.pop(0)
        if action == HIT:
            self.cards[seat].append(self.deck.pop(0))
            if len(self.cards[seat]) < 2 + self.max_hits:
                self.waiting.append(seat)
        else:
            self.held.add(seat)
        return [0.0] * self.players if self.waiting else self._end_round()

    def forfeit(self) -> list[float]:
        self.terminated = True
        left = self.rounds - self.played
        if self.players > 1:
            others = [seat for seat in range(self.players) if seat != self.to_move]
            times = left if self.mode == "winner_deals" else 1
            return [times * score for score in scores(self.players, others)]
        worst = sum(sorted(self.full_deck())[-(2 + self.max_hits) :])
        return [-worst * (self.rounds if self.mode == "signed_total" else left)]

    @property
    def to_move(self) -> int:
        return self.waiting[0]

    def _from_dealers_left(self) -> list[int]:
        return [(self.dealer + 1 + step) % self.players for step in range(self.players)]

    def _deal(self) -> None:
        self.deck = list(self.stacks[self.played])
        self.dealers.append(self.dealer)
        self.waiting = self._from_dealers_left()
        self.held: set[int] = set()
        self.cards: list[list[int]] = [[] for _ in range(self.players)]
        for seat in self.waiting * 2:
            self.cards[seat].append(self.deck.pop(0))

    def _end_round(self) -> list[float]:
        totals = [sum(hand) for hand in self.cards]
        winners = _lowest([abs(total) for total in totals])
        self.last_round = self.cards
        self.played += 1
        self.terminated = self.played == self.rounds
        for seat, total in enumerate(totals):
            gains = {"match": int(seat in winners), "running_total": abs(total), "signed_total": total}
            self.points[seat] += gains.get(self.mode, 0)
        rewards = self._pay(totals, winners)
        if not self.terminated:
            self.dealer = self._next_dealer(winners)
            self._deal()
        return rewards

    def _pay(self, totals: list[int], winners: list[int]) -> list[float]:
        if self.players == 1:
            if self.mode != "signed_total":
                return [-abs(totals[0])]
            return [-abs(self.points[0]) if self.terminated else 0]
        if self.mode in ("round", "winner_deals"):
            return scores(self.players, winners)
        if not self.terminated:
            return [0.0] * self.players
        costs = [-points if self.mode == "match" else abs(points) for points in self.points]
        return scores(self.players, _lowest(costs))

    def _next_dealer(self, winners: list[int]) -> int:
        order = self._from_dealers_left()
        if self.mode != "winner_deals":
            return order[0]
        last_deal = {seat: index for index, seat in enumerate(self.dealers)}
        return min((seat for seat in order if seat in winners), key=lambda seat: last_deal.get(seat, -1))


def _lowest(values: list[int]) -> list[int]:
    return [seat for seat, value in enumerate(values) if value == min(values)]
