"""What every adapter says and does about an illegal move."""

import warnings

from handzoo.core.errors import HandzooError
from handzoo.envs.base.flags import one_of
from handzoo.envs.base.game import Game, States

ILLEGAL_POLICIES = ("forfeit", "raise")


class ForfeitWarning(UserWarning):
    """An illegal move forfeited a game. Each env warns once.

    Example:
        >>> import warnings
        >>> from handzoo.envs import hit_me_v0
        >>> env = hit_me_v0.env()
        >>> env.reset()
        >>> with warnings.catch_warnings(action="ignore", category=ForfeitWarning):
        ...     env.step(7)
        >>> env.rewards
        {'player_0': -1.0, 'player_1': 1.0}
    """

    def __str__(self) -> str:
        return f"{self.args[0]} The game is forfeited; this env will not warn again."


class Referee:
    """Raises at an illegal move, or else warns at the first one and lets it forfeit."""

    def __init__(self, game: Game, illegal: str) -> None:
        self._game = game
        self._has_warned = False
        self._raises = one_of("illegal", illegal, ILLEGAL_POLICIES) == "raise"

    def object_to(self, action: object, states: States, index: int = 0) -> None:
        """Deal with an illegal `action` in `states[index]`. If this returns, that game is to forfeit."""
        if self._has_warned:
            return
        message = self._game.why_illegal(states, index, action)
        if self._raises:
            raise HandzooError(message)
        warnings.warn(ForfeitWarning(message), stacklevel=3)
        self._has_warned = True
