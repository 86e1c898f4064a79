"""The scores of `random` and `lookahead`, which stand beside every agent's.

The slowest ship with the package. `python -m handzoo.evaluation.rebuild_baselines` rebuilds them.
"""

import json
from pathlib import Path
from typing import Any

from handzoo import agents
from handzoo.core.cache import Cached, cached
from handzoo.envs.base.catalog import CATALOG, make_game
from handzoo.envs.base.game import Game
from handzoo.evaluation.protocol import Reference, Request, scorer_for
from handzoo.evaluation.scorecard import Scores
from handzoo.solvers.protocol import solvers_of

BASELINES = ("random", "lookahead")
MOST_EFFORT = 0.25
SHIPPED = Path(__file__).with_suffix(".json")


def baseline(name: str, request: Request) -> Scores:
    """The scores of a named agent, in the game and against the reference of `request`."""
    game, effort, entry = request.game, min(request.effort, MOST_EFFORT), CATALOG[request.game.id]
    if request.reference.kind == "given":  # Nothing names this reference well enough to keep the scores.
        return Scores.from_dict(_score(name, game, effort, request.given))
    key = (game, name, request.reference.id, effort)
    for card in json.loads(SHIPPED.read_bytes()):
        if key == (_game_of(card), card["agent"], card["scores"]["reference_id"], MOST_EFFORT):
            return Scores.from_dict(card["scores"])
    parts = (entry.game, *entry.agents.values(), *entry.solvers, *entry.scorers)
    sources = [__name__, *(each.partition(":")[0] for each in parts)]
    return Scores.from_dict(
        cached("baseline", key, sources, lambda: Cached({}, _score(name, game, effort, request.given))).facts
    )


def rebuilt() -> list[dict[str, Any]]:
    """Each shipped baseline, scored afresh."""
    return [card | {"scores": _afresh(card)} for card in json.loads(SHIPPED.read_bytes())]


def _afresh(card: dict[str, Any]) -> dict[str, Any]:
    game, name = _game_of(card), card["scores"]["reference_id"]
    solver = next(each for each in solvers_of(game) if each.reference_id == name)
    return _score(card["agent"], game, MOST_EFFORT, Reference.of(solver, game))


def _game_of(card: dict[str, Any]) -> Game:
    return make_game(card["game"], **card["flags"])


def _score(name: str, game: Game, effort: float, given: Reference | None = None) -> dict[str, Any]:
    request = Request(agents.load(name, game), game, effort=effort, given=given)
    return scorer_for(request).score(request).to_dict() | {"blunders": [], "blunder_records": [], "notes": []}
