"""Hints during a game, and the review after it."""

import functools
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handzoo import agents
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.envs.errors import HandzooError
from handzoo.envs.game import Game, States
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.policy import Policy, ask
from handzoo.envs.seats import seat_name
from handzoo.solvers.chopsticks.guarantees import Guarantees, guarantees
from handzoo.solvers.chopsticks.position import analyse_position
from handzoo.solvers.chopsticks.size import fits

# Solved play may mix its moves, so a move is a mistake only if it is rarer than this.
RARE = 0.05
UNSEEN = 0.005


class Decision(NamedTuple):
    states: States
    action: int


class Coach:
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
        """What a move revealed that the table no longer shows."""
        return ""

    @functools.cached_property
    def _solved(self) -> Policy | None:
        try:
            return agents.load("solved", self.game)
        except HandzooError:
            return None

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

    def _choices(self, policy: Policy, states: States) -> str:
        chances = ask(policy, *self.game.encode(states))[0]
        likely = [int(action) for action in np.argsort(-chances, kind="stable") if chances[action] >= UNSEEN]
        words = [self.game.describe_action(states[0], action) for action in likely]
        if len(words) == 1:
            return words[0]
        return " or ".join(
            f"{each} ({chances[action]:.0%})" for each, action in zip(words, likely, strict=True)
        )


class HitMeCoach(Coach):
    def news(self, before: np.void, after: np.void) -> str:
        if after["rounds_left"] == before["rounds_left"]:
            return ""
        lines = ["The round is over:"]
        for seat, shown in enumerate(after["seats"]["shown"][: self.game.players].tolist()):
            cards = " ".join(f"{card:+}" for card in shown if card)
            lines.append(f"  {seat_name(seat)}: {cards} = {sum(shown)}")
        return "\n".join(lines)


class ChopsticksCoach(Coach):
    """Knows what every move leads to, so a slow win is no mistake."""

    game: Chopsticks

    def hint(self, states: States) -> str:
        moves = [move for move in analyse_position(self.game, self._table, states).moves if move.is_best]
        words = f"{' or '.join(move.words for move in moves)}, which {moves[0].outcome}"
        if self.game.players == 2:
            return f"Solved play would {words}."
        return f"The maximin agent would {words} if all the others join against it."

    def review(self, decisions: Sequence[Decision]) -> str:
        if self.game.players == 2:
            return super().review(decisions)
        return (
            f"{super().review(decisions)}\nThis table has no single best play. A mistake here is a move\n"
            "that lowers what you can guarantee when all the others join against you."
        )

    @functools.cached_property
    def _table(self) -> Guarantees:
        return guarantees(self.game)

    def _has_solution(self) -> bool:
        return True

    def _mistake(self, decision: Decision) -> str:
        analysis = analyse_position(self.game, self._table, decision.states)
        best, made = (
            analysis.moves[0],
            next(move for move in analysis.moves if move.action == decision.action),
        )
        if made.outcome.sharing == best.outcome.sharing:
            return ""
        return (
            f"at {analysis.position} you chose to {made.words}, which {made.outcome}; "
            f"the best move, {best.words}, {best.outcome}."
        )


def coach_for(game: Game) -> Coach:
    if isinstance(game, Chopsticks) and fits(game):
        return ChopsticksCoach(game)
    return HitMeCoach(game) if isinstance(game, HitMe) else Coach(game)
