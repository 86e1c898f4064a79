"""The report, from runs whose figures the tests choose."""

import base64
import csv
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest

import handzoo
from handzoo.agents.stored import run_format
from handzoo.cli.app import main
from handzoo.core.stats import FEWEST_FOR_CONFIDENCE, estimate, interquartile_mean
from handzoo.envs.base.catalog import make_game
from handzoo.evaluation import Figure, Scorecard, Scores
from handzoo.evaluation.report import charts
from handzoo.evaluation.report.curves import pool
from handzoo.evaluation.report.text import markdown_table
from handzoo.evaluation.report.writing import write_report
from handzoo.train.runs.run import Run

GAME = make_game("hit_me", max_hits=1)


def scores(exploitability: Figure | float, blunders=(), reference_id="solved") -> Scores:
    figure = exploitability if isinstance(exploitability, Figure) else Figure.exact(exploitability)
    figures = {"exploitability": figure, "vs_reference": Figure.sampled(-0.25, 0.01)}
    return Scores(reference="exact", reference_id=reference_id, figures=figures, blunders=tuple(blunders))


def add_run(folder, seed: int, result: Scores | None, *, curve=(), **about):
    with Run(folder, GAME, seed=seed, **{"name": "task", "learner": "mine"} | about) as run:
        for decisions, value in curve:
            run.log(decisions, exploitability=value)
        if result:
            beside = {"random": scores(0.135)}
            run.finish(
                scorecard=Scorecard(game=GAME, agent="", greedy=False, scores=result, baselines=beside)
            )


def table(folder) -> list[dict[str, str]]:
    with (folder / "report.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    def __init__(self, folder) -> None:
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes) -> None:
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data) -> None:
        self.texts.append(data)


@pytest.mark.parametrize(
    ("values", "mean"),
    [([4], 4), ([1, 2, 6], 3), ([9, 2, 4, 0], 3), ([100, 1, 2, 6, -50], 3), ([0, 0, 1, 2, 3, 6, 9, 99], 3)],
)
def test_the_interquartile_mean_drops_a_quarter_at_each_end(values, mean):
    assert interquartile_mean(np.array(values, float)) == mean


@pytest.mark.parametrize("seeds", [FEWEST_FOR_CONFIDENCE, 20, 30, 100])
@pytest.mark.parametrize("bad_share", [0, 0.05, 0.26, 0.35])
def test_a_95_percent_interval_covers_the_truth_even_with_rare_bad_seeds(seeds, bad_share):
    def draw(*shape):
        return rng.normal(3, 1, shape) + 1000 * (rng.random(shape) < bad_share)

    rng = np.random.default_rng(seeds)
    truth, (_, low, high) = interquartile_mean(draw(200_000)), estimate(draw(1000, seeds))
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95
    if not bad_share:
        assert np.mean(high - low) < (1.1 if seeds == 100 else 4)


@pytest.mark.parametrize(("seeds", "interval"), [(1, None), (12, "range"), (13, "95%")])
def test_few_seeds_get_their_range_and_no_claim_of_confidence(tmp_path, seeds, interval):
    for seed in range(seeds):
        add_run(tmp_path / str(seed), seed, scores(seed / 100))
    report = write_report([tmp_path], tmp_path, {})
    assert (report.rows[0].interval, report.rows[0].high) == (interval, interval and (seeds - 1) / 100)
    assert ("95%" in report.describe()) == (interval == "95%")


def test_one_seed_gives_no_interval_and_the_order_of_seeds_does_not_matter():
    assert np.isnan(estimate([1.0])[1:]).all()
    assert estimate([1.0, 5, 2, 9, 4, 7]) == estimate([9.0, 7, 5, 4, 2, 1])


def test_curves_are_pooled_only_where_every_seed_was_measured():
    pooled = pool([{0: 1.0, 1000: 0.0, 2000: 0.0}, {0: 0.0, 500: 0.25, 1010: 0.5, 1500: 0.75}])
    assert (pooled.decisions.tolist(), pooled.estimate.iqm.tolist()) == ([0, 1000], [0.5, 0.25])
    assert sorted(zip(*pooled.strays, strict=True)) == [(500, 0.25), (1500, 0.75), (2000, 0)]
    apart = pool([{0: 1.0, 1: 1.0}, {2: 1.0}])
    assert (len(apart.decisions), len(apart.strays.decisions)) == (0, 3)


@pytest.mark.parametrize(
    ("measured", "lengths"),
    [
        (range(0, 1001, 200), [1] * 6),
        (range(0, 1001, 50), [21]),
        ([*range(0, 101, 10), 500, *range(900, 1001, 10)], [11, 1, 11]),
        (range(5000), [100]),
    ],
)
def test_no_line_crosses_a_stretch_without_measured_points(measured, lengths):
    pooled = pool([{at: float(at % 7) for at in measured}] * 2)
    assert [len(pooled.decisions[stretch]) for stretch in pooled.stretches] == lengths
    assert set(pooled.decisions) <= set(measured)
    assert pooled.estimate.iqm.tolist() == (pooled.decisions % 7).tolist()


def test_a_chart_marks_each_point_and_joins_only_close_ones(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(charts, "saved", lambda figure, kind: figures.append(figure) or b"")
    measured = [0, 400, 950, 1000]
    add_run(tmp_path / "run", 0, scores(0.1), curve=[(at, 0.2) for at in measured])
    write_report([tmp_path], tmp_path, {})
    own = [line for line in figures[0].axes[0].lines if line.get_color() == charts.colour(0)]
    assert [list(line.get_xdata()) for line in own if line.get_linestyle() == "-"] == [[950, 1000]]
    assert [list(line.get_xdata()) for line in own if line.get_marker() == "o"] == [measured]


def test_the_main_metric_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(charts, "saved", lambda *given: b"")
    with Run(tmp_path / "run", "chopsticks", baselines=False) as run:
        run.log(1, loss=1.0)
        run.log(2, handzoo.agents.load("lookahead", run.game))
        run.finish("lookahead")
    write_report([tmp_path], tmp_path, {}, cross_play=False)
    texts = Page(tmp_path).texts
    assert texts[texts.index("decisions used") + 1] == "solved_rate"
    drawn = re.findall(r'alt="Learning curves of (\w+)"', (tmp_path / "report.html").read_text("utf-8"))
    assert (drawn[0], drawn[-1]) == ("solved_rate", "loss")


def test_the_command_writes_a_self_contained_page_and_a_table(tmp_path, capsys):
    for seed, value in enumerate([0.5, 0.01, 0.02, 0.06, 0.0]):
        blunders = [f"a rare slip of seed {seed}", *[f"it holds on 9; costing {value}"] * (seed < 4)]
        add_run(
            tmp_path / str(seed),
            seed,
            scores(value, blunders),
            curve=[(0, 0.1), (970 + seed, 0.1), (1000 + seed, value)],
        )
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(tmp_path), str(tmp_path / "0"), "--json"])
    mine, versus, random, _ = table(tmp_path)
    assert (mine["agent"], mine["seeds"], mine["metric"], mine["kind"]) == (
        "mine",
        "5",
        "exploitability",
        "exact",
    )
    assert float(mine["low"]) < float(mine["iqm"]) == pytest.approx(0.03)
    assert (versus["iqm"], versus["kind"]) == ("-0.25", "sampled")
    assert (random["agent"], random["iqm"], random["seeds"], random["low"]) == ("random", "0.135", "", "")
    assert json.loads(capsys.readouterr().out.splitlines()[0])["high"] == float(mine["high"])

    page = Page(tmp_path)
    assert "0.0300" in page.texts
    assert page.texts[page.texts.index("4 of 5") + 1] == "it holds on 9; costing 0.5"
    assert page.texts.index("4 of 5") < page.texts.index("1 of 5")
    assert not page.tags & {"script", "link", "iframe"}
    (image,) = (link for link in page.links if not link.startswith("#"))
    svg = base64.b64decode(image.removeprefix("data:image/svg+xml;base64,")).decode()
    assert {"optimum", "random"} <= set(re.findall(r">(\w+)</text>", svg))
    assert "FillBetween" in svg


def test_bounds_stay_bounds(tmp_path):
    add_run(tmp_path / "a", 0, scores(Figure.bounded(0.01009, 0.02001)))
    add_run(tmp_path / "b", 0, scores(Figure.bounded(0.01, 0.02)), learner="other")
    add_run(tmp_path / "c", 1, scores(Figure.bounded(0.03, None)), learner="other")
    rows = [row for row in write_report([tmp_path], tmp_path, {}).headlines if row.seeds]
    assert [(row.agent, row.describe()) for row in rows] == [
        ("mine", "at least 0.0100"),
        ("mine", "at most 0.0201"),
        ("other", "at least 0.0200 [range 0.0100 to 0.0300]"),
    ]


def test_only_runs_that_differ_in_their_seed_alone_are_pooled(tmp_path):
    for seed in range(2):
        add_run(tmp_path / f"slow{seed}", seed, scores(0.1), config={"settings": {"rate": 1}})
    add_run(tmp_path / "fast", 2, scores(0.3), config={"settings": {"rate": 2}})
    add_run(tmp_path / "old", 0, scores(0.4, reference_id="old"), learner="theirs")
    add_run(tmp_path / "new", 1, scores(0.5), learner="theirs")
    rows = write_report([tmp_path], tmp_path, {}).headlines
    assert {(row.agent, row.seeds, row.iqm) for row in rows if row.seeds} == {
        ("mine (settings.rate=1)", 2, 0.1),
        ("mine (settings.rate=2)", 1, 0.3),
        ("theirs (reference=old)", 1, 0.4),
        ("theirs (reference=solved)", 1, 0.5),
    }


def test_repeated_unfinished_and_damaged_runs_are_left_out_and_named(tmp_path):
    for name, seed in (("first", 0), ("repeat", 0), ("damaged", 1), ("garbled", 2)):
        add_run(tmp_path / name, seed, scores(0.1))
    add_run(tmp_path / "unfinished", 3, None)
    (tmp_path / "damaged" / run_format.SCORECARD).write_text("{}")
    card = tmp_path / "garbled" / run_format.SCORECARD
    card.write_text(card.read_text().replace("0.1,", '"a tenth",'))
    report = write_report([tmp_path], tmp_path, {})
    assert report.rows[0].seeds == 1
    for name in ("repeat", "damaged", "garbled", "unfinished"):
        (reason,) = (reason for reason in report.left_out if str(tmp_path / name) in reason)
        assert reason in Page(tmp_path).texts


@pytest.mark.parametrize(
    "name",
    ["<script>alert(1)</script>", '=HYPERLINK("x","y")', " @SUM(A1)", "-1+1", "a,b\n\x1b[2J|$\\frac$ é"],
)
def test_names_stay_text(tmp_path, name):
    add_run(tmp_path / "run", 0, scores(0.1, [name]), name=name, learner=name)
    terminal = write_report([tmp_path], tmp_path, {}).describe()
    shown, page, row = name.replace("\n", r"\n").replace("\x1b", r"\x1b"), Page(tmp_path), table(tmp_path)[0]
    assert "script" not in page.tags
    assert page.texts.count(shown) >= 4
    assert row["task"] == row["agent"] == ("" if name[0] in "<a" else "'") + shown
    assert "\x1b" not in terminal
    assert len(terminal.splitlines()) == 4


def test_nothing_to_report_is_one_message(tmp_path, capsys):
    add_run(tmp_path / "unfinished", 0, None)
    for folder, message in (("missing", "no runs in"), ("unfinished", "has not finished")):
        with pytest.raises(SystemExit, match="2"):
            main(["report", str(tmp_path / folder)])
        assert message in capsys.readouterr().err
    assert not list(tmp_path.rglob("report.*"))


def test_no_key_of_a_config_is_hidden_by_the_runs_own_and_a_seed_splits_nothing(tmp_path):
    for seed, learner in enumerate(["solved", "solved", "random", "random"]):
        config = {"learner": learner, "seed": seed, "env": {"seed": seed}}
        add_run(tmp_path / str(seed), seed, scores(seed // 2), config=config)
    rows = write_report([tmp_path], tmp_path, {}).headlines
    assert [(row.agent, row.seeds, row.iqm) for row in rows if row.seeds] == [
        ("mine (config.learner=solved)", 2, 0),
        ("mine (config.learner=random)", 2, 1),
    ]


def test_no_two_rows_share_a_label(tmp_path):
    for seed, rate in enumerate([1, "1"]):
        add_run(tmp_path / str(seed), seed, scores(0.1), config={"rate": rate})
    add_run(tmp_path / "random", 0, scores(0.2), learner="random")
    labels = [row.agent for row in write_report([tmp_path], tmp_path, {}).headlines]
    assert labels == ["mine (rate=1)", "mine (rate=1) #2", "random", "random (baseline)"]


def test_the_decisions_used_stand_beside_the_budget(tmp_path):
    add_run(tmp_path / "run", 0, scores(0.1), budget=100_000, curve=[(0, 0.2), (6000, 0.1)])
    assert "6,000" in write_report([tmp_path], tmp_path, {}).describe()
    assert (table(tmp_path)[0]["budget"], table(tmp_path)[0]["decisions"]) == ("100000", "6000")
    assert {"100,000", "6,000 (self-reported)"} <= set(Page(tmp_path).texts)


@pytest.mark.parametrize("diverged", [np.nan, np.inf, -np.inf, 1.7e308])
def test_one_diverged_seed_leaves_a_gap_and_is_not_dropped_as_an_outlier(diverged):
    healthy = [dict.fromkeys((0, 5, 10, 20, 30), float(seed)) for seed in range(4)]
    pooled = pool([*healthy, {0: 4.0, 10: diverged, 20: 4.0, 30: 4.0}])
    assert pooled.decisions.tolist() == [0, 10, 20, 30]
    np.testing.assert_equal(pooled.estimate.iqm, [2, np.nan, 2, 2])
    np.testing.assert_equal(pooled.estimate.high, [4, np.nan, 4, 4])

    # Thinning a long curve does not lose it.
    long = pool([dict.fromkeys(range(1000), 1.0) | {503: diverged}])
    assert np.isnan(long.estimate.iqm).sum() == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [(0.2, np.nan, 1.7e308, -np.inf, 0.1), (np.nan, np.inf)])
def test_a_run_that_logged_nan_is_reported(tmp_path, values):
    for seed in range(2):
        add_run(tmp_path / str(seed), seed, scores(0.1), curve=list(enumerate(values)))
    report = write_report([tmp_path], tmp_path, {})
    assert (report.left_out, report.rows[0].seeds, report.rows[0].iqm) == ([], 2, 0.1)
    assert any("a seed logged NaN" in text for text in Page(tmp_path).texts)
    (svg,) = tmp_path.glob("report-charts/*.svg")
    assert "mine (with gaps, self-reported)" in svg.read_text("utf-8")


def test_the_printed_table_lines_up_around_wide_characters():
    assert markdown_table(["task"], [["实验一"]]).splitlines() == ["| task   |", "| ------ |", "| 实验一 |"]
