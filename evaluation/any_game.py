"""Scores for a game with no solution at hand: sampled play against a heuristic."""

import math

from handzoo import agents
from handzoo.envs.game import Game
from handzoo.envs.policy import Policy
from handzoo.evaluation.matches import Duel, duel, gain
from handzoo.evaluation.scorecard import UNKNOWN, Figure, Scores

PRECISION, CURVE_EFFORT = 0.01, 0.05


def score(policy: Policy, game: Game, *, seed: int, effort: float, exploiter: Policy | None) -> Scores:
    name = "lookahead" if "lookahead" in agents.names(game) else "random"
    precision = PRECISION / math.sqrt(effort)
    versus = duel(policy, agents.load(name, game), game, seed=seed, precision=precision)
    gained = None if exploiter is None else gain(exploiter, policy, game, seed=seed, precision=precision)
    return heuristic_scores(game, name, versus, gained)


def curve_point(policy: Policy, game: Game, *, seed: int) -> dict[str, Figure]:
    scores = score(policy, game, seed=seed, effort=CURVE_EFFORT, exploiter=None)
    return {"vs_reference": scores.figures["vs_reference"]}


def heuristic_scores(game: Game, heuristic: str, versus: Duel, gained: Figure | None) -> Scores:
    """From play against a heuristic, and from what an exploiter `gained`, if there was one."""
    total = "nash_conv" if game.players > 1 else "regret"
    figures = {"exploitability": UNKNOWN, total: UNKNOWN, "vs_reference": versus.mean}
    notes = [f"No solution of {game} exists here, so the reference is the best heuristic, {heuristic}."]
    if gained is None:
        notes.append("Exploitability is unknown. Give an exploiter for a lower bound.")
    else:
        lower = max(gained.low or 0.0, 0.0)
        figures["exploitability"] = Figure.bounded(lower, None)
        figures[total] = Figure.bounded(lower * game.players, None)
        figures["exploiter_gain"] = gained
        notes.append(
            "Exploitability is only a lower bound, at 95% confidence: what one exploiter gained on fresh "
            "deals. A better one may gain much more, so a low figure does not show that the agent is strong."
        )
    return Scores(
        reference="heuristic",
        reference_id=heuristic,
        figures=figures,
        by_seat=versus.by_seat,
        notes=tuple(notes),
    )
