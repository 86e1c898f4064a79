"""What an env of one game adds to the rules: the options of `reset`, and the infos."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from handzoo.envs.base.game import Game, States


def warn_of_unknown_options(names: Iterable[str], allowed: tuple[str, ...] = ()) -> None:
    """Libraries pass options of their own to `reset`, so an unknown one cannot be refused."""
    for name in names:
        # PettingZoo's own tests pass an option called "options".
        if name not in allowed and name != "options":
            choices = ", ".join(allowed) or "none"
            warnings.warn(f"Unknown reset option {name!r} is ignored. Allowed: {choices}.", stacklevel=4)


class SetUp:
    """Lasts for one episode. As it stands here, it takes no options and tells nothing."""

    options: ClassVar[tuple[str, ...]] = ()
    steers = False  # Whether `before_move` must be called.
    watches = False  # Whether `after_move` must be called after every move, and not only the last.

    def __init__(self, game: Game, rules: Any, states: States, options: Mapping[str, Any]) -> None:
        """Start the one game in `states`. `rules` may ask for a random start."""
        if options:
            warn_of_unknown_options(options, self.options)
        game.start(states, rules)

    def before_move(self, states: States, action: int) -> None:
        """Prepare the state for an action, which may be illegal."""

    def after_move(self, states: States) -> bool:
        """Take note of a move, and return whether `info` has changed."""
        return False

    def info(self) -> dict[str, Any]:
        """What every seat is told, in arrays that are shared with nothing. As `Game.infos`, but quicker."""
        return {}
