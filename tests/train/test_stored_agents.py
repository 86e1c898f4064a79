"""Runs that store more than one network, runs from before they could, and runs in any state of repair."""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import handzoo
from handzoo import HandzooError, Run, agents
from handzoo.agents.stored import run_format
from handzoo.envs import chopsticks_v0
from handzoo.envs.base.agent import as_mixture, seat_agents
from handzoo.evaluation.report import charts
from handzoo.evaluation.report.writing import write_report
from handzoo.train.config import Config
from handzoo.train.training import run_folder, train
from tests.agents.networks import linear
from tests.train.small import outcome, small_config
from tests.train.test_resume import stop_at_call

STORED = Path(__file__).parent / "stored"
GAME = handzoo.game("chopsticks")
STEP = chopsticks_v0.batch_env(16, seed=0, random_start=True).reset()


def play_of(agent):
    seats = map(as_mixture, seat_agents(agent, 2))
    return [
        (seat.weights, [part(STEP.observation, STEP.action_mask) for part in seat.policies]) for seat in seats
    ]


@pytest.mark.slow
def test_a_nested_agent_is_stored_whole_and_loads_without_torch_or_pickle(tmp_path):
    linear(network := tmp_path / "model.onnx", GAME)
    shared = agents.mixture([network, STORED / "format_1_network"], [1, 3], game=GAME)
    first = agents.mixture([shared, "solved", "random", STORED / "format_1_table"], game=GAME)
    agent = agents.by_seat([first, agents.mixture([shared, "lookahead"], game=GAME)])
    with Run(tmp_path / "run", GAME, greedy=False) as run:
        run.finish(agent, scorecard=handzoo.evaluate("random", GAME, baselines=False))
    network.unlink()
    np.testing.assert_equal(play_of(loaded := agents.load(run.folder)), play_of(agent))
    with Run(tmp_path / "again", GAME, greedy=False) as again:
        again.finish(loaded, scorecard=handzoo.evaluate("random", GAME, baselines=False))
    assert len({(each.folder / run_format.WEIGHTS).read_bytes() for each in (run, again)}) == 1
    script = """if True:
        import sys, handzoo
        handzoo.agents.load("solved", "chopsticks")  # Our own compiled code comes from a cache of pickles.
        sys.addaudithook(lambda event, details: event == "pickle.find_class" and sys.exit(str(details)))
        print(len(handzoo.agents.load(sys.argv[1]).agents), "torch" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script, run.folder], text=True) == "2 False\n"


def test_a_stored_recurrent_model_with_stacked_frames_still_plays_the_same():
    """RecurrentPPO under VecNormalize and VecFrameStack. The actions are those of its own `predict`."""
    actor = agents.load(STORED / "format_3_actor.safetensors")
    expected = json.loads((STORED / "format_3_actor.json").read_text())
    states, actions = actor.initial_state[None], []
    for observation in np.array(expected["observations"], np.float32):
        action, states = actor.act(observation[None], np.ones((1, GAME.num_actions), np.int8), states)
        actions.append(int(action[0]))
    assert actions == expected["actions"]
    assert len(set(actions)) > 2


def test_a_stored_named_agent_knows_its_game(tmp_path):
    with Run(tmp_path, GAME, greedy=False, baselines=False) as run:
        card = run.finish("random")
    assert handzoo.evaluate(tmp_path, baselines=False).scores == card.scores


def test_the_agent_of_each_point_is_kept_through_a_stop_and_gives_that_points_score(tmp_path, monkeypatch):
    config = small_config("tabular", "keep_agents=true")
    stop_at_call(monkeypatch, Run, "checkpoint", 3, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        train(config, 0, tmp_path)
    curve = train(config, 0, tmp_path, resume=True).curve
    logged = {point.decisions: point.value for point in curve if point.metric == "solved_rate"}
    kept = {
        int(path.stem): handzoo.evaluate(path, baselines=False) for path in (tmp_path / "agents").iterdir()
    }
    assert {decisions: card.to_dict()["solved_rate"] for decisions, card in kept.items()} == logged
    assert len(set(logged.values())) > 1


def test_an_agent_that_cannot_be_kept_is_refused(tmp_path):
    with Run(tmp_path, GAME, keep_agents=True) as run, pytest.raises(HandzooError, match="can store only"):
        run.log(1, agents.from_function(lambda observation, mask: mask.argmax()))


def test_a_format_1_run_is_skipped_when_finished_and_pools_with_new_ones(tmp_path):
    old = run_format.read_run(STORED / "format_1_table")
    config = Config.check(old.config | {"reference": "chopsticks_v0/solved"})
    shutil.copytree(old.folder, folder := run_folder(config, old.seed, tmp_path, resume=True))
    assert run_folder(config, old.seed, tmp_path, resume=True) == folder
    assert train(config, old.seed, folder, resume=True).scorecard == old.scorecard
    train(config.model_copy(update={"keep_agents": True}), old.seed + 1, tmp_path / "new", baselines=False)
    assert [row.seeds for row in write_report([tmp_path], tmp_path, {}).headlines] == [2, None, None]


def test_a_format_1_run_resumes(tmp_path, monkeypatch):
    config, folder = small_config("tabular"), tmp_path / "old"
    unbroken = outcome(train(config, 0, tmp_path / "unbroken").folder)
    stop_at_call(monkeypatch, Run, "checkpoint", 3, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        train(config, 0, folder)
    record = json.loads((folder / run_format.RECORD).read_text()) | {"format": 1}
    del record["algorithm"], record["decisions"], record["config"]["reference"]
    (folder / run_format.RECORD).write_text(json.dumps(record))
    assert outcome(train(config, 0, folder, resume=True).folder) == unbroken
    assert run_format.read_record(folder).format == run_format.FORMAT


ODD = [
    None,
    True,
    -1,
    2,
    0.5,
    10**400,
    float("nan"),
    float("inf"),
    "",
    "text",
    "\ud800",
    [],
    [1],
    {},
    {"a": 1},
]
FILES = (run_format.RECORD, run_format.CURVE, run_format.SCORECARD, run_format.WEIGHTS)


def damage(path, draw):
    data, ways = (
        path.read_bytes(),
        ["delete", "cut", "change a byte"] + ["edit"] * 9 * (path.suffix == ".json"),
    )
    way, at = draw(st.sampled_from(ways)), draw(st.integers(0, len(data) - 1))
    if way == "delete":
        return path.unlink()
    if way != "edit":
        return path.write_bytes(data[:at] + (draw(st.binary(max_size=1)) + data[at + 1 :]) * (way != "cut"))
    place = whole = json.loads(data)
    while True:
        key = draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (isinstance(place[key], dict | list) and place[key] and draw(st.integers(0, 3))):
            break
        place = place[key]
    place[key] = draw(st.sampled_from(ODD))
    if not draw(st.integers(0, 4)):
        del place[key]
    return path.write_text(json.dumps(whole))


@pytest.mark.slow
@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(run_format.find_runs(STORED)), st.sampled_from(FILES), st.data())
def test_a_damaged_run_gives_a_result_or_a_message(stored, name, data):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr(charts, "saved", lambda *given: b"")  # Drawing would take nearly all of the time.
        damage(Path(shutil.copytree(stored, folder := Path(scratch, "run")), name), data.draw)
        shutil.copytree(STORED / "format_1_network", Path(scratch, "sound"))
        report = write_report([Path(scratch)], Path(scratch), {})
        assert sum(row.seeds or 0 for row in report.headlines) + len(report.left_out) >= 2
        with contextlib.suppress(HandzooError):
            assert np.isfinite(play_of(agents.load(folder))[0][1]).all()
        (folder / run_format.SCORECARD).unlink(missing_ok=True)
        with contextlib.suppress(HandzooError):
            Run(folder, GAME, resume=True).close()
