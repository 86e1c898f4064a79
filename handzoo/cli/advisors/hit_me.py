"""The advisor of Hit Me, which also shows the cards of each round."""

import numpy as np

from handzoo.cli.advisors.base import Advisor
from handzoo.envs.base.seats import seat_name
from handzoo.envs.hit_me.rules import round_cost

CARDS_DEALT = 2


class HitMeAdvisor(Advisor):
    """Tells the card that a hit draws, and every hand at the end of a round."""

    def news(self, before: np.void, after: np.void) -> str:
        is_round_over = after["rounds_left"] < before["rounds_left"]
        # Once a round is over, `cards` may already hold the next deal.
        field = "shown" if is_round_over else "cards"
        hands = after["seats"][field][: self.game.players].tolist()
        mover = before["to_move"]
        drawn = hands[mover][CARDS_DEALT + before["seats"]["hits"][mover]]
        news = f", and gets {drawn:+}" if drawn else ""
        return f"{news}\n\n{_showdown(hands)}" if is_round_over else news


def _showdown(hands: list[list[int]]) -> str:
    costs = [round_cost(sum(hand)) for hand in hands]
    winners = [seat_name(seat) for seat, cost in enumerate(costs) if cost == min(costs)]
    if len(hands) == 1:
        lines = ["The round is over:"]
    elif len(winners) == 1:
        lines = [f"The round is over, and {winners[0]} wins it:"]
    else:
        lines = [f"The round is over, and {' and '.join(winners)} tie:"]
    for seat, hand in enumerate(hands):
        cards = " ".join(f"{card:+}" for card in hand if card)
        lines.append(f"  {seat_name(seat)}: {cards} = {sum(hand)}")
    return "\n".join(lines)
