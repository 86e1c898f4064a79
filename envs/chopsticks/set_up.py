"""Starting Chopsticks from a position."""

from collections.abc import Mapping
from typing import Any

from handzoo.core.errors import HandzooError
from handzoo.envs.base.flags import true_or_false
from handzoo.envs.base.game import States
from handzoo.envs.base.set_up import SetUp
from handzoo.envs.chopsticks.game import Chopsticks


class Position(SetUp):
    """The options `hands`, `to_move` and `random_start` of `reset`."""

    options = ("hands", "to_move", "random_start")

    def __init__(self, game: Chopsticks, rules: Any, states: States, options: Mapping[str, Any]) -> None:
        if "random_start" in options or "hands" in options:
            random_start = true_or_false("random_start", options.get("random_start", False))
            if random_start and "hands" in options:
                raise HandzooError("Give hands or random_start, not both.")
            rules = rules._replace(random_start=random_start)
        super().__init__(game, rules, states, options)
        if "hands" in options or "to_move" in options:
            hands = options.get("hands", game.hands(states[0]))
            position = game.position(hands, options.get("to_move", 0))
            states["hands"] = position["hands"]
            states["to_move"] = position["to_move"]
