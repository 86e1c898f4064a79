"""An agent as one file of arrays and JSON. Reading it runs none of its author's code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handzoo.agents.external.onnx_policy import OnnxPolicy
from handzoo.agents.named import named
from handzoo.agents.stored import run_format
from handzoo.agents.trained import NetworkPolicy, TablePolicy
from handzoo.agents.uniform import Uniform
from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors, write_tensors
from handzoo.envs.base.agent import Agent, BySeat, Greedy, HasWeights, Mixture, make_greedy
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.game import Game

WITH_WEIGHTS = (NetworkPolicy, TablePolicy, OnnxPolicy)
STORABLE = "a NetworkPolicy, a TablePolicy, an ONNX network, a named agent, or a mixture or by_seat of them"


def is_storable(agent: Agent) -> bool:
    if isinstance(agent, HasWeights) or agent.catalog_name:
        return True
    return bool(parts := _parts(agent)) and all(map(is_storable, parts))


def write_agent(path: Path, agent: Agent, game: Game, **notes: Any) -> None:
    tensors: Tensors = {}
    described = _described(agent, "", tensors, {})
    write_tensors(path, tensors, described | {"game": game.id, "flags": game.flags} | notes)


def read_agent(path: Path, game: Game | None = None) -> Agent:
    """The agent in this file, which must be for `game` if that is given."""
    tensors, notes = run_format.read_tensors(path)
    with run_format.reading(path):
        own = make_game(notes["game"], **notes["flags"])
        if game not in (None, own):
            raise ValueError(f"it holds weights for another game than {game}")
        agent = _built(notes, tensors, own, {})
    return make_greedy(agent) if notes.get("greedy") else agent


def load_run(folder: run_format.Folder) -> Agent:
    """A run's final agent, playing the way that the run records. Its curve and scores are not needed."""
    record, path = run_format.read_record(Path(folder)), Path(folder, run_format.WEIGHTS)
    if not path.exists():
        if not run_format.is_finished(folder):
            raise HandzooError(f"The run in {folder} has not finished. Train it again with --resume.")
        raise HandzooError(
            f"The run in {folder} has no {path.name}: it logged scores only, or it is damaged."
        )
    agent = read_agent(path, make_game(record.game.id, **record.game.flags))
    return make_greedy(agent) if record.greedy else agent


def _parts(agent: Agent) -> tuple[Agent, ...]:
    if isinstance(agent, Greedy):
        return (agent.policy,)
    return agent.parts if isinstance(agent, Mixture) else agent.agents if isinstance(agent, BySeat) else ()


def _described(agent: Agent, prefix: str, tensors: Tensors, prefixes: dict[int, str]) -> dict[str, Any]:
    """Adds the agent's arrays to `tensors`. A part that plays several seats is stored once."""
    if name := agent.catalog_name:
        return {"kind": "named", "name": name}
    if isinstance(agent, HasWeights):
        prefix = prefixes.setdefault(id(agent), prefix)
        tensors |= {prefix + name: array for name, array in agent.tensors().items()}
        return {"kind": agent.kind} | ({"prefix": prefix} if prefix else {})
    parts = [_described(part, f"{prefix}{at}/", tensors, prefixes) for at, part in enumerate(_parts(agent))]
    if isinstance(agent, Mixture):
        return {"kind": "mixture", "parts": parts, "weights": list(agent.weights)}
    return {"kind": "by_seat" if isinstance(agent, BySeat) else "greedy", "parts": parts}


def _built(notes: Mapping[str, Any], tensors: Tensors, game: Game, built: dict[str, Agent]) -> Agent:
    kind, parts = notes["kind"], tuple(_built(part, tensors, game, built) for part in notes.get("parts", ()))
    if kind == "mixture":
        return Mixture(parts, tuple(notes["weights"]))
    if kind == "by_seat":
        return BySeat(parts)
    if kind == "greedy":
        return make_greedy(*parts)
    key = notes.get("name") or notes.get("prefix", "")
    if key not in built:
        built[key] = _named(key, game) if kind == "named" else _with_weights(kind, key, tensors, game)
    return built[key]


def _with_weights(kind: str, prefix: str, tensors: Tensors, game: Game) -> Agent:
    own = {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}
    shared = {each.kind: each for each in WITH_WEIGHTS}
    stored_as: Any = shared.get(kind) or part(CATALOG[game.id].stored[kind])
    agent: Agent = stored_as.from_tensors(own, game)
    return agent


def _named(name: str, game: Game) -> Agent:
    if (policy := named(name, game)) is None:
        raise ValueError(f"{game} has no agent named {name!r}")
    # A stored agent knows its game, though `random` serves for any.
    return Uniform(game) if name == "random" else policy
