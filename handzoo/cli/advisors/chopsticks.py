"""The advisor of a table of Chopsticks that can be solved."""

import functools
from collections.abc import Sequence

from handzoo.cli.advisors.base import Advisor, Decision
from handzoo.envs.base.game import States
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.solvers.chopsticks.guarantees import Guarantees, guarantees
from handzoo.solvers.chopsticks.position import analyse_position
from handzoo.solvers.chopsticks.size import fits


class ChopsticksAdvisor(Advisor):
    """Knows what every move leads to, so a slow win is no mistake."""

    game: Chopsticks

    def hint(self, states: States) -> str:
        moves = [move for move in analyse_position(self.game, self._table, states).moves if move.is_best]
        words = f"{' or '.join(move.words for move in moves)}, which {moves[0].outcome}"
        if self.game.players == 2:
            return f"Solved play would {words}."
        safest = f"The maximin agent would {words} if all the others join against it."
        if self._solved is None:
            return safest
        choices = self._choices(self._solved, states)
        return f"Solved play, in one of the equilibria, would {choices}.\n{safest}"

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
        best = analysis.moves[0]
        made = next(move for move in analysis.moves if move.action == decision.action)
        if made.outcome.sharing == best.outcome.sharing:
            return ""
        return (
            f"at {analysis.position} you chose to {made.words}, which {made.outcome}; "
            f"the best move, {best.words}, {best.outcome}."
        )


def advisor_for(game: Chopsticks) -> Advisor:
    """A table that is too large to solve gets the advisor of any game."""
    return ChopsticksAdvisor(game) if fits(game) else Advisor(game)
