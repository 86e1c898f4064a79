"""The scores of `random` and `lookahead`, which stand beside every agent's.

The slowest ship with the package, and a slow test holds them to what scoring gives.
`python -m handzoo.evaluation.rebuild_baselines` rebuilds them. All others are cached.
"""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handzoo import agents
from handzoo.core.cache import Cached, cached
from handzoo.envs.base.catalog import CATALOG, Entry, make_game
from handzoo.envs.base.game import Game
from handzoo.evaluation.protocol import Reference, Request, scorer_for
from handzoo.evaluation.scorecard import Scores
from handzoo.solvers.protocol import solvers_of

BASELINES = ("random", "lookahead")
MOST_EFFORT = 0.25
SHIPPED = Path(__file__).with_suffix(".json")


def baseline(name: str, request: Request) -> Scores:
    """The scores of a named agent, in the game and against the reference of `request`."""
    game = request.game
    effort = min(request.effort, MOST_EFFORT)

    def compute() -> Cached:
        return Cached({}, _score(name, game, effort, request.given))

    if request.reference.kind == "given":  # Nothing names this reference well enough to keep the scores.
        return Scores.from_dict(compute().facts)
    if effort == MOST_EFFORT and (scores := _shipped(name, game, request.reference.id)):
        return scores
    entry = CATALOG[game.id]
    key = (entry, game, name, request.reference.id, effort)
    return Scores.from_dict(cached("baseline", key, [__name__, *_modules_of(entry)], compute).facts)


def rebuilt() -> list[dict[str, Any]]:
    """Each shipped baseline, scored afresh."""
    cards = json.loads(SHIPPED.read_bytes())
    for card in cards:
        game = _game_of(card)
        reference_id = card["scores"]["reference_id"]
        solver = next(each for each in solvers_of(game) if each.reference_id == reference_id)
        card["scores"] = _score(card["agent"], game, MOST_EFFORT, Reference.of(solver, game))
    return list(cards)


def _shipped(name: str, game: Game, reference_id: str) -> Scores | None:
    for card in json.loads(SHIPPED.read_bytes()):
        if (card["agent"], _game_of(card), card["scores"]["reference_id"]) == (name, game, reference_id):
            return Scores.from_dict(card["scores"])
    return None


def _modules_of(entry: Entry) -> list[str]:
    """The module of each part of a game. Parts are named by strings, so no import leads to them."""
    parts = dataclasses.asdict(entry)
    del parts["id"], parts["advisor"]  # The advisor is the command line's, and scoring never calls it.
    names: list[str] = []
    for part in filter(None, parts.values()):
        if isinstance(part, str):
            names.append(part)
        else:
            names += part.values() if isinstance(part, Mapping) else part
    return sorted({name.partition(":")[0] for name in names})


def _game_of(card: dict[str, Any]) -> Game:
    return make_game(card["game"], **card["flags"])


def _score(name: str, game: Game, effort: float, reference: Reference | None) -> dict[str, Any]:
    """Only the figures are kept, so the wording of notes and blunders can change freely."""
    request = Request(agents.load(name, game), game, effort=effort, given=reference)
    scores = scorer_for(request).score(request)
    return dataclasses.replace(scores, blunders=(), blunder_records=(), notes=()).to_dict()
