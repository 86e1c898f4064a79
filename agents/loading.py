"""From a name, a run's folder, a file or `module:callable` to an agent."""

import os
from pathlib import Path
from typing import Any

from handzoo.agents.external.onnx_policy import OnnxPolicy
from handzoo.agents.importing import import_callable, names_code
from handzoo.agents.language import chat, local
from handzoo.agents.named import has_agent, named, names
from handzoo.agents.stored.run_format import RECORD
from handzoo.agents.stored.storing import load_run, read_agent
from handzoo.core.errors import HandzooError, unknown
from handzoo.envs.base.agent import Agent, PolicyAgent, as_agent, parts_of, seat_agents, with_each_part
from handzoo.envs.base.catalog import game_names, make_game
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Policy
from handzoo.solvers.protocol import built_in, solvers_of, why_unsolved

AgentLike = Agent | Policy | str | os.PathLike[str]


def load(agent: str | os.PathLike[str], game: str | Game | None = None, **flags: Any) -> PolicyAgent | Any:
    """The policy with this name or reference id, in this run's folder or file, or at `module:callable`.

    A run knows its own game, and refuses any other. A name wins over a folder: write `./solved` for that.
    """
    if not isinstance(agent, str | os.PathLike):
        raise HandzooError(f"An agent to load is a name, a run's folder or module:callable, not {agent!r}.")
    return resolve(agent, game, **flags)


def resolve(agent: AgentLike, game: str | Game | None = None, **flags: Any) -> Agent:
    """Like `load`, but a policy stands for itself."""
    if game is None and flags:
        raise HandzooError(f"Name the game that {', '.join(flags)} is meant for.")
    wanted = None if game is None else make_game(game, **flags)
    policy = _find(agent, wanted) if isinstance(agent, str | os.PathLike) else as_agent(agent)
    if (wanted := wanted or next(iter(games_of(policy)), None)) is None:
        return policy
    seat_agents(policy, wanted.players)
    policy = with_each_part(policy, lambda part: part.for_game(wanted))
    for own in games_of(policy):
        if _without_move_limit(own) != _without_move_limit(wanted):
            raise HandzooError(f"This agent plays {own}, not {wanted}.")
    return policy


def require_agent(agent: AgentLike, game: Game, role: str) -> None:
    """Refuse what `resolve` would, without solving a game only to see that it can be."""
    try:
        if not (isinstance(agent, str) and has_agent(agent, game)):
            resolve(agent, game)
    except HandzooError as error:
        raise HandzooError(f"{role} must be an agent. {error}") from None


def game_of(policy: Agent) -> Game:
    """The game that a policy was made for."""
    games = games_of(policy)
    if not games:
        raise HandzooError(f"Name the game to play, {' or '.join(game_names())}: this agent does not say.")
    return games[0]


def games_of(*agents: Agent) -> list[Game]:
    """The game of each part that knows one. They must have the same rules."""
    games = [part.game for agent in agents for part in parts_of(agent) if part.game is not None]
    for game in games:
        if _without_move_limit(game) != _without_move_limit(games[0]):
            raise HandzooError(f"One part of this agent plays {games[0]}, and another plays {game}.")
    return games


def _find(agent: str | os.PathLike[str], game: Game | None) -> Agent:
    text = os.fspath(agent)
    if isinstance(agent, str) and game and (policy := named(text, game)) is not None:
        return policy
    for scheme, load_model in ((local.SCHEME, local.from_hub), (chat.SCHEME, chat.from_address)):
        if text.startswith(scheme):
            if game is None:
                raise HandzooError(
                    f"Name the game that {text} is to play: {' or '.join(game_names('text'))}."
                )
            return load_model(text.removeprefix(scheme), game)
    if not os.path.isfile(Path(text, RECORD)) and (built := built_in(text)):
        own, solver = built
        return solver.solve(game if game and solver.covers(game) else own).policy
    if text and os.path.isdir(text):
        return load_run(text)
    if (suffix := Path(text).suffix.lower()) in (".onnx", ".safetensors") and not names_code(text):
        if not os.path.isfile(text):
            raise HandzooError(f"There is no file at {text!r}.")
        return OnnxPolicy.from_file(Path(text), game) if suffix == ".onnx" else read_agent(Path(text))
    if names_code(text):
        return as_agent(import_callable(text))
    if os.path.isfile(text):
        raise HandzooError(
            f"{text!r} is neither an .onnx file nor a run's weights. Load it yourself, and wrap it with "
            "agents.from_sb3 or from_torch."
        )
    if not isinstance(agent, str) or not text.isidentifier():
        raise HandzooError(f"There is no run's folder at {text!r}. Code is named as module:callable.")
    if game is None:
        raise HandzooError(f"{text!r} is not a run's folder, so name its game: {' or '.join(game_names())}.")
    if any(solver.agent == text for solver in solvers_of(game)):
        raise HandzooError(
            f"{why_unsolved(game, text)} So it has no {text} agent, only {', '.join(names(game))}."
        )
    raise HandzooError(f"{unknown('agent', text, names(game))} Or give a run's folder, or module:callable.")


def _without_move_limit(game: Game) -> tuple[str, dict[str, Any]]:
    """No observation shows the move limit, so one policy serves for any."""
    return game.id, game.flags | {"max_moves": None}
