"""Scores for a game that has no scorer of its own: sampled play against a heuristic."""

import math

from handzoo import agents
from handzoo.envs.game import Game
from handzoo.envs.policy import Policy
from handzoo.evaluation.matches import duel
from handzoo.evaluation.scorecard import UNKNOWN, Figure, Scores

PRECISION = 0.01


def score(policy: Policy, game: Game, *, seed: int, effort: float, exploiter: Policy | None) -> Scores:
    heuristic = "lookahead" if "lookahead" in agents.names(game) else "random"
    precision = PRECISION / math.sqrt(effort)
    versus = duel(policy, agents.load(heuristic, game), game, seed=seed, precision=precision)
    exploitability = UNKNOWN
    notes = [f"No solution of {game} is at hand, so the reference is the best heuristic, {heuristic}."]
    if exploiter is not None and game.players > 1:
        gain = duel(exploiter, policy, game, seed=seed + 1, precision=precision).mean
        exploitability = Figure.bounded(max(gain.low or 0.0, 0.0), None)
        notes.append("Exploitability is only a lower bound, at 95% confidence: what the exploiter gains.")
    return Scores(
        reference="heuristic",
        reference_id=heuristic,
        figures={"exploitability": exploitability, "vs_reference": versus.mean},
        by_seat=versus.by_seat,
        notes=tuple(notes),
    )


def curve_point(policy: Policy, game: Game, *, seed: int) -> dict[str, Figure]:
    scores = score(policy, game, seed=seed, effort=0.1, exploiter=None)
    return {"vs_reference": scores.figures["vs_reference"]}
