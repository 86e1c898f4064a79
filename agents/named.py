"""The agents that a game has by name."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from handzoo.agents.uniform import uniform
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Policy
from handzoo.solvers.protocol import Solver, solvers_of

# By the policy's id. Scorers look at a policy's type, so it cannot be wrapped to carry its name.
_GIVEN_OUT: dict[int, str] = {id(uniform): "random"}


def names(game: str | Game, /) -> list[str]:
    """The named agents that this game, with its flags, has."""
    game = make_game(game)
    solved = [solver.agent for solver in solvers_of(game) if solver.covers(game)]
    return list(dict.fromkeys(["random", *CATALOG[game.id].agents, *solved]))


def is_a_name(text: str) -> bool:
    """Of any game."""
    return text == "random" or any(
        text in (*entry.agents, *(part(solver).agent for solver in entry.solvers))
        for entry in CATALOG.values()
    )


def named(name: str, game: Game) -> Policy | None:
    """The agent with this name, or with the id that a scorecard records for its reference."""
    if (found := _builders(game).get(name)) is None:
        return None
    lasting_name, build = found
    policy = build(game)
    if id(policy) not in _GIVEN_OUT and hasattr(type(policy), "__weakref__"):
        _GIVEN_OUT[id(policy)] = lasting_name
        weakref.finalize(policy, _GIVEN_OUT.pop, id(policy), None)
    return policy


def has_agent(name: str, game: Game) -> bool:
    return name in _builders(game)


def name_given_to(policy: Policy) -> str | None:
    """For a policy that came from `named`, the name under which it loads in every later release."""
    return _GIVEN_OUT.get(id(policy))


@functools.lru_cache(maxsize=64)
def _builders(game: Game) -> dict[str, tuple[str, Callable[[Any], Policy]]]:
    builders = {name: (name, part(at)) for name, at in CATALOG[game.id].agents.items()}
    builders["random"] = "random", lambda game: uniform
    for solver in solvers_of(game):
        for name in (solver.agent, solver.reference_id) if solver.covers(game) else ():
            builders.setdefault(name, (solver.reference_id, functools.partial(_solved_by, solver)))
    return builders


def _solved_by(solver: Solver, game: Game) -> Policy:
    return solver.solve(game).policy
