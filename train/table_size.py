"""About how many rows a table of a game's observations needs."""

import math

from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.game import Game
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.counting import information_sets, most_standings


def table_rows(game: Game) -> int:
    """Zero for a game that has no count here, which is then taken on trust."""
    if isinstance(game, Chopsticks):
        return int(math.comb(game.rules.dead_at + 1, 2) ** game.players)
    if isinstance(game, HitMe):
        return information_sets(game) * most_standings(game)
    return 0
