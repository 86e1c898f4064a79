"""The example that goes from a learner of one's own to a verdict."""

import json
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

import handzoo
from tests.examples.environments import ROOT

EXAMPLE = ROOT / "examples" / "self_play.py"

pytestmark = pytest.mark.slow


def test_each_decision_is_credited_once_with_its_own_seats_rewards_in_its_own_episode():
    import torch

    example = runpy.run_path(EXAMPLE)
    games = example["ENVS"]

    def turn(seat, rewards, is_last):
        return {
            "seat": torch.full((games,), seat),
            "rewards": torch.tensor([rewards] * games),
            "is_last": torch.full((games,), is_last),
            "is_waiting": torch.ones(games, dtype=torch.bool),
        }

    turns = [turn(0, [1.0, 2.0], False), turn(1, [10.0, 20.0], True), turn(1, [100.0, 200.0], False)]
    assert example["credit"](turns)["return"][::games].tolist() == [20, 11]
    turns.append(turn(0, [1000.0, 2000.0], True))
    assert example["credit"](turns)["return"][::games].tolist() == [1000, 2200]


def test_its_commands_lead_to_a_comparison_with_the_published_runs(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    sweep, compare = (
        shlex.split(line) for line in EXAMPLE.read_text().splitlines() if line.startswith("handzoo ")
    )
    for words in ([*sweep, "--seeds", "1", "--no-baselines"], [*compare, "--json"]):
        done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    comparison = json.loads(done.stdout)
    assert (comparison["verdict"], comparison["would_help"]) == ("undecided", ["seeds"])
    assert comparison["second"]["seeds"] == [100, 101, 102, 103, 104]
    (row,) = handzoo.results(tmp_path / "runs")
    assert (row["decisions"], row["self_reported"]) == (2_000_000, False)
    assert row["exploitability"] < 0.012  # `lookahead` has 0.0154.
    assert list(tmp_path.glob("runs/mine/*/weights.safetensors"))
