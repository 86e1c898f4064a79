"""Chopsticks as an AEC env, with set-up positions."""

from typing import Any

from handzoo.envs.aec import TurnEnv
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.errors import HandzooError
from handzoo.envs.flags import true_or_false
from handzoo.envs.game import States


class ChopsticksEnv(TurnEnv):
    game: Chopsticks
    reset_options = ("hands", "to_move", "random_start")

    @property
    def hands(self) -> list[list[float]]:
        """Each seat's hands in points, low then high."""
        return self.game.points(self.game_state[0])

    def _set_up(self, states: States, options: dict[str, Any]) -> None:
        if not options:
            super()._set_up(states, options)
            return
        random_start = true_or_false("random_start", options.get("random_start", False))
        if random_start and "hands" in options:
            raise HandzooError("Give hands or random_start, not both.")
        self.game.loops.start(self.game.rules._replace(random_start=random_start), states)
        if "hands" in options or "to_move" in options:
            hands = options.get("hands", self.game.points(states[0]))
            position = self.game.position(hands, options.get("to_move", 0))
            states["hands"], states["to_move"] = position["hands"], position["to_move"]
