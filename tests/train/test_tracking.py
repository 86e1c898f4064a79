"""What `Run.log` returns, and what a user's tracker is sent."""

import pytest

from handzoo import HandzooError, Run
from handzoo.agents.stored import run_format
from handzoo.agents.uniform import uniform
from handzoo.evaluation import Figure
from handzoo.train.training import train
from tests.train.small import small_config


def test_a_tracker_is_sent_the_whole_curve(tmp_path):
    sent = []
    done = train(small_config("tabular"), 0, tmp_path, baselines=False, on_log=sent.append)
    assert len(sent) == 6
    rows = {
        (point["decisions"], point["seconds"], metric, value)
        for point in sent
        for metric, value in point.items()
        if metric not in ("decisions", "seconds")
    }
    assert rows == {(point.decisions, point.seconds, point.metric, point.value) for point in done.curve}


def test_log_returns_what_the_tracker_is_sent_whatever_that_does_to_it(tmp_path):
    sent = []

    def tracker(point):
        sent.append(dict(point))
        point.clear()

    with Run(tmp_path, "chopsticks", on_log=tracker) as run:
        assert run.log(5) == {}
        point = run.log(10, uniform, loss=0.5)
    assert sent == [point]
    assert (point["decisions"], point["loss"], point["exploitability"]) == (10, 0.5, 1.0)


def test_a_name_says_how_its_figure_is_known_and_none_hides_another(tmp_path, monkeypatch):
    figures = {
        "exploitability": Figure(kind="bounded", value=None, low=0.25, high=None),
        "vs_reference": Figure(kind="sampled", value=0.5, low=0.4, high=0.6),
        "regret": Figure(kind="exact", value=0.75, low=0.75, high=0.75),
    }
    monkeypatch.setattr("handzoo.train.runs.run.curve_point", lambda *_, **__: figures)
    with Run(tmp_path, "chopsticks") as run:
        point = run.log(10, uniform, regret=1, decisions=2)
    del point["seconds"]
    assert point == {
        "decisions": 10,
        "exploitability_lower_bound": 0.25,
        "vs_reference_sampled": 0.5,
        "regret": 0.75,
        "regret_logged": 1,
        "decisions_logged": 2,
    }


def test_a_tracker_that_fails_loses_no_point(tmp_path):
    with Run(tmp_path, "chopsticks", on_log=lambda point: 1 / 0) as run, pytest.raises(ZeroDivisionError):
        run.log(10, loss=0.5)
    assert [point.value for point in run_format.read_curve(tmp_path)] == [0.5]


def test_a_tracker_that_cannot_be_called_is_refused_before_the_folder_is_made(tmp_path):
    with pytest.raises(HandzooError, match="on_log must be a function"):
        Run(tmp_path / "run", "chopsticks", on_log="wandb")
    assert not (tmp_path / "run").exists()
