"""What a solver is, and which one a game gets."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.game import Game

CERTIFICATE = "reference.json"  # In the folder of a reference that a user has built.


class Solution(Protocol):
    @property
    def policy(self) -> PolicyAgent: ...

    def to_dict(self) -> dict[str, Any]:
        """The figures, as `handzoo solve --json` prints them."""

    def describe(self) -> str:
        """The figures in words."""

    def caveats(self) -> list[str]:
        """What the reader of a scorecard should know of this policy as the reference."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Solver:
    """One item of a game's ordered list. The first that covers a game solves it."""

    covers: Callable[[Any], bool]  # Quick, however large the game.
    solve: Callable[[Any], Solution]
    reference_id: str  # The policy loads under this for ever, even once an earlier item takes its place.
    kind: Literal["exact", "bounded", "heuristic"] = "exact"
    agent: str = "solved"
    refusal: Callable[[Any], str] | None = None  # Why a game is not covered.


class Built(NamedTuple):
    game: Game  # As it was certified.
    solver: Solver


def built_in(folder: object) -> Built | None:
    """The reference that a user has built, if this is its folder."""
    if not (isinstance(folder, str | os.PathLike) and os.path.isfile(Path(folder, CERTIFICATE))):
        return None
    return next((part(entry.built)(folder) for entry in CATALOG.values() if entry.built), None)


def solvers_of(game: Game) -> Iterator[Solver]:
    return map(part, CATALOG[game.id].solvers)


def solver_for(game: Game) -> Solver | None:
    return next((solver for solver in solvers_of(game) if solver.covers(game)), None)


def why_unsolved(game: Game, agent: str | None = None) -> str:
    """The reason of the last solver that gives one, among all or those of this agent."""
    reasons = [each.refusal for each in solvers_of(game) if each.refusal and agent in (None, each.agent)]
    return reasons[-1](game) if reasons else f"{game} has no solver."


def solve(game: str | Game, /, **flags: Any) -> Solution:
    """Solve a game, or read its solution from the cache. A game too large is refused at once."""
    game = make_game(game, **flags)
    if (solver := solver_for(game)) is None:
        raise HandzooError(why_unsolved(game))
    return solver.solve(game)
