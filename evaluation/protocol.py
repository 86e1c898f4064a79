"""What a scorer is, and what it is given."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from handzoo import agents
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Policy
from handzoo.evaluation.scorecard import Figure, Scores
from handzoo.solvers.protocol import solver_for


class Reference(NamedTuple):
    """The opponent behind `vs_reference`."""

    policy: Policy
    id: str
    kind: Literal["exact", "bounded", "heuristic"]
    notes: list[str]


@dataclasses.dataclass(frozen=True)
class Request:
    policy: Policy
    game: Any  # A Game that the scorer covers.
    seed: int = 0
    effort: float = 1.0
    exploiter: Policy | None = None

    @functools.cached_property
    def reference(self) -> Reference:
        """The first solver's policy, or else the best heuristic."""
        game = self.game
        if solver := solver_for(game):
            solution = solver.solve(game)
            return Reference(solution.policy, solver.reference_id, solver.kind, solution.caveats())
        name = "lookahead" if "lookahead" in agents.names(game) else "random"
        if choose := CATALOG[game.id].best_heuristic:
            name = part(choose)(game)
        note = f"No solution of {game} exists here, so the reference is the best heuristic, {name}."
        return Reference(agents.load(name, game), name, "heuristic", [note])

    def precision(self, at_effort_one: float) -> float:
        return at_effort_one / math.sqrt(self.effort)

    def scores(self, figures: Mapping[str, Figure], *notes: str, **more: Any) -> Scores:
        """These figures, with what is known of the reference."""
        _, name, kind, caveats = self.reference
        return Scores(reference=kind, reference_id=name, figures=figures, notes=(*caveats, *notes), **more)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scorer:
    """One item of a game's ordered list. The first that covers the game and accepts the agent is used."""

    covers: Callable[[Any], bool]
    accepts: Callable[[Policy, Any], bool] = lambda policy, game: True
    score: Callable[[Request], Scores]
    curve_point: Callable[[Request], dict[str, Figure]]  # Cheap enough to take again and again.


def gaps(game: Game, gap: Figure) -> dict[str, Figure]:
    """Exploitability, and its sum over the seats under the name that it has at this table."""
    total = Figure(gap.kind, *(end and end * game.players for end in (gap.value, gap.low, gap.high)))
    return {"exploitability": gap, "regret" if game.players == 1 else "nash_conv": total}
