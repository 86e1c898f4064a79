"""Scorecards and reports."""

from handzoo.evaluation.scorecard import Figure, Scorecard, Scores
from handzoo.evaluation.scoring import curve_point, evaluate

__all__ = ["Figure", "Scorecard", "Scores", "curve_point", "evaluate"]
