"""Rebuilds suite v1's tables and picture from the data that ships: `python docs/results.py`."""

import hashlib
import re
import statistics
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure as Plot
from matplotlib.ticker import NullFormatter, StrMethodFormatter

import handzoo
from handzoo.evaluation import Figure
from handzoo.evaluation.report import charts, published
from handzoo.evaluation.report.groups import grouped
from handzoo.evaluation.report.table import LOWER, UPPER, rows_of

PAGE, PICTURE = Path(__file__).with_name("suite.md"), Path(__file__).parent / "images" / "suite-v1.svg"
BLOCK = re.compile(r"(<!-- docs/results.py: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
TASKS = handzoo.suite("v1")
MARKERS = {"ppo": "s", "mmd": "o", "nfsp": "^", "psro": "v", "rnad": "D"}


def table(header, lines):
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def results(task, runs):
    """Each agent's rows of the task's metric, and its group if it has one. The best comes first."""
    groups = grouped([each for each in runs if each.run.name == task.name], []).get(task.game, [])
    by_agent = {}
    for row in rows_of(task.game, groups):
        if row.metric == task.metric:
            by_agent.setdefault(row.agent, []).append(row)
    found = [
        (rows, next((each for each in groups if each.label == name), None)) for name, rows in by_agent.items()
    ]
    return sorted(found, key=lambda pair: (pair[1] is None, pair[0][-1].iqm * (-1) ** task.higher_is_better))


def number(value, kind):
    """A bound is rounded outward."""
    return (
        str(Figure.bounded(value, value)).split(" to ")[kind == UPPER]
        if kind in (LOWER, UPPER)
        else f"{value:.4f}"
    )


def cell(row):
    low, middle, high = (number(each or 0, row.kind) for each in (row.low, row.iqm, row.high))
    return middle if low == high else f"{middle} ({low} to {high})"


def seconds(group):
    return f"{statistics.median(each.run.curve[-1].seconds for each in group.runs):.0f}" if group else ""


def of_kind(width):
    """The lines of the tasks whose figures have this many rows."""
    for task in TASKS:
        for place, (rows, group) in enumerate(results(task, published.runs())):
            name = group.runs[0].run.algorithm if group else f"`{rows[0].agent}`"
            if len(rows) == width:
                yield [f"`{task.name}`" * (not place), name, *map(cell, rows), seconds(group)]


def optimizers():
    task, lines = TASKS[0], []
    for rows, group in results(task, published.runs(as_shipped=False)):
        if group and group.runs[0].run.algorithm == "mmd":
            settings = group.runs[0].run.config["mmd"]
            lines.append(
                [f"`{settings['optimizer']}`", str(settings["learning_rate"]), cell(rows[0]), seconds(group)]
            )
    return table(["optimizer", "learning rate", task.metric, "seconds"], lines)


def central():
    runs = [each for each in published.runs(as_shipped=False) if "central" in each.run.algorithm]
    lines = [
        [f"`{task.name}`", group.runs[0].run.algorithm, *[*map(cell, rows), ""][:2], seconds(group)]
        for task in TASKS
        for rows, group in results(task, runs)
        if group
    ]
    return table(["task", "agent", "exact, or lower bound", "upper bound", "seconds"], lines)


def page():
    tasks = ([f"`{task.name}`", str(task.game), f"`{task.metric}`", f"{task.budget:,}"] for task in TASKS)
    blocks = {
        "tasks": table(["task", "game", "metric", "budget"], tasks),
        "exact": table(["task", "agent", "result", "seconds"], of_kind(1)),
        "bounded": table(["task", "agent", "lower bound", "upper bound", "seconds"], of_kind(2)),
        "optimizers": optimizers(),
        "central": central(),
    }
    return BLOCK.sub(lambda found: found[1] + blocks[found[2]] + found[3], PAGE.read_text("utf-8"))


def marks():
    """For each task of Hit Me: its title, and each agent's lower and upper figure."""
    for task in (task for task in TASKS if task.game.name == "hit_me"):
        found = results(task, published.runs())
        agents = {
            group.runs[0].run.learner if group else rows[0].agent: (
                round(rows[0].iqm, 6),
                round(rows[-1].iqm, 6),
            )
            for rows, group in found
        }
        yield task.name.removeprefix("v1_hit_me").strip("_").replace("_", " ") or "published round", agents


def fingerprint():
    """Of what the picture shows. Its bytes also depend on matplotlib's version."""
    return hashlib.sha256(repr(list(marks())).encode()).hexdigest()


def picture():
    with matplotlib.style.context(["default", charts.STYLE]):
        plot = Plot(figsize=(7.5, 4.2))
        axes, tasks, handles = plot.add_subplot(xscale="log"), list(marks()), {}
        for line, (_, agents) in enumerate(tasks):
            learners = [name for name in MARKERS if name in agents]
            for name in [*learners, *({"lookahead"} & set(agents))]:
                y = line + (0.15 * (learners.index(name) - (len(learners) - 1) / 2) if name in MARKERS else 0)
                colour = charts.colour(list(MARKERS).index(name)) if name in MARKERS else "#555555"
                style = {"color": colour, "marker": MARKERS.get(name, "x"), "markersize": 5, "markevery": [1]}
                (handles[name],) = axes.plot(agents[name], (y, y), **style)
        axes.set_yticks(range(len(tasks)), [title for title, _ in tasks])
        axes.set_xticks([0.003, 0.01, 0.03, 0.1])
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
        axes.set_xlabel("exploitability in Hit Me: exact, or an upper bound with a line to the lower")
        axes.invert_yaxis()
        axes.legend(handles.values(), handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6)
        return charts.saved(plot, "svg", Description=fingerprint())


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    PICTURE.write_bytes(picture())
