"""The agents that a game has by name."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from handzoo.agents.uniform import uniform
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.game import Game
from handzoo.solvers.protocol import Solver, solvers_of


def names(game: str | Game, /) -> list[str]:
    """The named agents of a game.

    Args:
        game: A name, or a `Game` with its flags.

    Returns:
        The names that `agents.load` takes for it.

    Example:
        >>> handzoo.agents.names("chopsticks")
        ['random', 'lookahead', 'solved', 'maximin']
    """
    game = make_game(game)
    solved = [solver.agent for solver in solvers_of(game) if solver.covers(game)]
    return list(dict.fromkeys(["random", *CATALOG[game.id].agents, *solved]))


def is_a_name(text: str) -> bool:
    """Of any game."""
    return text == "random" or any(
        text in (*entry.agents, *(part(solver).agent for solver in entry.solvers))
        for entry in CATALOG.values()
    )


def named(name: str, game: Game) -> PolicyAgent | None:
    """The agent with this name, or with the id that a scorecard records for its reference."""
    if name == "random":
        return uniform
    builder = _builder(name, game)
    return None if builder is None else builder.build(game).listed_as(builder.lasting_name)


def has_agent(name: str, game: Game) -> bool:
    """Whether `named` would find it. This solves nothing."""
    return name == "random" or _builder(name, game) is not None


class _Builder(NamedTuple):
    lasting_name: str  # Under which every later release loads it.
    build: Callable[[Any], PolicyAgent]


def _builder(name: str, game: Game) -> _Builder | None:
    if listed := CATALOG[game.id].agents.get(name):
        return _Builder(name, part(listed))
    for solver in solvers_of(game):
        if name in (solver.agent, solver.reference_id) and solver.covers(game):
            return _Builder(solver.reference_id, functools.partial(_solved_by, solver))
    return None


def _solved_by(solver: Solver, game: Game) -> PolicyAgent:
    return solver.solve(game).policy
