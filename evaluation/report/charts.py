"""Learning curves as SVG and PDF, with the optimum and the baselines drawn in."""

import collections
import colorsys
import io
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from handzoo.core.errors import require
from handzoo.envs.base.game import Game
from handzoo.evaluation.report.curves import Pooled, pool
from handzoo.evaluation.report.groups import Group, Series
from handzoo.evaluation.report.scored import decisions_used
from handzoo.evaluation.report.table import Baseline, baselines, shown_metrics
from handzoo.evaluation.report.text import printable

# These stay distinct for colour-blind readers. Any more are spread round the colour wheel.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "os^vDPX"
FEW_POINTS = 30  # More than this get small marks.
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
METHOD_NOTES = {
    "sampled": "from a sample, so it can differ from the final score",
    "lower_bound": "a lower bound",
    "logged": "as the learner logged it",
}
NO_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("Creator", "Producer", "CreationDate")}

GOLDEN_TURN = 0.618  # Hues this far apart never repeat, and stay well spread.
LEGEND_CHARACTERS = 66  # Across the chart.
LEGEND_KEY_CHARACTERS = 5


class Chart(NamedTuple):
    """One series of every group of a game."""

    metric: str
    method: str
    notes: list[str]  # How to read it.
    svg: bytes
    pdf: bytes


class Line(NamedTuple):
    """One group's part of a chart."""

    group: Group
    pooled: Pooled

    @property
    def label(self) -> str:
        """The group's, with anything that makes its place on the chart doubtful."""
        runs = [scored.run for scored in self.group.runs]
        doubts = {
            "with gaps": self.pooled.has_gaps,
            "self-reported": self.group.is_self_reported,
            "past its budget": self.group.is_past_budget,
            "made more decisions than it logged": any(
                decisions_used(run) != run.decisions for run in runs if run.decisions
            ),
        }
        words = ", ".join(doubt for doubt, holds in doubts.items() if holds)
        return printable(self.group.label) + (f" ({words})" if words else "")


def colour(group: int) -> str:
    """The colour of the group with this number, as `#rrggbb`."""
    if group < len(COLOURS):
        return COLOURS[group]
    red_green_blue = colorsys.hsv_to_rgb(group * GOLDEN_TURN % 1, 0.75, 0.55)
    return "#" + bytes(int(255 * part) for part in red_green_blue).hex()


def charts_of(game: Game, groups: Sequence[Group], main_metric: str) -> Iterator[Chart]:
    """Draw one game's learning curves.

    Args:
        game: The game of all the groups.
        groups: Each is drawn as the interquartile mean of its seeds, with their interval.
        main_metric: Its chart comes first. Numbers that learners logged themselves come last.

    Yields:
        A chart for each series that any run logged, but for those that are multiples of another.
    """
    lines: dict[Series, list[Line]] = collections.defaultdict(list)
    for group in groups:
        for series, by_seed in group.curves().items():
            lines[series].append(Line(group, pool(by_seed)))
    for series in sorted(lines, key=lambda series: (series.metric != main_metric, series.method == "logged")):
        drawn = lines[series]
        known_alike = (other.metric for other in lines if other.method == series.method)
        if series.metric not in shown_metrics(game, known_alike, main_metric):
            continue
        with require("matplotlib.style", "train").context(["default", STYLE]):
            figure = _figure(game, series, drawn, baselines(groups))
            svg = saved(figure, "svg")
            pdf = saved(figure, "pdf")
        yield Chart(series.metric, series.method, _notes(series, drawn), svg, pdf)


def saved(figure: Any, kind: str, **metadata: str) -> bytes:
    """A matplotlib figure as a file of the `kind` "svg" or "pdf", with no date or version in it."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name in another script. The SVG keeps it.
        figure.savefig(file, format=kind, metadata=dict.fromkeys(NO_METADATA[kind]) | metadata)
    return file.getvalue()


def _notes(series: Series, lines: Sequence[Line]) -> list[str]:
    notes = [METHOD_NOTES.get(series.method, series.method)]
    if series.metric in OPTIMA:
        notes.append("higher is better" if OPTIMA[series.metric] else "lower is better")
    if series.metric in LINEAR_BELOW:
        notes.append(f"logarithmic above {LINEAR_BELOW[series.metric]}")
    if any(len(line.pooled.stretches) > 1 for line in lines):
        notes.append("marks are measured points, and only close ones are joined")
    if any(len(line.pooled.strays.decisions) for line in lines):
        notes.append("a faint dot is one seed, where others have no point")
    if any(line.pooled.has_gaps for line in lines):
        notes.append("a gap is where a seed logged NaN, or a value too large to draw")
    return notes


def _figure(game: Game, series: Series, lines: Sequence[Line], beside: Mapping[str, Baseline]) -> Any:
    ticker = require("matplotlib.ticker", "train")
    figure = require("matplotlib.figure", "train").Figure(figsize=(4.9, 3))
    axes = figure.add_axes((0.14, 0.15, 0.83, 0.82))
    linear_below = LINEAR_BELOW.get(series.metric)
    if linear_below:
        axes.set_yscale("symlog", linthresh=linear_below, linscale=0.4)
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))

    drawn = [_draw_line(axes, line) for line in lines]
    drawn += _draw_levels(axes, game, series.metric, beside)
    if linear_below:
        axes.autoscale(axis="y")
        axes.set_ylim(bottom=min(axes.dataLim.ymin, -0.3 * linear_below))

    _draw_legend(axes, drawn)
    axes.set_xlabel("decisions by all seats")
    axes.set_ylabel(printable(series.metric) + AXIS_NOTES.get(series.method, ""))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    return figure


def _draw_line(axes: Any, line: Line) -> Any:
    """A mark for each point. Close points are joined within a band, and a lone one has a bar."""
    pooled = line.pooled
    decisions = pooled.decisions
    iqm, low, high = pooled.estimate
    shade = colour(line.group.number)
    for stretch in pooled.stretches:
        if len(decisions[stretch]) > 1:
            axes.fill_between(
                decisions[stretch], low[stretch], high[stretch], color=shade, alpha=0.2, linewidth=0
            )
            axes.plot(decisions[stretch], iqm[stretch], color=shade, linewidth=1, zorder=3)
        else:
            axes.vlines(decisions[stretch], low[stretch], high[stretch], color=shade, alpha=0.4, linewidth=2)
    axes.plot(*pooled.strays, color=shade, alpha=0.4, linestyle="", marker=".", markersize=2)

    marker = MARKERS[line.group.number % len(MARKERS)]
    size = 4.5 if len(decisions) <= FEW_POINTS else 2
    # Hollow, so that groups which were measured at the same points do not hide each other.
    (marks,) = axes.plot(
        decisions,
        iqm,
        color=shade,
        linestyle="",
        marker=marker,
        markersize=size,
        fillstyle="none",
        zorder=4,
        label=line.label,
    )
    axes.update_datalim([(at, 0) for at in decisions], updatey=False)  # A gap at the end is shown too.
    return marks


def _draw_levels(axes: Any, game: Game, metric: str, beside: Mapping[str, Baseline]) -> list[Any]:
    """Horizontal lines for the optimum and the baselines."""
    levels = []
    if metric in OPTIMA:
        levels.append(axes.axhline(OPTIMA[metric], color="#111111", linewidth=1, label="optimum"))
    elif metric == "vs_reference" and game.players > 1:  # Over all seats, the reference ties with itself.
        levels.append(axes.axhline(0, color="#111111", linewidth=1, label="reference"))
    for (name, baseline), dashes in zip(beside.items(), itertools.cycle((":", "--", "-."))):
        known = baseline.scores.figures.get(metric)
        if known is None:
            continue
        is_bound = known.value is None
        level = known.low if is_bound else known.value
        label = printable(name) + (" (at least)" if is_bound else "")
        if level is not None:
            levels.append(axes.axhline(level, color="#555555", linewidth=1, linestyle=dashes, label=label))
    return levels


def _draw_legend(axes: Any, drawn: Sequence[Any]) -> None:
    labels = [each.get_label() for each in drawn]
    columns = LEGEND_CHARACTERS // (max(map(len, labels)) + LEGEND_KEY_CHARACTERS)
    # Labels are set afterwards, since a legend would drop one that starts with an underscore.
    legend = axes.legend(
        drawn,
        ["?"] * len(labels),
        loc="upper center",
        bbox_to_anchor=(0.45, -0.2),
        ncols=max(1, min(4, columns)),
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
