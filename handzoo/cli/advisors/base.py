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
UNSEEN = 0.005  # A hint leaves out moves that are rarer than this.


class Decision(NamedTuple):
    """A move that the person made."""

    states: States  # One state, from before the move.
    action: int


class Advisor:
    """Goes by the probabilities of the `solved` agent, which sees only what the person sees."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def hint(self, states: States) -> str:
        """What to play in the one state of `states`."""
        if self._solved is not None:
            return f"Solved play would {self._choices(self._solved, states)}."
        if "lookahead" not in agents.names(self.game):
            return "This game has no solution, so there is no hint."
        guess = self._choices(agents.load("lookahead", self.game), states)
        return f"This variant has no solution. The lookahead heuristic would {guess}."

    def review(self, decisions: Sequence[Decision]) -> str:
        """The mistakes among the person's moves."""
        if not self._has_solution():
            return "This variant has no solution, so there is no telling which moves were mistakes."
        mistakes = []
        for number, decision in enumerate(decisions, 1):
            if words := self._mistake(decision):
                mistakes.append(f"  Move {number}: {words}")
        count = _counted(len(mistakes), "mistake") if mistakes else "no mistakes"
        heading = f"Review: {count} in {_counted(len(decisions), 'move')}."
        return "\n".join([heading, *mistakes])

    def news(self, before: np.void, after: np.void) -> str:
        """What a move revealed, to follow its words."""
        return ""

    @functools.cached_property
    def _solved(self) -> PolicyAgent | None:
        return agents.load("solved", self.game) if "solved" in agents.names(self.game) else None

    def _has_solution(self) -> bool:
        return self._solved is not None

    def _mistake(self, decision: Decision) -> str:
        """What was wrong with the move, or "" if nothing was."""
        assert self._solved is not None
        states, action = decision
        if ask(self._solved, *self.game.encode(states))[0, action] >= RARE:
            return ""
        table = textwrap.indent(self.game.describe(states[0], int(states["to_move"][0])), "    ")
        made = self.game.describe_action(states[0], action)
        return f"you chose to {made}, where solved play would {self._choices(self._solved, states)}.\n{table}"

    def _choices(self, policy: PolicyAgent, states: States) -> str:
        """The policy's moves in words, the likeliest first."""
        probabilities = ask(policy, *self.game.encode(states))[0]
        likely = {
            self.game.describe_action(states[0], int(action)): probabilities[action]
            for action in np.argsort(-probabilities, kind="stable")
            if probabilities[action] >= UNSEEN
        }
        if len(likely) == 1:
            return next(iter(likely))
        return " or ".join(f"{words} ({probability:.0%})" for words, probability in likely.items())


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
