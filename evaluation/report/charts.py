"""Learning curves as SVG and PDF, with the optimum and the baselines drawn in."""

import colorsys
import io
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from handzoo.core.errors import require
from handzoo.core.stats import estimate_curve
from handzoo.envs.base.game import Game
from handzoo.evaluation.report.groups import Group
from handzoo.evaluation.report.table import baselines, printable, without_repeats
from handzoo.evaluation.scorecard import Scores

# These stay distinct for colour-blind readers. Any more are spread round the colour wheel.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
OPTIMA = {"exploitability": 0, "nash_conv": 0, "regret": 0, "blunder_count": 0, "solved_rate": 1}
# These fall through orders of magnitude, so their axes are logarithmic down to here, and linear on to zero.
LINEAR_BELOW = {"exploitability": 0.001, "nash_conv": 0.001, "regret": 0.001, "blunder_count": 1}

STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "handzoo",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "savefig.bbox": "tight",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.grid": True,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "grid.color": "#eeeeee",
}

AXIS_NOTES = {"sampled": " (sampled)", "lower_bound": " (lower bound)"}
NO_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("Creator", "Producer", "CreationDate")}

Curves = Sequence[dict[int, float]]


class Chart(NamedTuple):
    metric: str
    method: str
    svg: bytes
    pdf: bytes


def colour(group: int) -> str:
    if group < len(COLOURS):
        return COLOURS[group]
    return "#" + bytes(int(255 * part) for part in colorsys.hsv_to_rgb(group * 0.618 % 1, 0.75, 0.55)).hex()


def charts_of(game: Game, groups: Sequence[Group]) -> Iterator[Chart]:
    curves: dict[tuple[str, str], list[tuple[Group, Curves]]] = {}
    for group in groups:
        for key, seeds in group.curves().items():
            curves.setdefault(key, []).append((group, seeds))
    for (metric, method), drawn in curves.items():
        if metric in without_repeats(game, (name for name, how in curves if how == method)):
            with require("matplotlib.style", "train").context(["default", STYLE]):
                figure = _figure(game, metric, method, drawn, baselines(groups))
                chart = Chart(metric, method, saved(figure, "svg"), saved(figure, "pdf"))
            yield chart


def saved(figure: Any, kind: str, **metadata: str) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name in another script. The SVG keeps it.
        figure.savefig(file, format=kind, metadata=dict.fromkeys(NO_METADATA[kind]) | metadata)
    return file.getvalue()


def _figure(
    game: Game, metric: str, method: str, drawn: Sequence[tuple[Group, Curves]], beside: Mapping[str, Scores]
) -> Any:
    ticker = require("matplotlib.ticker", "train")
    figure = require("matplotlib.figure", "train").Figure(figsize=(4.9, 3))
    axes, lines = figure.add_axes((0.14, 0.15, 0.83, 0.82)), []
    if metric in LINEAR_BELOW:
        axes.set_yscale("symlog", linthresh=LINEAR_BELOW[metric], linscale=0.4)
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    for group, seeds in drawn:
        (decisions, (iqm, low, high)), shade = estimate_curve(seeds), colour(group.number)
        axes.fill_between(decisions, low, high, color=shade, alpha=0.2, linewidth=0)
        lines += axes.plot(decisions, iqm, color=shade, marker="." if len(iqm) < 4 else "", zorder=3)
    levels = _draw_levels(axes, game, metric, beside)
    labels = [printable(group.label) for group, _ in drawn] + [level.get_label() for level in levels]
    # Labels are set afterwards, since a legend would drop one that starts with an underscore.
    legend = axes.legend(
        [*lines, *levels],
        ["?"] * len(labels),
        loc="upper center",
        bbox_to_anchor=(0.45, -0.2),
        ncols=max(1, min(4, 66 // (max(map(len, labels)) + 5))),
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    axes.set_xlabel("decisions by all seats")
    axes.set_ylabel(printable(metric) + AXIS_NOTES.get(method, ""))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    return figure


def _draw_levels(axes: Any, game: Game, metric: str, beside: Mapping[str, Scores]) -> list[Any]:
    levels = []
    if metric in OPTIMA:
        levels.append(axes.axhline(OPTIMA[metric], color="#111111", linewidth=1, label="optimum"))
    elif metric == "vs_reference" and game.players > 1:  # Over all seats, the reference ties with itself.
        levels.append(axes.axhline(0, color="#111111", linewidth=1, label="reference"))
    for (name, scores), dashes in zip(beside.items(), itertools.cycle((":", "--", "-."))):
        known = scores.figures.get(metric)
        if known is not None and (level := known.low if known.value is None else known.value) is not None:
            label = printable(name) + " (at least)" * (known.value is None)
            levels.append(axes.axhline(level, color="#555555", linewidth=1, linestyle=dashes, label=label))
    if metric in LINEAR_BELOW:
        axes.autoscale(axis="y")
        axes.set_ylim(bottom=min(axes.dataLim.ymin, -0.3 * LINEAR_BELOW[metric]))
    return levels
