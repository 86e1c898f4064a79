"""Stored runs, the public `Run`, and the command."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, Run, configs
from handzoo.agents.stored import run_format
from handzoo.agents.trained import TablePolicy, observation_keys
from handzoo.agents.uniform import uniform
from handzoo.cli.app import main
from handzoo.core.progress import Progress
from handzoo.envs import chopsticks_v0
from handzoo.envs.base.agent import parts_of
from handzoo.envs.base.policy import sample_actions
from handzoo.evaluation import Figure, Scorecard, probing
from handzoo.evaluation.report.writing import write_report
from handzoo.train.training import train
from tests.train.small import LEARNERS, small_config, small_lines

STORED = Path(__file__).parent / "stored"
GAME = handzoo.game("chopsticks")


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(STORED / "format_1_network", tmp_path / "run"))


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code, *capsys.readouterr()


def own_learner(game, settings, seed, run):
    run.log(settings["budget"], uniform, dial=settings["dial"] + seed)
    table = TablePolicy(np.zeros(0, np.uint64), np.zeros((0, game.num_actions), np.float32))
    return {"table": table, "function": lambda *seen: uniform(*seen), "nothing": None}[settings["returns"]]


def own_config(returns):
    lines = ["settings.dial=40", f"settings.returns={returns}"]
    return configs.load("chopsticks", f"{__name__}:own_learner", lines)


def test_every_format_has_a_stored_run():
    formats = {run_format.read_record(folder).format for folder in run_format.find_runs(STORED)}
    assert formats == set(range(1, run_format.FORMAT + 1))


@pytest.mark.parametrize("folder", run_format.find_runs(STORED), ids=lambda folder: folder.name)
def test_a_stored_run_still_opens_and_plays_the_same(folder):
    run, card = run_format.read_run(folder), handzoo.evaluate(folder, baselines=False).to_dict()
    assert (card["play"], card["solved_rate"], card["exploitability"]["upper"]) == ("greedy", 1.0, 0.0)
    for kept in folder.glob(f"{run_format.KEPT}/*"):
        assert handzoo.evaluate(kept, baselines=False).to_dict()["solved_rate"] == 1
    assert run.game == GAME
    assert run.curve[-1].decisions == run.budget
    assert "solved_rate" in Scorecard.from_dict(run.scorecard).describe()


def test_the_keys_of_stored_tables_never_change():
    rows = np.array([[0.0, 1.0, -0.3], [-0.0, 1.0, -0.3]], np.float32)
    assert observation_keys(rows).tolist() == [13700517179447801822] * 2


def test_playing_a_run_needs_neither_torch_nor_pickle(copy):
    """stable-baselines3 2281. Unpickling code must look up a class, which this hook would see."""
    script = """if True:
        import sys, numpy as np, handzoo
        from handzoo import agents
        sys.addaudithook(lambda event, details: event == "pickle.find_class" and sys.exit(str(details)))
        print(agents.load(sys.argv[1])(np.ones((1, 20), np.float32), np.ones((1, 9), np.int8)).sum())
        assert "torch" not in sys.modules
    """
    result = subprocess.run([sys.executable, "-c", script, copy], capture_output=True, text=True)
    assert (result.stdout, result.stderr, result.returncode) == ("1.0\n", "", 0)


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_masks_survive_training_scoring_and_reloading(tmp_path, learner):
    """sb3-contrib 226 and 322. Training itself runs on envs that raise at an illegal move."""
    run = train(small_config(learner, "greedy=false"), 0, tmp_path)
    policy, rng = handzoo.agents.load(tmp_path), np.random.default_rng(0)
    env = chopsticks_v0.batch_env(num_envs=256, seed=0, illegal="raise", random_start=True)
    step = env.reset()
    for _, part in zip(range(20), itertools.cycle(parts_of(policy))):
        probabilities = part(step.observation, step.action_mask)
        assert not probabilities[step.action_mask == 0].any()
        step = env.step(sample_actions(probabilities, rng))
    card = handzoo.evaluate(tmp_path, baselines=False).to_dict()
    play = "greedy" if learner == "psro" else "sampled"  # Its members are greedy responses.
    assert (card["play"], card["exploitability"]) == (play, run.scorecard["exploitability"])
    script = "import sys, handzoo; handzoo.agents.load(sys.argv[1]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


@pytest.mark.parametrize("game, flags", [("hit_me", {}), ("chopsticks", {"zombies": True})])
def test_the_wrong_game_or_flags_are_named(copy, game, flags):
    with pytest.raises(HandzooError, match=f"plays chopsticks, not {game}"):
        handzoo.agents.load(copy, game, **flags)


@pytest.mark.parametrize(
    "name, damage",
    [
        (run_format.WEIGHTS, lambda data: data[:-9]),
        (run_format.WEIGHTS, lambda data: data[:-2] + bytes([data[-2] ^ 1]) + data[-1:]),
        (run_format.WEIGHTS, lambda data: b""),
        (run_format.WEIGHTS, None),
        (run_format.RECORD, lambda data: data[:40]),
        (run_format.RECORD, lambda data: b"[]"),
        (run_format.RECORD, lambda data: data.replace(b'"seed"', b'"weed"')),
        (run_format.RECORD, lambda data: data.replace(b'"zombies": false', b'"zombies": true')),
        (run_format.CURVE, lambda data: data + b"1,2\n"),
        (run_format.CURVE, lambda data: data[:-7]),
        (run_format.CURVE, lambda data: data[:-3]),
        (run_format.CURVE, lambda data: b""),
        (run_format.CURVE, None),
        (run_format.SCORECARD, lambda data: data[:40]),
        (run_format.SCORECARD, lambda data: (STORED / "format_1_table" / run_format.SCORECARD).read_bytes()),
        (run_format.SCORECARD, lambda data: data.replace(b'"zombies": false', b'"zombies": true')),
    ],
)
def test_a_damaged_run_says_so(copy, name, damage):
    if damage:
        (copy / name).write_bytes(damage((copy / name).read_bytes()))
    else:
        (copy / name).unlink()
    needs_the_file = (
        run_format.read_run if name in (run_format.CURVE, run_format.SCORECARD) else handzoo.agents.load
    )
    with pytest.raises(HandzooError, match="damaged"):
        needs_the_file(copy)
    if needs_the_file is run_format.read_run:
        assert handzoo.evaluate(copy, baselines=False).to_dict()["solved_rate"] == 1


def test_a_newer_format_an_unfinished_run_and_other_folders_say_so(copy):
    with pytest.raises(HandzooError, match=r"not a run's folder.*It holds runs, such as"):
        handzoo.agents.load(copy.parent)
    (copy / run_format.SCORECARD).unlink()  # As a kill during the final scoring leaves it.
    assert handzoo.evaluate(copy, baselines=False).to_dict()["solved_rate"] == 1
    (copy / run_format.WEIGHTS).unlink()
    with pytest.raises(HandzooError, match="has not finished"):
        handzoo.agents.load(copy)
    (copy / run_format.RECORD).write_text('{"format": 99}')
    with pytest.raises(HandzooError, match=r"newer format 99.*Upgrade"):
        handzoo.agents.load(copy)


def test_a_loop_of_ones_own_logs_to_csv_and_tensorboard(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    with Run(tmp_path, "chopsticks", name="mine") as run:
        run.log(10, uniform, loss=np.float32(0.5))
        run.checkpoint(10, {"weights": np.arange(3.0)}, {"step": 1})
        run.log(20, loss=9)
        with pytest.raises(HandzooError, match="being trained right now"):
            Run(tmp_path, "chopsticks", name="mine", resume=True)
    with Run(tmp_path, "chopsticks", name="mine", resume=True) as run:
        np.testing.assert_equal(run.restore(), (10, {"weights": np.arange(3.0)}, {"step": 1}))
        run.log(20, loss=0.25)
        with pytest.warns(UserWarning, match="cannot be stored"):
            card = run.finish(lambda *seen: uniform(*seen))
    done = run_format.read_run(tmp_path)
    rows = [(point.decisions, point.metric, point.value, point.method) for point in done.curve]
    assert [row for row in rows if row[1] == "loss"] == [
        (10, "loss", 0.5, "logged"),
        (20, "loss", 0.25, "logged"),
    ]
    assert (10, "exploitability", 1.0, "exact") in rows
    assert done.scorecard == card.to_dict()
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [(event.step, event.value) for event in events.Scalars("loss")] == [(10, 0.5), (20, 0.25)]
    assert events.Scalars("exploitability")[0].value == 1.0
    with pytest.raises(HandzooError, match="logged scores only"):
        handzoo.agents.load(tmp_path)


@pytest.mark.parametrize(
    "misuse, message",
    [
        (lambda run: run.log(4), "decisions, which counts up, must be a whole number of at least 5"),
        (lambda run: run.log(6, loss="high"), "loss must be a number"),
        (lambda run: run.log(6, 0.5), "must be a policy"),
        (lambda run: run.log(6, **{"=SUM(A1)": 1}), "A score's name is a letter"),
        (lambda run: run.checkpoint(6, {"model": object()}), "arrays of numbers"),
        (lambda run: run.checkpoint(6, {}, {"model": object()}), "JSON"),
        (lambda run: run.finish(), "finishes with a policy"),
        (lambda run: run.close() or run.log(6), "is closed"),
    ],
)
def test_a_misused_run_says_how(tmp_path, misuse, message):
    with Run(tmp_path, GAME) as run, pytest.raises(HandzooError, match=message):
        run.log(5)
        misuse(run)


def test_a_loss_that_is_no_finite_number_is_logged_and_reported(tmp_path):
    with Run(tmp_path / "run", GAME, baselines=False) as run:
        for decisions, loss in enumerate([np.nan, np.inf, -np.inf], 1):
            run.log(decisions, uniform, loss=loss)
        run.finish(uniform)
    curve = run_format.read_run(run.folder).curve
    np.testing.assert_equal(
        [point.value for point in curve if point.metric == "loss"], [np.nan, np.inf, -np.inf]
    )
    assert not write_report([tmp_path], tmp_path, {}).left_out


@pytest.mark.slow
def test_the_curve_and_the_card_have_one_reference(tmp_path):
    game = handzoo.game("hit_me", players=6)
    with Run(tmp_path, game, reference="random", effort=0.05, baselines=False) as run:
        run.log(1, handzoo.agents.load("lookahead", game))
        card = run.finish("lookahead")
    plotted = {point.metric: point.value for point in run_format.read_run(tmp_path).curve}
    assert card.vs_reference.low > 0.05
    assert plotted["vs_reference"] == pytest.approx(card.vs_reference.value, abs=0.02)


def test_the_progress_bar_says_that_a_lower_bound_is_one(tmp_path, monkeypatch):
    notes = []
    bound = {"exploitability": Figure.bounded(0.0074, None)}
    monkeypatch.setattr("handzoo.train.runs.run.curve_point", lambda *given, **options: bound)
    monkeypatch.setattr(Progress, "update", lambda self, done, note: notes.append(note))
    with Run(tmp_path, GAME) as run:
        run.log(1, uniform)
    assert notes == ["exploitability at least 0.0074"]


def test_a_run_is_that_run_whatever_else_lies_in_its_folder(copy):
    before = handzoo.evaluate(copy, baselines=False).scores
    (copy / "reference.json").write_text("{}")
    assert handzoo.evaluate(copy, baselines=False).scores == before


def test_overspending_warns(tmp_path):
    with Run(tmp_path, GAME, budget=10) as run, pytest.warns(UserWarning, match="past its budget of 10"):
        run.log(11)


def test_a_learner_of_ones_own_joins_by_name(tmp_path):
    run = train(own_config("table"), 2, tmp_path / "table")
    assert (run.curve[0].metric, run.curve[0].value) == ("dial", 42)
    assert handzoo.evaluate(run.folder).to_dict()["solved_rate"] == run.scorecard["solved_rate"]
    with pytest.warns(UserWarning, match="scores but no weights"):
        card = train(own_config("function"), 2, tmp_path / "function").scorecard
    assert card == run.scorecard | {"notes": [probing.ASSUMPTION]}
    with pytest.raises(HandzooError, match="must return a policy"):
        train(own_config("nothing"), 2, tmp_path / "nothing")


def test_the_command_runs_twice_and_shows_a_finished_run_again(tmp_path, capsys):
    arguments = ["train", "chopsticks", "--learner", "tabular", "--out", tmp_path, "--seed", 5]
    arguments += [f"--set={line}" for line in small_lines("tabular")]
    first, second, again = (
        json.loads(command(capsys, *arguments, "--json", *more)[1])
        for more in (["--resume"], [], ["--resume"])
    )
    assert second == again == first | {"run": first["run"] + "-2"}
    assert {"reference", "exploitability", "vs_reference", "solved_rate", "blunders"} < set(first)
    assert set(run_format.read_run(first["run"]).versions) >= {"python", "handzoo", "numpy", "torch"}
    status, text, _ = command(capsys, *arguments, "--resume")
    assert (status, "solved_rate" in text, len(list(tmp_path.iterdir()))) == (0, True, 2)


def test_the_command_checks_every_config_first(tmp_path, capsys):
    status, out, error = command(capsys, "train", "chopsticks", "hitme", "--out", tmp_path)
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert "Did you mean 'hit_me'?" in error


def test_a_result_is_named_for_the_algorithm_that_ran(tmp_path):
    run = train(small_config("mmd"), 0, tmp_path / "run", baselines=False)
    assert (run.learner, run.algorithm, run.scorecard["baselines"]) == ("mmd", "negamax_soft_q", {})
    assert run.scorecard["agent"] == "chopsticks (negamax_soft_q, seed 0)"
    assert write_report([tmp_path], tmp_path, {}).rows[0].agent == "negamax_soft_q"
    names = ("chopsticks_three_players", "hit_me_match")
    assert [configs.load(name).algorithm for name in names] == ["soft_q", "mmd"]
