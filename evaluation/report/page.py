"""The report as one HTML page. It is built as a tree, so a name from a config can only ever be text."""

import base64
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from handzoo.core.stats import FEWEST_FOR_CONFIDENCE
from handzoo.envs.base.game import Game
from handzoo.evaluation.oracle import CrossPlay
from handzoo.evaluation.report.charts import LINEAR_BELOW, OPTIMA, Chart, colour
from handzoo.evaluation.report.groups import Group
from handzoo.evaluation.report.table import Row, baselines, printable, task_name, without_repeats

BLUNDERS_SHOWN = 5

CSS = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1e21; background: #fff; max-width: 1000px;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
section { border-top: 1px solid #ccc; margin-top: 2.5rem }
h2 { margin-bottom: 0 } h3 { font-size: 1rem; margin: 1.2rem 0 0.3rem } a { color: #0060a0 }
small, .aside { color: #5c626b } small { font-size: 0.8rem; font-weight: normal; display: block }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; margin: 0.6rem 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: 0.3rem 0.6rem; border-bottom: 1px solid #e4e6ea }
th { background: #f4f5f7 } .figure { white-space: nowrap }
.agent { display: flex; align-items: baseline }
.key { flex: none; width: 1.1em; height: 0.3em; margin: 0 0.45em 0.2em 0; border-radius: 2px }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 1rem }
figure { margin: 0.6rem 0 0 } figcaption { font-weight: 600 } img { width: 100% }
"""
METHOD = (
    "Each figure is the interquartile mean over seeds. Its brackets, or its band, are a 95% interval from "
    f"{FEWEST_FOR_CONFIDENCE} seeds on. Fewer cannot support one, so then they are the range of the seeds. "
    "Exact, sampled and bound say how each run's own figure is known."
)
METHODS = {
    "sampled": "from a sample, so it can differ from the final score",
    "lower_bound": "a lower bound",
    "logged": "as the learner logged it",
}

Content = str | Element


class Section(NamedTuple):
    """All that is shown of one game."""

    game: Game
    groups: Sequence[Group]
    rows: Sequence[Row]
    headline: str  # Its main metric.
    charts: Sequence[Chart]
    cross_play: CrossPlay | None


def page(sections: Sequence[Section], left_out: Sequence[str]) -> str:
    head = _tag(
        "head",
        Element("meta", charset="utf-8"),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", "handzoo report"),
        style := Element("style"),
    )
    style.text = CSS
    body = _tag("body", _tag("h1", "handzoo report"), _tag("p", METHOD, kind="aside"))
    body.append(_summary(sections))
    if left_out:
        body.extend([_tag("h3", "Left out"), _tag("ul", *(_tag("li", why) for why in left_out))])
    for number, (game, groups, rows, _, charts, table) in enumerate(sections):
        flags = ", ".join(f"{name}={value}" for name, value in game.flags.items())
        heading = _tag("h2", task_name(groups), _tag("small", f"{game.id}: {flags}"))
        parts = [
            heading,
            _scores(game, groups, rows),
            _tag("div", *map(_chart, charts), kind="charts"),
        ]
        body.append(_tag("section", *parts, *_cross_play(table), *_blunders(groups), id=f"game-{number}"))
    return "<!doctype html>\n" + tostring(_tag("html", head, body, lang="en"), "unicode", method="html")


def _tag(name: str, *contents: Content, kind: str = "", **attributes: str) -> Element:
    element = Element(name, attributes | ({"class": kind} if kind else {}))
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif len(element):
            element[-1].tail = printable(content)
        else:
            element.text = printable(content)
    return element


def _table(header: Iterable[str], lines: Iterable[Iterable[Content]]) -> Element:
    head = _tag("tr", *(_tag("th", title) for title in header))
    body = (_tag("tr", *(_tag("td", cell) for cell in line)) for line in lines)
    return _tag("div", _tag("table", head, *body), kind="scroll")


def _figures(rows: Iterable[Row], agent: str, metric: str) -> Element:
    """A cell: one figure, or a pair of bounds."""
    chosen = [row for row in rows if (row.agent, row.metric) == (agent, metric)]
    cell = _tag("div", kind="figure")
    for row in chosen:
        value, bracket, interval = row.describe().partition(" [")
        cell.append(_tag("div", value, _tag("small", f"{bracket}{interval} {row.kind}".strip())))
    return cell


def _summary(sections: Sequence[Section]) -> Element:
    every = [row for section in sections for row in section.rows]
    agents = list(dict.fromkeys(row.agent for row in sorted(every, key=lambda row: row.seeds is None)))
    lines: list[list[Content]] = [
        [
            _tag("a", task_name(groups), href=f"#game-{number}"),
            headline,
            *(_figures(rows, agent, headline) for agent in agents),
        ]
        for number, (_, groups, rows, headline, *_) in enumerate(sections)
    ]
    return _table(["task", "metric", *agents], lines)


def _keyed(group: Group) -> Element:
    key = _tag("span", kind="key", style=f"background: {colour(group.number)}")
    return _tag("div", key, _tag("span", group.label), kind="agent")


def _scores(game: Game, groups: Sequence[Group], rows: Sequence[Row]) -> Element:
    metrics = without_repeats(game, (row.metric for row in rows))
    lines: list[list[Content]] = []
    about: list[Content]
    for group in groups:
        counts = (len(group.runs), group.runs[0].run.budget, group.decisions)
        about = [_keyed(group), *(f"{count:,}" if count else "" for count in counts)]
        lines.append([*about, *(_figures(rows, group.label, metric) for metric in metrics)])
    for name in baselines(groups):
        about = [_tag("span", name, kind="aside"), "", "", ""]
        lines.append([*about, *(_figures(rows, name, metric) for metric in metrics)])
    references = ", ".join(dict.fromkeys(row.reference for row in rows))
    return _tag(
        "div",
        _table(["agent", "seeds", "budget", "decisions used", *metrics], lines),
        _tag("small", f"Reference: {references}"),
    )


def _chart(chart: Chart) -> Element:
    metric, svg = chart.metric, base64.b64encode(chart.svg).decode()
    notes = [METHODS.get(chart.method, chart.method)]
    notes += ["higher is better" if OPTIMA[metric] else "lower is better"] if metric in OPTIMA else []
    notes += [f"logarithmic above {LINEAR_BELOW[metric]}"] if metric in LINEAR_BELOW else []
    image = _tag("img", src=f"data:image/svg+xml;base64,{svg}", alt=f"Learning curves of {printable(metric)}")
    return _tag("figure", _tag("figcaption", metric, _tag("small", "; ".join(notes))), image)


def _cross_play(table: CrossPlay | None) -> list[Element]:
    if table is None:
        return []
    lines: list[list[Content]] = [
        [name, *(_tag("div", str(figure), _tag("small", figure.kind), kind="figure") for figure in row)]
        for name, row in zip(table.names, table.figures, strict=True)
    ]
    words = "each row's mean return over the seats, against a table of each column; ± is a 95% interval"
    return [_tag("h3", "Cross-play", _tag("small", words)), _table(["", *table.names], lines)]


def _blunders(groups: Sequence[Group]) -> list[Element]:
    lines: list[list[Content]] = [
        [_keyed(group), _tag("span", f"{count} of {len(group.runs)}", kind="figure"), words]
        for group in groups
        for words, count in group.blunders()[:BLUNDERS_SHOWN]
    ]
    listed = _table(["agent", "runs", "decision"], lines) if lines else _tag("p", "No scorecard lists any.")
    return [_tag("h3", "Commonest blunders", _tag("small", "each in the words of one of its runs")), listed]
