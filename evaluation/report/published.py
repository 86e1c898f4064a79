"""The runs behind suite v1's published results: their settings, figures and curves, one to a line."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from handzoo.agents.stored.run_format import Point, StoredRun
from handzoo.evaluation.scorecard import Scorecard, Scores

DATA = Path(__file__).with_name("published.jsonl")
RECORDED = ("name", "learner", "algorithm", "seed", "greedy", "budget", "decisions", "config", "versions")


class Scored(NamedTuple):
    run: StoredRun
    card: Scorecard
    is_published: bool = False


def lines() -> list[dict[str, Any]]:
    return [json.loads(line) for line in DATA.read_bytes().splitlines()]


def runs(as_shipped: bool = True) -> list[Scored]:
    """Those of the shipped configs, or also those that changed a setting to show what it does."""
    return [_scored(line) for line in lines() if not (as_shipped and "--set" in line["command"])]


def beside(own: Iterable[Scored]) -> list[Scored]:
    """The published runs of each task that these are of: its game, under its name or with its budget."""
    named, budgeted = set(), set()
    for run, *_ in own:
        named.add((run.game, run.name))
        budgeted.add((run.game, run.budget))
    return [
        each
        for each in runs()
        if (each.run.game, each.run.name) in named or (each.run.game, each.run.budget) in budgeted
    ]


def line_of(run: StoredRun, commit: str, command: str) -> dict[str, Any]:
    card = Scorecard.from_dict(run.scorecard or {})
    return {key: getattr(run, key) for key in RECORDED} | {
        "commit": commit,
        "command": command,
        "game": run.game.id,
        "flags": run.game.flags,
        "scores": _figures(card.scores),
        "baselines": {name: _figures(scores) for name, scores in card.baselines.items()},
        "curve": [[*point._replace(value=float(f"{point.value:.6g}"))] for point in run.curve],
    }


def _figures(scores: Scores) -> dict[str, Any]:
    whole = scores.to_dict()
    return {key: whole[key] for key in ("reference", "reference_id", "figures")}


def _scored(line: dict[str, Any]) -> Scored:
    bare: dict[str, Any] = {"by_seat": [], "blunders": [], "notes": []}
    card = Scorecard.from_dict(
        {
            "game": line["game"],
            "flags": line["flags"],
            "agent": line["algorithm"],
            "play": "greedy" if line["greedy"] else "sampled",
            "baselines": {name: scores | bare for name, scores in line["baselines"].items()},
        }
        | line["scores"]
        | bare
    )
    curve, recorded = tuple(Point(*point) for point in line["curve"]), {key: line[key] for key in RECORDED}
    return Scored(StoredRun(folder=DATA, game=card.game, curve=curve, scorecard=None, **recorded), card, True)
