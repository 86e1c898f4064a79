"""What every face says and does about an illegal move."""

import operator

import numpy as np

from handzoo.envs.game import Game, States
from handzoo.envs.seats import seat_name

ILLEGAL_POLICIES = ("forfeit", "raise")
NOT_AN_ACTION = -1


class ForfeitWarning(UserWarning):
    """An illegal move forfeited a game. Each env warns once."""

    def __str__(self) -> str:
        return f"{self.args[0]} The game is forfeited; this env will not warn again."


def action_number(action: object, num_actions: int) -> int:
    """The action as an int, or NOT_AN_ACTION if it has the wrong type or is out of range."""
    try:
        number = operator.index(action)  # type: ignore[arg-type]
    except TypeError:
        return NOT_AN_ACTION
    return number if 0 <= number < num_actions and not isinstance(action, bool) else NOT_AN_ACTION


def describe_illegal(game: Game, states: States, action: object) -> str:
    legal = np.flatnonzero(game.encode(states)[1][0]).tolist()
    return f"{seat_name(states['to_move'][0])} cannot play {action!r}: the legal actions are {legal}."
