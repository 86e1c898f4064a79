"""One registration gives a game every adapter, training and a scorecard, and no other game's parts."""

import dataclasses
import re
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.configs import Config
from handzoo.envs.base.catalog import CATALOG, Entry
from handzoo.envs.base.flags import flag
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.registration import register
from handzoo.train.training import train

ROOT = Path(__file__).parents[2]
NIM = Entry(
    id="nim_v0", game="tests.third_game.game:Nim", solvers=("tests.third_game.game:MULTIPLES_OF_FOUR",)
)

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ChopsticksV1(Chopsticks):
    id = "chopsticks_v1"


@dataclasses.dataclass(frozen=True, kw_only=True)
class WithNewFlag(Chopsticks):
    mittens: bool = flag(False, "A later flag.")

    @property
    def rules(self):
        return Chopsticks.from_flags(
            {name: getattr(self, name) for name in Chopsticks.declared_flags()}
        ).rules


@pytest.fixture
def nim():
    yield register(NIM)
    del CATALOG[NIM.id]


def test_it_is_played_through_pettingzoo(nim):
    for env in (nim.env(stones=5, render_mode="ansi"), pettingzoo.make("aec", "handzoo/nim-v0", stones=5)):
        env.reset()
        for action in (0, 2, 0):
            env.step(action)
        assert env.rewards == {"player_0": 1, "player_1": -1}
    together = pettingzoo.make("parallel", "handzoo/nim-v0", stones=2)
    together.reset()
    assert together.step({"player_0": 1})[1] == {"player_0": 1, "player_1": -1}


def test_it_is_played_through_gymnasium(nim):
    env = gymnasium.make("handzoo/Nim-v0", stones=8, opponent="solved", seat=0)
    env.reset(seed=0)
    assert [env.step(1)[1:3] for _ in range(2)] == [(0, False), (-1, True)]
    envs = gymnasium.make_vec("handzoo/Nim-v0", 3, stones=4, opponent="solved", seat=0)
    envs.reset(seed=0)
    assert envs.step([0, 1, 2])[1].tolist() == [-1, -1, -1]


@pytest.mark.parametrize("size", [2, 512])
def test_it_is_played_in_a_batch(nim, size):
    batch = nim.batch_env(size, stones=3)
    batch.reset()
    step = batch.step(np.arange(size) % 2 + 1)
    assert step.rewards[:2].tolist() == [[0, 0], [1, -1]]
    assert step.observation[:2].argmax(axis=1).tolist() == [1, 3]


@pytest.mark.parametrize("learner", ["ppo", "mmd", "tabular"])
def test_it_is_trained_and_scored(nim, learner, tmp_path):
    settings = {"num_envs": 128, "temperature": 0.3, "final_temperature": 0.1} | (
        {} if learner == "tabular" else {"batch_size": 256}
    )
    values = {"name": "nim", "game": "nim", "budget": 60_000, "points": 1, "learner": learner}
    card = train(Config.check(values | {learner: settings}), 0, tmp_path).scorecard
    assert (card["reference_id"], card["play"]) == ("nim_v0/solved", "greedy")
    assert [seat["value"] for seat in card["by_seat"]] == [1, -1]
    assert card["baselines"]["random"]["vs_reference"]["high"] < -0.8
    assert agents.load(tmp_path)(np.eye(11, dtype=np.float32)[[10]], np.ones((1, 3), np.int8))[0, 1] == 1


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["nfsp", "psro", "rnad"])
def test_the_slower_families_learn_it_too(nim, learner, tmp_path):
    """On this budget only some seeds play perfectly."""
    settings = {"num_envs": 128, "batch_size": 256} | ({} if learner == "rnad" else {"exploration": 0.5})
    values = {"name": "nim", "game": "nim", "budget": 60_000, "points": 1, "learner": learner}
    assert (
        train(Config.check(values | {learner: settings}), 0, tmp_path).scorecard["reference_id"]
        == "nim_v0/solved"
    )
    assert handzoo.cross_play({"learnt": tmp_path, "random": "random"}, "nim").values[0, 1] > 0.3


def test_where_no_solver_covers_it_the_scorecard_is_sampled_against_a_heuristic(nim):
    assert (agents.names("nim"), handzoo.solve("nim").to_dict()) == (["random", "solved"], {"value": 1})
    large = handzoo.game("nim", stones=60)
    assert agents.names(large) == ["random"]
    figures = handzoo.evaluate("random", large, effort=0.1).to_dict()
    assert (figures["reference"], figures["exploitability"]) == ("heuristic", {"lower": None, "upper": None})
    assert figures["vs_reference"]["low"] <= 0 <= figures["vs_reference"]["high"]


def test_a_new_version_inherits_no_solver_or_agent(monkeypatch):
    monkeypatch.setitem(CATALOG, "chopsticks_v1", Entry(id="chopsticks_v1", game=f"{__name__}:ChopsticksV1"))
    assert handzoo.game("chopsticks").id == "chopsticks_v0"
    assert agents.names("chopsticks_v1") == ["random"]
    with pytest.raises(HandzooError, match="has no solver"):
        handzoo.solve("chopsticks_v1")
    with pytest.raises(HandzooError, match="This agent plays"):
        handzoo.evaluate(agents.load("solved", "chopsticks"), "chopsticks_v1")


@pytest.mark.parametrize("kind", ["network", "table"])
def test_a_stored_run_survives_a_new_flag(monkeypatch, kind):
    entry = dataclasses.replace(CATALOG["chopsticks_v0"], game=f"{__name__}:WithNewFlag")
    monkeypatch.setitem(CATALOG, entry.id, entry)
    folder = ROOT / "tests" / "train" / "stored" / f"format_1_{kind}"
    card = handzoo.evaluate(folder, baselines=False).to_dict()
    assert (card["flags"]["mittens"], card["solved_rate"]) == (False, 1)
    config = Config.check(agents.stored.run_format.read_record(folder).config)
    assert train(config, agents.stored.run_format.read_record(folder).seed, folder, resume=True).scorecard


def test_shared_code_names_no_game():
    folders = ("handzoo", "envs", "solvers", "agents", "evaluation", "train")
    # The entries themselves, and the builder of Hit Me's references at its released path.
    own = re.compile(r"chopsticks|hit_me|handzoo/games/|train/reference")
    shared = [
        path
        for name in folders
        for path in (ROOT / name).rglob("*.py")
        if not own.search(path.as_posix()[len(str(ROOT)) :])
    ]
    assert len(shared) > 50
    # A docstring's example has to name one.
    code = {
        path: re.sub(r"(?m)^ *(>>>|\.\.\.) .*(\n *\S.*)*", "", path.read_text("utf-8")) for path in shared
    }
    assert [path for path in shared if re.search("chopsticks|hit_?me", code[path])] == []
