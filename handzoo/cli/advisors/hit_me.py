"""The advisor of Hit Me, which also shows the cards of each round."""

import numpy as np

from handzoo.cli.advisors.base import Advisor
from handzoo.envs.base.seats import seat_name


class HitMeAdvisor(Advisor):
    def news(self, before: np.void, after: np.void) -> str:
        if after["rounds_left"] == before["rounds_left"]:
            return ""
        lines = ["The round is over:"]
        for seat, shown in enumerate(after["seats"]["shown"][: self.game.players].tolist()):
            cards = " ".join(f"{card:+}" for card in shown if card)
            lines.append(f"  {seat_name(seat)}: {cards} = {sum(shown)}")
        return "\n".join(lines)
