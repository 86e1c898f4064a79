"""The advisor of any game."""

import functools
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo import agents
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.policy import ask

# Solved play may mix its moves, so a move is a mistake only if it is rarer than this.
RARE = 0.05
UNSEEN = 0.005


class Decision(NamedTuple):
    states: States
    action: int


class Advisor:
    """Goes by the probabilities of the `solved` agent, which sees only what the person sees."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def hint(self, states: States) -> str:
        if self._solved is not None:
            return f"Solved play would {self._choices(self._solved, states)}."
        if "lookahead" not in agents.names(self.game):
            return "This game has no solution, so there is no hint."
        guess = self._choices(agents.load("lookahead", self.game), states)
        return f"This variant has no solution. The lookahead heuristic would {guess}."

    def review(self, decisions: Sequence[Decision]) -> str:
        if not self._has_solution():
            return "This variant has no solution, so there is no telling which moves were mistakes."
        found = [(number, self._mistake(decision)) for number, decision in enumerate(decisions, 1)]
        mistakes = [f"  Move {number}: {words}" for number, words in found if words]
        count = {0: "no mistakes", 1: "1 mistake"}.get(len(mistakes), f"{len(mistakes)} mistakes")
        return "\n".join(
            [f"Review: {count} in {len(decisions)} move{'s' * (len(decisions) != 1)}.", *mistakes]
        )

    def news(self, before: np.void, after: np.void) -> str:
        """What a move revealed, to follow its words."""
        return ""

    @functools.cached_property
    def _solved(self) -> PolicyAgent | None:
        return agents.load("solved", self.game) if "solved" in agents.names(self.game) else None

    def _has_solution(self) -> bool:
        return self._solved is not None

    def _mistake(self, decision: Decision) -> str:
        assert self._solved is not None
        states, action = decision
        if ask(self._solved, *self.game.encode(states))[0, action] >= RARE:
            return ""
        table = textwrap.indent(self.game.describe(states[0], int(states["to_move"][0])), "    ")
        made = self.game.describe_action(states[0], action)
        return f"you chose to {made}, where solved play would {self._choices(self._solved, states)}.\n{table}"

    def _choices(self, policy: PolicyAgent, states: States) -> str:
        chances = ask(policy, *self.game.encode(states))[0]
        likely = [int(action) for action in np.argsort(-chances, kind="stable") if chances[action] >= UNSEEN]
        words = [self.game.describe_action(states[0], action) for action in likely]
        if len(words) == 1:
            return words[0]
        return " or ".join(
            f"{each} ({chances[action]:.0%})" for each, action in zip(words, likely, strict=True)
        )
