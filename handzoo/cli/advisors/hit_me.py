"""The advisor of Hit Me, which also shows the cards of each round."""

import numpy as np

from handzoo.cli.advisors.base import Advisor
from handzoo.envs.base.seats import seat_name
from handzoo.envs.hit_me.rules import round_cost


class HitMeAdvisor(Advisor):
    def news(self, before: np.void, after: np.void) -> str:
        is_over, mover = after["rounds_left"] < before["rounds_left"], before["to_move"]
        hands = after["seats"]["shown" if is_over else "cards"][: self.game.players].tolist()
        drawn = hands[mover][2 + before["seats"]["hits"][mover]]
        lines = [f", and gets {drawn:+}" if drawn else ""]
        if is_over:
            best = min(round_cost(sum(hand)) for hand in hands)
            winners = [seat_name(seat) for seat, hand in enumerate(hands) if round_cost(sum(hand)) == best]
            result = f", and {' and '.join(winners)} {'tie' if winners[1:] else 'wins it'}" * (len(hands) > 1)
            lines += ["", f"The round is over{result}:"]
            for seat, hand in enumerate(hands):
                lines.append(
                    f"  {seat_name(seat)}: {' '.join(f'{card:+}' for card in hand if card)} = {sum(hand)}"
                )
        return "\n".join(lines)
