"""Learning curves as SVG, with the optimum and the baselines drawn in."""

import colorsys
import io
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from handzoo.core.errors import require
from handzoo.core.stats import estimate_curve
from handzoo.envs.base.game import Game
from handzoo.evaluation.report.table import printable
from handzoo.evaluation.scorecard import Scores

# These stay distinct for colour-blind readers. Any more are spread round the colour wheel.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
OPTIMA = {"exploitability": 0, "nash_conv": 0, "regret": 0, "blunder_count": 0, "solved_rate": 1}
# These fall through orders of magnitude, so their axes are logarithmic down to here, and linear on to zero.
LINEAR_BELOW = {"exploitability": 0.001, "nash_conv": 0.001, "regret": 0.001, "blunder_count": 1}

STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "handzoo",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.grid": True,
    "axes.axisbelow": True,
    "legend.loc": "lower left",
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "grid.color": "#eeeeee",
}

Curves = Sequence[dict[int, float]]


def colour(group: int) -> str:
    if group < len(COLOURS):
        return COLOURS[group]
    return "#" + bytes(int(255 * part) for part in colorsys.hsv_to_rgb(group * 0.618 % 1, 0.75, 0.55)).hex()


def chart(game: Game, metric: str, curves: Mapping[int, Curves], baselines: Mapping[str, Scores]) -> bytes:
    """`curves` holds each seed's curve, by the number of its group."""
    ticker = require("matplotlib.ticker", "train")
    with require("matplotlib.style", "train").context(["default", STYLE]):
        figure = require("matplotlib.figure", "train").Figure(figsize=(4.9, 3))
        axes = figure.add_axes((0.12, 0.15, 0.85, 0.76))
        if metric in LINEAR_BELOW:
            axes.set_yscale("symlog", linthresh=LINEAR_BELOW[metric], linscale=0.4)
            axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        for group, seeds in curves.items():
            decisions, (iqm, low, high) = estimate_curve(seeds)
            axes.fill_between(decisions, low, high, color=colour(group), alpha=0.2, linewidth=0)
            axes.plot(decisions, iqm, color=colour(group), marker="." if len(iqm) < 4 else "", zorder=3)
        _draw_levels(axes, game, metric, baselines)
        axes.set_xlabel("decisions by all seats")
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return svg.getvalue()


def _draw_levels(axes: Any, game: Game, metric: str, baselines: Mapping[str, Scores]) -> None:
    levels = []
    if metric in OPTIMA:
        levels.append(axes.axhline(OPTIMA[metric], color="#111111", linewidth=1, label="optimum"))
    elif metric == "vs_reference" and game.players > 1:  # Over all seats, the reference ties with itself.
        levels.append(axes.axhline(0, color="#111111", linewidth=1, label="reference"))
    for (name, scores), dashes in zip(baselines.items(), itertools.cycle((":", "--", "-."))):
        known = scores.figures.get(metric)
        if known is not None and (level := known.low if known.value is None else known.value) is not None:
            label = printable(name) + " (at least)" * (known.value is None)
            levels.append(axes.axhline(level, color="#555555", linewidth=1, linestyle=dashes, label=label))
    if metric in LINEAR_BELOW:
        axes.autoscale(axis="y")
        axes.set_ylim(bottom=min(axes.dataLim.ymin, -0.3 * LINEAR_BELOW[metric]))
    if levels:
        axes.legend(handles=levels, bbox_to_anchor=(-0.1, 1), ncols=3)
