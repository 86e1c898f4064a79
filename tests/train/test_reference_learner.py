"""The learner `reference`, and the folders that its predecessor built."""

import json
import shutil
from pathlib import Path

import pytest

import handzoo
from handzoo import HandzooError, agents, configs
from handzoo.agents.stored import run_format
from handzoo.evaluation.scoring import requested
from handzoo.train.reference.learner import Learner
from handzoo.train.runs.run import Run
from handzoo.train.training import train
from tests.train.small import command, outcome

GAME = handzoo.game("hit_me", max_rank=3, max_hits=1)
BUILT = Path(__file__).parents[1] / "solvers" / "hit_me_bounded" / "built_by_0_1"
BUILT_EXPLOITABILITY = 0.0044500678  # Exact, as handzoo 0.1.0 scored it.
STORED_RUN = Path(__file__).parent / "stored" / "format_1_table"
SMALL = [
    "flags.max_rank=3",
    "flags.max_hits=1",
    "budget=19_200",
    "points=3",
    "builder.num_envs=64",
    "builder.hidden=[16]",
    "builder.certificate_effort=0.02",
]


def small(*more):
    return configs.load("hit_me_reference", overrides=[*SMALL, *more])


def certificate_in(folder):
    return json.loads((folder / "reference.json").read_text())


def exploitability(agent):
    return handzoo.evaluate(agent, baselines=False).scores.figures["exploitability"].value


def as_reference(folder, game=GAME):
    with requested("random", game, {}, reference=folder) as (request, _):
        return request.reference


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(small("keep_agents=true"), 0, tmp_path_factory.mktemp("reference"), baselines=False)


@pytest.mark.slow
def test_it_learns_and_its_certificate_holds_the_exact_figure(finished):
    exact = exploitability(finished.folder)
    assert exact == finished.scorecard["exploitability"]["upper"] < 0.02  # rule_of_thumb has 0.051.
    certificate = certificate_in(finished.folder)
    assert certificate["lower"] <= exact <= certificate["upper"]
    assert certificate["value_low"] <= handzoo.solve(GAME).value <= certificate["value_high"]


@pytest.mark.slow
def test_its_folder_is_an_ordinary_run(finished):
    curve = {point.decisions: point.value for point in finished.curve if point.metric == "exploitability"}
    assert list(curve) == [0, 6400, 12_800, 19_200]
    assert exploitability(finished.folder / "agents" / "6400.safetensors") == curve[6400]
    assert {"critic_error", "decision_regret"} < {point.metric for point in finished.curve}
    assert (finished.algorithm, finished.decisions) == ("reference", 19_200)
    with pytest.raises(HandzooError, match="This agent plays"):
        agents.load(finished.folder, "hit_me")


@pytest.mark.slow
@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_built_folder_is_a_bounded_reference(finished, is_earlier):
    folder = BUILT if is_earlier else finished.folder
    scores = handzoo.evaluate("random", GAME, reference=folder, baselines=False).scores
    name = f"reference-{certificate_in(folder)['sha256'][:12]}"
    assert (scores.reference, scores.reference_id) == ("bounded", name)


def test_a_folder_of_the_earlier_builder_plays_as_it_did():
    assert exploitability(BUILT) == pytest.approx(BUILT_EXPLOITABILITY, abs=1e-6)


@pytest.mark.slow
def test_a_run_is_scored_against_a_built_reference(finished, tmp_path):
    with Run(tmp_path, GAME, reference=finished.folder, baselines=False) as run:
        assert run.finish("random").scores.reference == "bounded"


@pytest.mark.slow
def test_a_certificate_of_other_weights_is_refused(finished, tmp_path):
    folder = shutil.copytree(finished.folder, tmp_path / "run")
    (folder / "reference.json").write_text(json.dumps(certificate_in(folder) | {"sha256": "0" * 64}))
    with pytest.raises(HandzooError, match="does not hold the weights"):
        as_reference(folder)


def test_it_refuses_a_finished_runs_folder(tmp_path):
    folder = shutil.copytree(STORED_RUN, tmp_path / "run")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for resume, message in ((False, "is not empty"), (True, "cannot be resumed")):
        with pytest.raises(HandzooError, match=message):
            train(small(), 0, folder, resume=resume)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_a_run_in_which_the_earlier_builder_built_is_still_that_run(tmp_path):
    with Run(tmp_path, GAME, baselines=False) as run:
        own = run.finish("rule_of_thumb").scores.figures["exploitability"].value
    shutil.copytree(BUILT, tmp_path, dirs_exist_ok=True)
    assert exploitability(tmp_path) == own > 10 * BUILT_EXPLOITABILITY
    assert as_reference(tmp_path).kind == "given"


@pytest.mark.slow
@pytest.mark.parametrize("is_earlier", [False, True])
def test_it_goes_on_from_a_built_folder(finished, tmp_path, is_earlier):
    start = BUILT if is_earlier else finished.folder
    config = small(f"builder.start={start}", "budget=640", "points=1", "builder.certificate_effort=0.001")
    assert (config.builder.learning_rate, small().builder.learning_rate) == (0.003, 0.006)
    run = train(config, 0, tmp_path, baselines=False)
    assert run.curve[0].value == pytest.approx(exploitability(start), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "lines",
    [
        [],
        pytest.param(["flags.mode=match"], marks=pytest.mark.slow),
        pytest.param(["flags.players=3", "flags.max_rank=2"], marks=pytest.mark.slow),
    ],
)
def test_it_resumes_to_the_same_weights_from_a_checkpoint_of_plain_arrays(tmp_path, monkeypatch, lines):
    config = small("budget=1920", "builder.certificate_effort=0.001", *lines)
    unbroken = train(config, 0, tmp_path / "unbroken", baselines=False).folder
    update, taken = Learner.update, []

    def interrupted_once(learner):
        taken.append(learner.updates_done)
        if len(taken) == 15:
            raise KeyboardInterrupt
        return update(learner)

    monkeypatch.setattr(Learner, "update", interrupted_once)
    folder = tmp_path / "broken"
    with pytest.raises(KeyboardInterrupt):
        train(config, 0, folder, baselines=False)
    assert run_format.read_tensors(folder / run_format.CHECKPOINT)[1]["decisions"] == 640
    with pytest.raises(HandzooError, match="has not finished"):
        as_reference(folder, config.make_game())
    train(config, 0, folder, resume=True, baselines=False)
    assert taken[15:] == list(range(10, 30))
    assert outcome(folder) == outcome(unbroken)
    assert certificate_in(folder) == certificate_in(unbroken)


@pytest.mark.slow
def test_a_reference_for_two_plays_other_lengths_as_a_heuristic(tmp_path):
    config = small("flags.mode=match", "budget=640", "points=1", "builder.certificate_effort=0.001")
    train(config, 0, tmp_path, baselines=False)
    longer = handzoo.game("hit_me", max_rank=3, max_hits=1, mode="match", rounds=4)
    assert agents.load(tmp_path, longer).game == longer
    assert [as_reference(tmp_path, game).kind for game in (config.make_game(), longer)] == [
        "bounded",
        "heuristic",
    ]


@pytest.mark.slow
def test_it_is_swept_and_reported(tmp_path, capsys):
    changes = [f"--set={line}" for line in (*SMALL, "budget=640", "points=1")]
    out = ["--out", str(tmp_path), "--no-baselines"]
    command("sweep", "hit_me_reference", "--seeds", "2", "--jobs", "1", *out, *changes)
    hashes = {certificate_in(folder)["sha256"] for folder in run_format.find_runs(tmp_path)}
    assert len(hashes) == 2
    capsys.readouterr()
    command("report", str(tmp_path), "--json")
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert {row["seeds"] for row in rows if row["agent"] == "reference"} == {2}
