"""What a scorer is, and what it is given."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handzoo import agents
from handzoo.envs.base.agent import Agent, has_actor
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Observations
from handzoo.evaluation.scorecard import Figure, ReferenceKind, Scores
from handzoo.solvers.protocol import Solver, solver_for


class Reference(NamedTuple):
    """The opponent behind `vs_reference`."""

    policy: Agent
    id: str
    kind: ReferenceKind
    notes: list[str]

    @classmethod
    def of(cls, solver: Solver, game: Game) -> Self:
        solution = solver.solve(game)
        return cls(solution.policy, solver.reference_id, solver.kind, solution.caveats())


@dataclasses.dataclass(frozen=True)
class Request:
    policy: Agent  # Any agent: a mixture, a by-seat agent and an actor too.
    game: Any  # A Game that the scorer covers.
    seed: int = 0
    effort: float = 1.0
    exploiter: Agent | None = None
    given: Reference | None = None

    @functools.cached_property
    def reference(self) -> Reference:
        """The one that was given, or the first solver's policy, or else the best heuristic."""
        if self.given:
            return self.given
        game = self.game
        if solver := solver_for(game):
            return Reference.of(solver, game)
        name = simple_rival(game)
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


class Response(NamedTuple):
    policy: Agent
    value: Figure  # What this very policy earns in its seat.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scorer:
    """One item of a game's ordered list. The first that covers the game and accepts the agent is used.

    For a question that it leaves as None, the search goes on down the list.
    """

    covers: Callable[[Any], bool]
    accepts: Callable[[Agent, Any], bool] = lambda agent, game: not has_actor(agent)
    score: Callable[[Request], Scores]
    curve_point: Callable[[Request], dict[str, Figure]]  # Cheap enough to take again and again.
    payoffs: Callable[[Request], list[Figure]] | None = None  # Of each seat, with the agent in all.
    best_response: Callable[[Request, int], Response] | None = (
        None  # In one seat, with the agent in the rest.
    )
    action_values: Callable[[Request, Observations], NDArray[np.float64]] | None = None  # Against the agent.


def simple_rival(game: Game) -> str:
    return "lookahead" if "lookahead" in agents.names(game) else "random"


def scorer_for(request: Request, question: str = "score") -> Scorer:
    game = request.game
    listed = map(part, (*CATALOG[game.id].scorers, "handzoo.evaluation.sampled:SAMPLED"))
    able: Iterator[Scorer] = (each for each in listed if getattr(each, question) and each.covers(game))
    return next(each for each in able if each.accepts(request.policy, game))


def gaps(game: Game, gap: Figure) -> dict[str, Figure]:
    """Exploitability, and its sum over the seats under the name that it has at this table."""
    total = Figure(gap.kind, *(end and end * game.players for end in (gap.value, gap.low, gap.high)))
    return {"exploitability": gap, "regret" if game.players == 1 else "nash_conv": total}
