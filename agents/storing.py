"""An agent as one file of arrays and JSON. Reading it runs none of its author's code."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handzoo.agents import run_format
from handzoo.agents.named import name_given_to, named
from handzoo.agents.onnx_policy import OnnxPolicy
from handzoo.agents.trained import NetworkPolicy, TablePolicy
from handzoo.core.errors import HandzooError
from handzoo.core.files import Tensors, write_tensors
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import (
    BySeat,
    Greedy,
    Masks,
    Mixture,
    Observations,
    Policy,
    Probabilities,
    make_greedy,
)

WITH_WEIGHTS = (NetworkPolicy, TablePolicy, OnnxPolicy)
STORABLE = "a NetworkPolicy, a TablePolicy, an ONNX network, a named agent, or a mixture or by_seat of them"


def is_storable(agent: Policy) -> bool:
    if isinstance(agent, WITH_WEIGHTS) or name_given_to(agent):
        return True
    return bool(parts := _parts(agent)) and all(map(is_storable, parts))


def write_agent(path: Path, agent: Policy, game: Game, **notes: Any) -> None:
    tensors: Tensors = {}
    described = _described(agent, "", tensors, {})
    write_tensors(path, tensors, described | {"game": game.id, "flags": game.flags} | notes)


def read_agent(path: Path, game: Game | None = None) -> Policy:
    """The agent in this file, which must be for `game` if that is given."""
    tensors, notes = run_format.read_tensors(path)
    with run_format.reading(path):
        own = make_game(notes["game"], **notes["flags"])
        if game not in (None, own):
            raise ValueError(f"it holds weights for another game than {game}")
        agent = _built(notes, tensors, own, {})
    return make_greedy(agent) if notes.get("greedy") else agent


def load_run(folder: run_format.Folder) -> Policy:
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


def _parts(agent: Policy) -> tuple[Policy, ...]:
    if isinstance(agent, Greedy | ForGame):
        return (agent.policy,)
    return agent.policies if isinstance(agent, Mixture) else agent.agents if isinstance(agent, BySeat) else ()


def _described(agent: Policy, prefix: str, tensors: Tensors, prefixes: dict[int, str]) -> dict[str, Any]:
    """Adds the agent's arrays to `tensors`. A part that plays several seats is stored once."""
    if name := name_given_to(agent.policy if isinstance(agent, ForGame) else agent):
        return {"kind": "named", "name": name}
    if isinstance(agent, WITH_WEIGHTS):
        prefix = prefixes.setdefault(id(agent), prefix)
        tensors |= {prefix + name: array for name, array in agent.tensors().items()}
        return {"kind": agent.kind} | ({"prefix": prefix} if prefix else {})
    parts = [_described(part, f"{prefix}{at}/", tensors, prefixes) for at, part in enumerate(_parts(agent))]
    if isinstance(agent, Mixture):
        return {"kind": "mixture", "parts": parts, "weights": list(agent.weights)}
    return {"kind": "by_seat" if isinstance(agent, BySeat) else "greedy", "parts": parts}


def _built(notes: Mapping[str, Any], tensors: Tensors, game: Game, built: dict[str, Policy]) -> Policy:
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


def _with_weights(kind: str, prefix: str, tensors: Tensors, game: Game) -> Policy:
    own = {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}
    return dataclasses.replace({each.kind: each for each in WITH_WEIGHTS}[kind].from_tensors(own), game=game)


def _named(name: str, game: Game) -> Policy:
    if (policy := named(name, game)) is None:
        raise ValueError(f"{game} has no agent named {name!r}")
    # A stored agent knows its game, though `random` serves for any.
    return ForGame(policy, game) if name == "random" else policy


@dataclasses.dataclass(frozen=True)
class ForGame:
    policy: Policy
    game: Game

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        return self.policy(observations, action_masks)
