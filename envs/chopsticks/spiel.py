"""Chopsticks as an OpenSpiel state."""

from handzoo.envs.adapters.spiel import Outline, SpielState
from handzoo.envs.chopsticks.game import Chopsticks


class ChopsticksState(SpielState):
    @staticmethod
    def outline(game: Chopsticks) -> Outline:
        return Outline(game.max_moves, pays_on_the_way=game.players > 2)
