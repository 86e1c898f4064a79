import dataclasses

import numpy as np

from handzoo.envs.base.agent import FunctionPolicy
from handzoo.envs.base.flags import flag
from handzoo.envs.base.game import Game, Modules
from handzoo.solvers.protocol import Solver
from tests.third_game import rules as logic


@dataclasses.dataclass(frozen=True, kw_only=True)
class Nim(Game):
    name, id = "nim", "nim_v0"
    state_dtype, modules = logic.STATE, Modules(logic, logic)
    has_perfect_information = True

    players: int = flag(2, "Seats at the table.", limits=(2, 2))
    stones: int = flag(10, "Stones in the heap.", limits=(1, 100))

    num_actions, observation_range = 3, (0.0, 1.0)
    rules = property(lambda self: logic.Rules(self.players, self.stones))
    observation_size = property(lambda self: self.stones + 1)

    def _describe(self, state, viewer):
        return f"{state['stones']} stones"

    def _describe_action(self, state, action):
        return f"take {action + 1}"

    def _decode(self, observations):
        states = np.zeros(len(observations), logic.STATE)
        states["stones"] = observations.argmax(axis=1)
        states["terminated"] = states["stones"] == 0
        return states

    def _in_range(self, states):
        return (
            np.isin(states["to_move"], (0, 1)) & (states["stones"] >= 0) & (states["stones"] <= self.stones)
        )


@dataclasses.dataclass(frozen=True)
class Solution:
    game: Nim

    @property
    def policy(self):
        return FunctionPolicy(lambda seen, masks: np.eye(3)[np.maximum(seen.argmax(axis=1) % 4 - 1, 0)])

    def to_dict(self):
        return {"value": 1 if self.game.stones % 4 else -1}

    def describe(self):
        return "Leave a multiple of four."

    def caveats(self):
        return []


MULTIPLES_OF_FOUR = Solver(
    covers=lambda game: game.stones <= 50, solve=Solution, reference_id="nim_v0/solved"
)
