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
    cards, copies = 4 * game.max_rank * game.decks, game.rules.copies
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
    return lines + ["Opponents are numbered in turn order, from the one after you."] * (game.players > 2)


def position(game: HitMe, state: np.void) -> list[str]:
    played = game.rounds - state["rounds_left"]
    lines = [f"Rounds finished: {played} of {game.rounds}"] * (game.mode != "round")
    for seat, (hidden, *up) in enumerate(game.cards(state)):
        hand = state["seats"][seat]
        facts = [f"{_signed(up)} face up"]
        facts += [f"showing {sum(up)}"] if seat else [f"{hidden:+} hidden", f"total {hidden + sum(up)}"]
        facts.append("has held" if hand["held"] else f"{_counted(game.max_hits - hand['hits'], 'hit')} left")
        facts += ["dealer"] * int(seat == state["dealer"])
        facts += ["to move"] * int(seat == state["to_move"] != 0 and not state["terminated"])
        if game.mode == "winner_deals" and seat != state["dealer"]:
            since = game.players - hand["deal_order"]
            facts.append(
                f"{_counted(since, 'player')} dealt more lately" if hand["deal_order"] else "never dealt"
            )
        elif game.mode not in ("round", "winner_deals"):
            facts.append(f"score {hand['score']}")
        lines.append(f"{seen_name(seat, game.players)}: {', '.join(facts)}")
    return lines


def news(game: HitMe, before: np.void, after: np.void, info: Mapping[str, Any], seat: int) -> list[str]:
    if after["rounds_left"] == before["rounds_left"]:
        return []
    hands = [[card for card in hand if card] for hand in np.roll(info["last_round"], -seat, axis=0).tolist()]
    shown = (
        f"{seen_name(at, game.players)}: {_signed(hand)}, total {sum(hand)}" for at, hand in enumerate(hands)
    )
    return ["The round is over, and the cards are shown.", *shown]


def _signed(cards: list[int]) -> str:
    return " ".join(f"{card:+}" for card in cards)


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * int(count != 1)}"
