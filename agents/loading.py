"""From a name, a run's folder or `module:callable` to a policy."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from handzoo.agents.importing import import_callable, names_code
from handzoo.agents.trained import load_run
from handzoo.agents.uniform import uniform
from handzoo.core.errors import HandzooError, unknown
from handzoo.envs.base.catalog import CATALOG, game_names, make_game, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Greedy, Policy, parts_of
from handzoo.solvers.protocol import Solver, solvers_of, why_unsolved

Agent = Policy | str | os.PathLike[str]


def names(game: str | Game, /) -> list[str]:
    """The named agents that this game, with its flags, has."""
    game = make_game(game)
    solved = [solver.agent for solver in solvers_of(game) if solver.covers(game)]
    return list(dict.fromkeys(["random", *CATALOG[game.id].agents, *solved]))


def load(agent: str | os.PathLike[str], game: str | Game | None = None, **flags: Any) -> Policy:
    """The policy with this name or reference id, in this run's folder, or at `module:callable`.

    A run knows its own game, and refuses any other. A name wins over a folder: write `./solved` for that.
    """
    if not isinstance(agent, str | os.PathLike):
        raise HandzooError(f"An agent to load is a name, a run's folder or module:callable, not {agent!r}.")
    return resolve(agent, game, **flags)


def resolve(agent: Agent, game: str | Game | None = None, **flags: Any) -> Policy:
    """Like `load`, but a policy stands for itself."""
    if game is None and flags:
        raise HandzooError(f"Name the game that {', '.join(flags)} is meant for.")
    wanted = None if game is None else make_game(game, **flags)
    policy = _find(agent, wanted) if isinstance(agent, str | os.PathLike) else agent
    if not callable(policy):
        raise HandzooError(
            f"A policy is a callable from observations and masks to probabilities, not a "
            f"{type(policy).__name__}. agents.from_sb3, from_torch and from_function wrap other things."
        )
    for own in _games_of(policy):
        if wanted is not None and _without_move_limit(own) != _without_move_limit(wanted):
            raise HandzooError(f"This agent plays {own}, not {wanted}.")
    return policy


def game_of(policy: Policy) -> Game:
    """The game that a policy was made for."""
    games = _games_of(policy)
    if not games:
        raise HandzooError(f"Name the game to play, {' or '.join(game_names())}: this agent does not say.")
    return games[0]


def _find(agent: str | os.PathLike[str], game: Game | None) -> Policy:
    text = os.fspath(agent)
    builders = _builders(game) if game else {}
    if isinstance(agent, str) and text in builders:
        return builders[text](game)
    if text and Path(text).is_dir():
        return load_run(text)
    if names_code(text):
        return import_callable(text)
    if not isinstance(agent, str) or not text.isidentifier():
        raise HandzooError(f"There is no run's folder at {text!r}. Code is named as module:callable.")
    if game is None:
        raise HandzooError(f"{text!r} is not a run's folder, so name its game: {' or '.join(game_names())}.")
    if any(solver.agent == text for solver in solvers_of(game)):
        raise HandzooError(
            f"{why_unsolved(game, text)} So it has no {text} agent, only {', '.join(names(game))}."
        )
    raise HandzooError(f"{unknown('agent', text, names(game))} Or give a run's folder, or module:callable.")


def _builders(game: Game) -> dict[str, Callable[[Any], Policy]]:
    """By name, and by the id that a scorecard records for its reference."""
    builders = {"random": lambda game: uniform} | {
        name: part(at) for name, at in CATALOG[game.id].agents.items()
    }
    for solver in solvers_of(game):
        for name in (solver.agent, solver.reference_id) if solver.covers(game) else ():
            builders.setdefault(name, functools.partial(_solved_by, solver))
    return builders


def _solved_by(solver: Solver, game: Game) -> Policy:
    return solver.solve(game).policy


def _games_of(policy: Policy) -> list[Game]:
    parts = [each.policy if isinstance(each, Greedy) else each for each in parts_of(policy)]
    return [game for each in parts if isinstance(game := getattr(each, "game", None), Game)]


def _without_move_limit(game: Game) -> tuple[str, dict[str, Any]]:
    """No observation shows the move limit, so one policy serves for any."""
    return game.id, game.flags | {"max_moves": None}
