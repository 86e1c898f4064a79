"""Chopsticks as an OpenSpiel state."""

from handzoo.envs.adapters.spiel import Outline, SpielState
from handzoo.envs.chopsticks.game import Chopsticks


class ChopsticksState(SpielState):
    """Actions and returns are the env's, and there are no chance nodes."""

    @staticmethod
    def outline(game: Chopsticks) -> Outline:
        return Outline(longest=game.max_moves, pays_on_the_way=game.players > 2)

    def _progress(self) -> str:
        """Lines of play that meet at the same move are one state, which keeps value iteration small."""
        return f"moves made: {self.states['moves'][0]}"
