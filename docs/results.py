"""Rebuilds suite v1's tables and picture from the data that ships: `python docs/results.py`."""

import hashlib
import itertools
import json
import re
import statistics
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
from matplotlib.figure import Figure as Plot
from matplotlib.ticker import NullFormatter, StrMethodFormatter

import handzoo
from handzoo import configs
from handzoo.evaluation import Figure, comparing
from handzoo.evaluation.report import charts, published
from handzoo.evaluation.report.groups import Group, grouped
from handzoo.evaluation.report.table import LOWER, UPPER, Row, rows_of

PAGE = Path(__file__).parent / "methods" / "suite.md"
PICTURE = Path(__file__).parent / "images" / "suite-v1.svg"
SHIPPED = Path(__file__).parents[1] / "benchmarks" / "shipped_configs.json"
BLOCK = re.compile(r"(<!-- docs/results.py: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
TASKS = handzoo.suite("v1")
MARKERS = {"ppo": "s", "mmd": "o", "nfsp": "^", "psro": "v", "rnad": "D", "escher": "P", "central_mmd": "*"}


class Result(NamedTuple):
    """One agent's figure on one task."""

    rows: list[Row]  # One if it is exact, and else the lower bound and the upper.
    group: Group | None  # None for a baseline.

    @property
    def run(self):
        return self.group.runs[0].run

    @property
    def seconds(self):
        if self.group is None:
            return ""
        return f"{statistics.median(each.run.processor_seconds for each in self.group.runs):.0f}"

    @property
    def scoring(self):
        if self.group is None:
            return ""
        return (
            f"precision {self.group.precision:g}" if self.group.precision else f"effort {self.group.effort:g}"
        )


def table(header, lines):
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def groups_of(task, runs, budget):
    chosen = [each for each in runs if (each.run.name, each.run.budget) == (task.name, budget)]
    return grouped(chosen, []).get(task.game, [])


def results(task, runs, budget=None):
    """Of the task's metric. Learners come before baselines, in the order of their figures."""
    groups = groups_of(task, runs, budget or task.budget)
    by_label = {group.label: group for group in groups}
    by_agent = {}
    for row in rows_of(task.game, groups):
        if row.metric == task.metric:
            by_agent.setdefault(row.agent, []).append(row)
    found = [Result(rows, by_label.get(name)) for name, rows in by_agent.items()]
    sign = -1 if task.higher_is_better else 1
    return sorted(found, key=lambda result: (result.group is None, sign * result.rows[-1].iqm))


def number(value, kind):
    """A bound is rounded outward."""
    if kind not in (LOWER, UPPER):
        return f"{value:.4f}"
    down, up = str(Figure.bounded(value, value)).split(" to ")
    return up if kind == UPPER else down


def cell(row):
    low, middle, high = (number(each or 0, row.kind) for each in (row.low, row.iqm, row.high))
    return middle if low == high else f"{middle} ({low} to {high})"


def lead(result, following):
    """Whether `compare` finds a learner closer to optimal than the next one in its ranking."""
    if following is None or following.group is None:
        return ""
    comparison = comparing.between(result.group, following.group)
    if comparison.verdict == "undecided":
        return "needs " + " and ".join(comparison.would_help) if comparison.would_help else "tied"
    return f"{'yes' if comparison.verdict == 'first' else 'no'}, p = {comparison.p_value:.2g}"


def rankings(is_exact):
    """The lines of each task, at its budget and then at a tenth of it."""
    runs = published.runs()
    for task, is_tenth in itertools.product(TASKS, (False, True)):
        if (task.precision is None) != is_exact:
            continue
        ranked = results(task, runs, task.budget // 10 if is_tenth else task.budget)
        if is_tenth:
            ranked = [result for result in ranked if result.group]
        title = f"`{task.name}`" + ", at a tenth" * is_tenth
        for result, following in itertools.zip_longest(ranked, ranked[1:]):
            agent = result.run.algorithm if result.group else f"`{result.rows[0].agent}`"
            scoring = [] if is_exact else [result.scoring]
            yield [title, agent, *map(cell, result.rows), *scoring, lead(result, following), result.seconds]
            title = ""


def optimizers():
    task = TASKS[0]
    lines = []
    for result in results(task, published.runs() + published.variants()):
        if result.group and result.run.algorithm == "mmd":
            settings = result.run.config["mmd"]
            recipe = [f"`{settings['optimizer']}`", str(settings["learning_rate"])]
            lines.append([*recipe, cell(result.rows[0]), result.seconds])
    return table(["optimizer", "learning rate", task.metric, "seconds"], lines)


def shipped_configs(uses_the_rules):
    measured = json.loads(SHIPPED.read_bytes())
    lines = []
    for name in filter(measured.__contains__, configs.names()):
        run = measured[name]
        if (run["algorithm"] == "reference") != uses_the_rules:
            continue
        figure = Figure(**run["figure"])
        about = [f"`{name}`", run["algorithm"], f"{run['config']['budget']:,}", f"`{run['metric']}`"]
        lines.append([*about, f"{figure}, {figure.kind}", f"{run['processor_seconds']:.0f}"])
    return table(["config", "algorithm", "budget", "metric", "result", "seconds"], lines)


def tasks():
    lines = [
        [
            f"`{task.name}`",
            str(task.game),
            f"`{task.metric}`",
            f"{task.budget:,}",
            str(task.precision or "exact"),
        ]
        for task in TASKS
    ]
    return table(["task", "game", "metric", "budget", "precision"], lines)


def page():
    last = ["ahead of the next?", "seconds"]
    bounds = ["lower bound", "upper bound", "scored at"]
    blocks = {
        "tasks": tasks(),
        "exact": table(["task", "agent", "result", *last], rankings(is_exact=True)),
        "bounded": table(["task", "agent", *bounds, *last], rankings(is_exact=False)),
        "optimizers": optimizers(),
        "builder": shipped_configs(uses_the_rules=True),
        "configs": shipped_configs(uses_the_rules=False),
    }
    return BLOCK.sub(lambda found: found[1] + blocks[found[2]] + found[3], PAGE.read_text("utf-8"))


def marks():
    """For each task of Hit Me: its title, and each agent's lower and upper figure."""
    for task in (task for task in TASKS if task.game.name == "hit_me"):
        agents = {}
        for result in results(task, published.runs()):
            name = result.run.learner if result.group else result.rows[0].agent
            agents[name] = (round(result.rows[0].iqm, 6), round(result.rows[-1].iqm, 6))
        variant = task.name.removeprefix("v1_hit_me").strip("_").replace("_", " ")
        yield variant or "published round", agents


def fingerprint():
    """Of what the picture shows. Its bytes also depend on matplotlib's version."""
    return hashlib.sha256(repr(list(marks())).encode()).hexdigest()


def draw(axes, bounds, height, **style):
    """A marker at the upper figure, with a line to the lower."""
    (handle,) = axes.plot(bounds, (height, height), markersize=5, markevery=[1], **style)
    return handle


def picture():
    with matplotlib.style.context(["default", charts.STYLE]):
        plot = Plot(figsize=(7.5, 4.2))
        axes = plot.add_subplot(xscale="log")
        tasks = list(marks())
        handles = {}
        for line, (_, agents) in enumerate(tasks):
            learners = [name for name in MARKERS if name in agents]
            for place, name in enumerate(learners):
                height = line + 0.15 * (place - (len(learners) - 1) / 2)
                colour = charts.colour(list(MARKERS).index(name))
                handles[name] = draw(axes, agents[name], height, color=colour, marker=MARKERS[name])
            handles["lookahead"] = draw(axes, agents["lookahead"], line, color="#555555", marker="x")
        axes.set_yticks(range(len(tasks)), [title for title, _ in tasks])
        axes.set_xticks([0.003, 0.01, 0.03, 0.1])
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
        axes.set_xlabel("exploitability in Hit Me: exact, or an upper bound with a line to the lower")
        axes.invert_yaxis()
        axes.legend(handles.values(), handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
        return charts.saved(plot, "svg", Description=fingerprint())


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    PICTURE.write_bytes(picture())
