"""A sweep over every combination of some settings."""

import json

import pytest

from handzoo import configs
from handzoo.agents.stored import run_format
from handzoo.cli.app import main
from handzoo.core.errors import HandzooError
from handzoo.train.sweeps import on_this_machine
from handzoo.train.sweeps.grid import Variant, as_lines, as_values, combinations
from handzoo.train.sweeps.jobs import attempt
from handzoo.train.sweeps.sweep import plan, sweep
from tests.train.sweeps.driving import results, sweeping
from tests.train.sweeps.test_folders import config, finished


def variants(*lines):
    return [Variant(config(settings=as_values(each)), each) for each in combinations(lines)]


def finish_all(jobs):
    return [finished(job.folder, seed=job.seed, settings=job.config.settings) for job in jobs]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("3e-4, 0.001,2", [3e-4, 0.001, 2]),
        ("self,runs/a-seed0,true", ["self", "runs/a-seed0", True]),
        ("[64],[64, 64],[[1,2],[3]]", [[64], [64, 64], [[1, 2], [3]]]),
        ("'a, b',\"[\",it's", ["a, b", "[", "it's"]),
        ("{a=1,b=2},{a=2}", [{"a": 1, "b": 2}, {"a": 2}]),
    ],
)
def test_a_value_means_what_it_does_to_set(text, values):
    grid = combinations([f"settings.key={text}"])
    assert [as_values(each)["settings.key"] for each in grid] == values
    assert [
        configs.load("chopsticks", "own:learn", as_lines(each)).settings["key"] for each in grid
    ] == values


def test_the_command_trains_each_combination_and_later_only_the_new_ones(tmp_path, capsys, monkeypatch):
    def swept(*grid):
        options = ["--learner", "tabular", "--set", "budget=9999", "--set", "points=1", "--no-baselines"]
        with pytest.raises(SystemExit) as ended:
            main(["sweep", "chopsticks", "--seeds", "1", "--json", "--out", str(tmp_path), *options, *grid])
        assert not ended.value.code
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    monkeypatch.setattr(on_this_machine, "run_jobs", lambda jobs, _: ((job, attempt(job)) for job in jobs))
    lines = swept("--grid", "budget=500,600", "--grid", "tabular.num_envs=4,8")
    assert len(lines) == len(list(tmp_path.iterdir())) == 4
    for line in lines:
        run = run_format.read_run(line["run"])
        games = run.config["tabular"]["num_envs"]
        assert line["grid"] == {"budget": run.budget, "tabular.num_envs": games}
        assert run.folder.name == f"chopsticks-tabular-budget={run.budget},num_envs={games}-seed0"
    later = swept("--set", "budget=600", "--grid", "tabular.num_envs=8,16")
    assert [(line["status"], line["run"]) for line in later] == [
        ("skipped", lines[-1]["run"]),
        ("finished", str(tmp_path / "chopsticks-tabular-num_envs=16-seed0")),
    ]


@pytest.mark.slow
def test_a_grid_reaches_real_workers(project):
    with sweeping(project, "table.toml", "--seeds", "1", "--grid", "name=one,two") as driver:
        ended = results(driver)
    assert {key: line["grid"] for key, line in ended.items()} == {
        ("one", 0): {"name": "one"},
        ("two", 0): {"name": "two"},
    }
    assert driver.returncode == 0


def test_a_run_is_found_inside_a_grid_or_outside_it(tmp_path):
    (plain,) = finish_all(plan([config(settings={"rate": 1})], [0], tmp_path))
    first, second = plan(variants("rate=1,2"), [0], tmp_path)
    assert (first.folder, second.folder.name) == (plain, "task-own_learn-rate=2-seed0")
    finish_all([second])
    assert plan([config(settings={"rate": 2})], [0], tmp_path)[0].folder == second.folder


@pytest.mark.parametrize(
    "line",
    [
        "path=../../a,../../b",
        "word=Up,up",
        "sign=<,>",
        "when=a-seed1,b-seed1-2",
        "a-b=-1,1",
        f"{'键' * 99}={'值' * 99}1,{'值' * 99}2",
    ],
    ids=["path", "case", "punctuation", "seed", "dashes", "long"],
)
def test_any_values_get_folders_of_their_own_and_find_them_again(tmp_path, line):
    grid = variants(line, f"{'b' * 99}={'1' * 18}", f"{'c' * 99}={'c' * 99}")
    folders = finish_all(plan(grid, [2**62], tmp_path))
    assert {folder.parent for folder in folders} == {tmp_path}
    assert len({folder.name.casefold() for folder in folders}) == 2
    assert [job.folder for job in plan(grid[::-1], [2**62], tmp_path)] == folders[::-1]
    assert [plan([each.config], [2**62], tmp_path)[0].folder for each in grid] == folders


def test_a_damaged_run_fails_only_its_own_combination(tmp_path):
    damaged, _ = finish_all(plan(variants("rate=1,2"), [0], tmp_path))
    (damaged / run_format.RECORD).write_text("{")
    assert [each.status for each in sweep(variants("rate=1,2"), [0], tmp_path)] == ["failed", "skipped"]
    assert not plan(variants("rate=3,4"), [0], tmp_path)[0].folder.exists()


def test_too_many_runs_are_refused_at_once(tmp_path):
    with pytest.raises(HandzooError, match="at most 100,000 runs, not 100,002"):
        plan(variants("rate=1,2"), range(50_001), tmp_path)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["ppo.epochs"], "A grid is written"),
        (["ppo.epochs=1,,2"], "A grid is written"),
        (["ppo.epochs=[1,2]"], "one value, which is a list"),
        (["ppo.hidden=[8],[8,8"], "not closed"),
        (["ppo.epochs=1,2", "ppo.epochs=3"], "ppo.epochs twice"),
        (["ppo.epocs=1,2"], "Did you mean"),
        (["ppo.epochs=1,-1"], "ppo.epochs"),
        (["ppo.learning_rate=1e-3,0.001"], "are the same run"),
        (["mmd.epochs=1,2"], "one that this learner reads"),
        ([f"key{number}=1,2" for number in range(40)], "at most 1,000 combinations"),
    ],
)
def test_a_mistake_in_a_grid_is_refused_before_any_run_starts(tmp_path, capsys, lines, message):
    options = [f"--grid={line}" for line in lines]
    with pytest.raises(SystemExit, match="2"):
        main(["sweep", "chopsticks", "--learner", "ppo", "--seeds", "1", "--out", str(tmp_path), *options])
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
