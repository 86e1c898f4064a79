"""Hit Me in plain English."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from handzoo.envs.base.seats import seen_name
from handzoo.envs.hit_me.game import HitMe

SMALLER = "max_rank=3 and max_hits=1"
PASSES = "The deal passes to the next player after each round."
EPISODES = {
    "round": "There is one round.",
    "match": f"Each winner of a round scores 1. {PASSES} The highest score at the end wins.",
    "running_total": f"Each round adds your distance from zero to your score. {PASSES} The lowest score at "
    "the end wins, whoever won the rounds.",
    "signed_total": f"Each round adds your total, with its sign, to your score. {PASSES} The score closest "
    "to zero at the end wins, whoever won the rounds.",
    "winner_deals": "Each round is paid by itself, and its winner deals the next. After a tie, the tied "
    "player who dealt longest ago deals: one who has never dealt goes first, from the dealer's left.",
}


def rules(game: HitMe) -> list[str]:
    """The rules under the game's flags."""
    cards = 4 * game.max_rank * game.decks
    copies = game.rules.copies
    lines = [
        f"You are playing Hit Me, a card game for {_counted(game.players, 'player')}. The deck has "
        f"{cards} cards: {copies} of each value from -{game.max_rank} to +{game.max_rank}, with no 0.",
        "Each player gets one hidden card, which only they see, and one card face up. In turn, ending with "
        "the dealer, each player either hits, to take one more card face up, or holds. A hold is final for "
        f"the round, and a player may hit at most {_counted(game.max_hits, 'time')}.",
    ]
    if game.players == 1:
        aim = "the sum of all your totals" if game.mode == "signed_total" else "each round's total"
        lines.append(
            f"Your total is the sum of your cards. You lose a point for each step that {aim} is from zero."
        )
    else:
        lines.append(
            "When all have finished, each adds up all their cards, and the total closest to zero wins the "
            f"round. Tied players share the win. {EPISODES[game.mode]}"
        )
    if game.mode != "round":
        lines.append(f"The game has {_counted(game.rounds, 'round')}, each with a whole shuffled deck.")
    if game.players > 2:
        lines.append("Opponents are numbered in turn order, from the one after you.")
    return lines


def position(game: HitMe, state: np.void) -> list[str]:
    """Each player's cards and standing, starting with the observer's in seat 0."""
    lines = []
    if game.mode != "round":
        lines.append(f"Rounds finished: {game.rounds - state['rounds_left']} of {game.rounds}")
    for seat, cards in enumerate(game.cards(state)):
        facts = [*_cards(cards, is_own=seat == 0), *_standing(game, state, seat)]
        lines.append(f"{seen_name(seat, game.players)}: {', '.join(facts)}")
    return lines


def _cards(cards: list[int], is_own: bool) -> list[str]:
    hidden, *face_up = cards
    if is_own:
        return [f"{_signed(face_up)} face up", f"{hidden:+} hidden", f"total {sum(cards)}"]
    return [f"{_signed(face_up)} face up", f"showing {sum(face_up)}"]


def _standing(game: HitMe, state: np.void, seat: int) -> list[str]:
    hand = state["seats"][seat]
    is_dealer = seat == state["dealer"]
    facts = ["has held" if hand["held"] else f"{_counted(game.max_hits - hand['hits'], 'hit')} left"]
    if is_dealer:
        facts.append("dealer")
    if seat != 0 and seat == state["to_move"] and not state["terminated"]:
        facts.append("to move")
    if game.mode == "winner_deals" and not is_dealer:
        since = game.players - hand["deal_order"]
        facts.append(
            f"{_counted(since, 'player')} dealt more lately" if hand["deal_order"] else "never dealt"
        )
    elif game.mode not in ("round", "winner_deals"):
        facts.append(f"score {hand['score']}")
    return facts


def news(game: HitMe, before: np.void, after: np.void, info: Mapping[str, Any], seat: int) -> list[str]:
    """Everyone's cards, after the move that ends a round."""
    if after["rounds_left"] == before["rounds_left"]:
        return []
    lines = ["The round is over, and the cards are shown."]
    for place, padded in enumerate(np.roll(info["last_round"], -seat, axis=0).tolist()):
        hand = [card for card in padded if card]
        lines.append(f"{seen_name(place, game.players)}: {_signed(hand)}, total {sum(hand)}")
    return lines


def _signed(cards: list[int]) -> str:
    return " ".join(f"{card:+}" for card in cards)


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}" if count == 1 else f"{count} {thing}s"
