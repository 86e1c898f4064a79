"""The suite's results: the data, the docs made from it, and what a report makes of it and of other runs."""

import collections
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, configs
from handzoo.agents.loading import resolve
from handzoo.agents.published import shipped
from handzoo.agents.trained import Network, NetworkPolicy
from handzoo.cli.app import main
from handzoo.evaluation.report import latex, published
from handzoo.evaluation.report.writing import CHARTS, LATEX, write_report
from handzoo.train.runs.fingerprints import Origins
from handzoo.train.runs.run import Run
from tests.evaluation.test_report import GAME, Page, add_run, scores, table

TASKS = {task.name: task for task in handzoo.suite()}
FAMILIES = {"ppo", "mmd", "nfsp", "psro", "rnad", "escher", "central_mmd"}
ALGORITHMS = FAMILIES - {"central_mmd"} | {"negamax_central_mmd"}


def test_every_line_is_what_its_command_would_train_today():
    for line in published.lines():
        _, _, name, _, learner, _, seed, *options = shlex.split(line["command"])
        changes = [each.removeprefix("--set=") for each in options if each.startswith("--set=")]
        config = configs.load(name, learner, changes)
        assert (line["config"], line["algorithm"], line["seed"]) == (
            config.record(),
            config.algorithm,
            int(seed),
        )
        assert line["decisions"] == line["budget"] == config.budget
        assert config.budget in (TASKS[name].budget, TASKS[name].budget // 10)
        if efforts := [each for each in options if each.startswith("--effort=")]:
            assert efforts == [f"--effort={line['effort']:g}"]
            assert (name, learner) == ("v1_hit_me", "psro")
        else:
            assert line["precision"] == TASKS[name].precision
        assert line["scores"]["reference_id"] == TASKS[name].reference
        assert re.fullmatch("[0-9a-f]{7,}", line["commit"])


def test_every_task_has_five_seeds_of_its_learners_and_two_sided_figures():
    seeds = collections.defaultdict(list)
    for run, card, _ in published.runs():
        seeds[run.name, run.learner, run.budget].append(run.seed)
        figure = card.scores.figures[TASKS[run.name].metric]
        assert figure.kind in ("exact", "bounded")
        assert figure.low <= figure.high
    assert all(sorted(each) == [100, 101, 102, 103, 104] for each in seeds.values())
    learners = {
        task: {learner for name, learner, budget in seeds if (name, budget) == (task, TASKS[task].budget)}
        for task in TASKS
    }
    assert [learners[name] for name in list(TASKS)[:3]] == [FAMILIES] * 3
    assert len(set.intersection(*learners.values())) >= 2


def test_the_suite_has_nothing_left_to_run():
    """`python benchmarks/suite.py` mends this."""
    planned = list(runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "suite.py"))["planned"]())
    assert [result.command(100) for result in planned if not result.is_up_to_date()] == []
    assert len(published.lines()) == 5 * len(planned)


def test_a_task_has_one_set_of_baselines():
    first = {}
    for line in published.lines():
        assert line["baselines"] == first.setdefault(line["name"], line["baselines"])


def test_the_docs_have_not_drifted_from_the_data():
    """`python docs/results.py` mends this."""
    docs = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "results.py"))
    text = docs["PAGE"].read_text("utf-8")
    assert len(docs["BLOCK"].findall(text)) == 6
    assert docs["page"]() == text
    assert docs["fingerprint"]() in docs["PICTURE"].read_text("utf-8")
    assert docs["fingerprint"]().encode() in docs["picture"]()


@pytest.mark.parametrize(
    "about, is_beside",
    [
        ({"name": "v1_hit_me_one_hit"}, False),
        ({"name": "v1_hit_me_one_hit", "budget": 4_000_000}, False),
        ({"budget": TASKS["v1_hit_me_one_hit"].budget}, True),
        ({}, False),
    ],
)
def test_published_results_stand_beside_runs_of_the_same_game_and_budget(tmp_path, about, is_beside):
    add_run(tmp_path / "run", 100, scores(0.1), **about)
    rows = {row.agent: row for row in write_report([tmp_path], tmp_path, {}).headlines if row.seeds}
    assert set(rows) == {"mine"} | {f"{name} (published)" for name in ALGORITHMS if is_beside}
    if is_beside:
        own = [
            run for run in published.runs() if (run[0].name, run[0].learner) == ("v1_hit_me_one_hit", "rnad")
        ]
        middle = sorted(each.card.scores.figures["exploitability"].value for each in own)[1:4]
        assert rows["rnad (published)"].iqm == pytest.approx(np.mean(middle))
        with pytest.raises(SystemExit, match="0"):
            main(["report", str(tmp_path), "--no-published"])
        assert not any("published" in row["agent"] for row in table(tmp_path))


def test_a_shorter_run_meets_only_runs_that_were_as_short(tmp_path):
    add_run(tmp_path / "tenth" / "0", 0, scores(0.1), name="v1_hit_me_one_hit", budget=2_000_000)
    report = write_report([tmp_path / "tenth"], tmp_path, {})
    shown = {row.agent: row.decisions for row in report.headlines if "published" in row.agent}
    assert shown == {f"{name} (published)": 2_000_000 for name in ALGORITHMS}
    assert not report.left_out

    add_run(tmp_path / "other" / "0", 0, scores(0.1), name="v1_hit_me_one_hit", budget=3_000_000)
    (reason,) = write_report([tmp_path / "other"], tmp_path, {}).left_out
    assert "2,000,000 and 20,000,000 decisions" in reason


def test_each_chart_is_a_file_with_labelled_axes_and_its_learners(tmp_path):
    for learner in ("mine", "_theirs $x$"):
        curve = [(0, 0.2), (1000, 0.1)]
        add_run(tmp_path / learner[:2], 0, scores(0.1), curve=curve, learner=learner, name="../Up 上")
    write_report([tmp_path], tmp_path, {})
    pdf, svg = sorted((tmp_path / CHARTS).iterdir())
    assert (svg.name, pdf.stem) == ("_up_上-exploitability-logged.svg", svg.stem)
    texts = set(re.findall(r">([^<>]+)</text>", svg.read_text("utf-8")))
    assert {
        "decisions by all seats",
        "exploitability",
        "mine (self-reported)",
        "_theirs $x$ (self-reported)",
        "optimum",
    } <= texts
    assert pdf.read_bytes().startswith(b"%PDF")
    assert b"/Type3" not in pdf.read_bytes()


def test_the_latex_table_keeps_names_as_text(tmp_path):
    add_run(tmp_path / "run", 0, scores(0.1), name="[a]_b", learner=r"\input{x} 5% & ~")
    write_report([tmp_path], tmp_path, {})
    begin, *lines, end = (
        line for line in (tmp_path / LATEX).read_text("utf-8").splitlines() if line != r"\hline"
    )
    assert (begin, end) == (r"\begin{tabular}{lllllll}", r"\end{tabular}")
    agent = r"\textbackslash{}input\{x\} 5\% \& \textasciitilde{}"
    assert lines[1] == rf"{{[}}a{{]}}\_b & {agent} & 1 &  & exploitability & 0.1000 & exact \\"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("TD(λ) Δε", r"TD($\lambda$) $\Delta$$\varepsilon$"),
        ("Erdős, cafe\N{COMBINING ACUTE ACCENT}", r"Erd\H{o}s, caf\'{e}"),
        ("5\N{MICRO SIGN}s ≤ R²", r"5$\mu$s $\leq$ R$^{\mbox{\scriptsize 2}}$"),
        ("a--b", "a-{}-b"),
        ("实验", r"\unicodechar{5B9E}\unicodechar{9A8C}"),
    ],
)
def test_the_latex_table_spells_other_letters_in_ascii(name, source):
    assert f"\n{source} \\\\\n" in latex.tabular(["name"], [[name]])


@pytest.mark.slow
def test_pdflatex_compiles_a_report_whatever_its_names(tmp_path):
    assert shutil.which("pdflatex"), "Install pdflatex: on Debian, texlive-latex-base."
    add_run(tmp_path / "run", 0, scores(0.1), name="α=0.1 λέξη 实验 опыт 🙂", learner=r"[Erdős] \bye 5% $_")
    write_report([tmp_path], tmp_path, {})
    # With every character that has a spelling, each at the start of a row.
    others = (chr(code) for code in range(sys.maxunicode + 1) if chr(code).isprintable())
    spelt = [each for each in others if latex.UNICODE_COMMAND not in latex._spelling(each)]
    assert len(spelt) > 1500
    tables = (latex.tabular(["x"], [[each] for each in spelt[at::50]]) for at in range(50))
    (tmp_path / "every.tex").write_text("\n".join(tables), "ascii")
    paper = r"\documentclass{article}\begin{document}\input{report}\par\input{every}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text("latin-1")
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_cross_play_is_between_the_stored_agents_and_a_damaged_one_is_named(tmp_path):
    agents = {}
    for name, bias in (("holder", 9), ("hitter", -9), ("damaged", 0)):
        layers = (np.zeros((GAME.observation_size, 2), np.float32),), (np.array([bias, 0], np.float32),)
        with Run(tmp_path / name, GAME, learner=name, baselines=False) as run:
            run.finish(agents.setdefault(name, NetworkPolicy(Network(*layers))))
    (tmp_path / "damaged" / "weights.safetensors").write_bytes(b"")
    (reason,) = write_report([tmp_path], tmp_path, {}).left_out
    assert "cross-play" in reason and "damaged" in reason
    expected = handzoo.cross_play({name: agents[name] for name in ("hitter", "holder")}, GAME).figures
    texts = Page(tmp_path).texts
    cells = [text for text in texts[texts.index("Cross-play") :] if re.fullmatch(r"-?\d\.\d{4}", text)]
    assert cells == [str(figure) for row in expected for figure in row]
    write_report([tmp_path], tmp_path, {}, cross_play=False)
    assert "Cross-play" not in Page(tmp_path).texts


def first_run_of(weights):
    wanted = (weights.game, weights.learner, 100)
    (scored,) = (
        each
        for each in published.runs()
        if (each.run.game, each.run.learner, each.run.seed) == wanted
        and each.run.budget == TASKS[each.run.name].budget
    )
    return scored


def test_every_result_at_the_full_budget_ships_its_agent():
    expected = {(line["name"], line["learner"]) for line in published.lines()}
    runs = [first_run_of(weights).run for weights in shipped()]
    assert {(run.name, run.learner) for run in runs} == expected
    assert ("v1_hit_me_one_hit", "mmd") in expected


@pytest.mark.slow
@pytest.mark.parametrize("weights", shipped(), ids=lambda weights: weights.path.stem)
def test_a_published_agent_scores_as_its_run_did(weights):
    run, card, _ = first_run_of(weights)
    metric = TASKS[run.name].metric
    again = handzoo.evaluate(f"published:{run.algorithm}", run.game, effort=0.05, baselines=False)
    figure, stored = again.scores.figures[metric], card.scores.figures[metric]
    if stored.kind == "exact":
        assert figure.value == pytest.approx(stored.value, abs=1e-6)
    else:
        assert figure.low <= stored.high and stored.low <= figure.high


@pytest.mark.parametrize(
    "name, game, said",
    [
        ("published:mmd", None, "Name the game"),
        ("published:mine", GAME, "no 'published:mine' .* only .*published:mmd"),
        ("published:../../x", GAME, "only .*published:mmd"),
        ("published:mmd", "chopsticks", r"These games have one: .*hit_me \(max_hits=1\)"),
    ],
)
def test_an_agent_that_is_not_published_is_refused_with_those_that_are(name, game, said):
    with pytest.raises(HandzooError, match=said):
        handzoo.agents.load(name, game)


def test_a_published_agent_can_be_a_part_and_an_opponent():
    asked = GAME.encode(GAME.new_states(8, seed=0))
    agent = handzoo.agents.load("published:mmd", GAME)
    seated = resolve(handzoo.agents.by_seat(["published:mmd", "random"]), GAME)
    np.testing.assert_array_equal(seated.agents[0](*asked), agent(*asked))
    config = configs.load("v1_hit_me_one_hit", overrides=["opponent=published:mmd"])
    assert Origins.of(config).fingerprints(GAME) == Origins(None, agent, None).fingerprints(GAME)
