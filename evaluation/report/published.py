"""The runs behind the suite's published results: their settings, figures and curves, one to a line."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from handzoo.agents.stored.run_format import Point, StoredRun
from handzoo.evaluation.scorecard import Scorecard, Scores

DATA = Path(__file__).with_name("published.jsonl")
RECORDED = ("name", "learner", "algorithm", "seed", "greedy", "budget", "decisions", "config", "versions")


class Scored(NamedTuple):
    """A finished run and its scorecard."""

    run: StoredRun
    card: Scorecard
    is_published: bool = False


def lines() -> list[dict[str, Any]]:
    """The data as it is stored: one object for each run."""
    return [json.loads(line) for line in DATA.read_bytes().splitlines()]


def runs(as_shipped: bool = True) -> list[Scored]:
    """Those of the shipped configs, or also those that changed a setting to show what it does."""
    return [_scored(line) for line in lines() if not (as_shipped and "--set" in line["command"])]


def beside(own: Sequence[Scored]) -> list[Scored]:
    """The published runs to compare with `own`: those of the same game, and the same name or budget."""
    names = {(scored.run.game, scored.run.name) for scored in own}
    budgets = {(scored.run.game, scored.run.budget) for scored in own}
    return [
        scored
        for scored in runs()
        if (scored.run.game, scored.run.name) in names or (scored.run.game, scored.run.budget) in budgets
    ]


def line_of(run: StoredRun, commit: str, command: str) -> dict[str, Any]:
    """What is published of a run.

    Args:
        run: A finished run.
        commit: The commit whose code trained it.
        command: The `handzoo train` command that gives the same run.

    Returns:
        An object to add to `DATA` as a line of JSON.
    """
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
    run = StoredRun(
        folder=DATA,
        game=card.game,
        curve=tuple(Point(*point) for point in line["curve"]),
        scorecard=None,
        **{key: line[key] for key in RECORDED},
    )
    return Scored(run, card, is_published=True)
