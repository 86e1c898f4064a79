import dataclasses
import json
from typing import ClassVar

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs import registry
from handzoo.envs.chopsticks.game import Chopsticks
from handzoo.evaluation import Figure, Scorecard, chopsticks

GAME = handzoo.game("chopsticks")


def test_a_scorecard_survives_json():
    card = handzoo.evaluate("lookahead", GAME, greedy=True)
    stored = json.loads(json.dumps(card.to_dict(), allow_nan=False))
    assert Scorecard.from_dict(stored) == card
    assert (stored["game"], stored["flags"], stored["play"]) == ("chopsticks_v0", GAME.flags, "greedy")
    assert list(stored["baselines"]) == ["random", "lookahead"]


def test_the_text_labels_each_figure_and_sets_it_beside_the_baselines():
    lines = str(handzoo.evaluate("solved", GAME)).splitlines()
    assert lines[:2] == ["solved on chopsticks, sampled play", "reference: chopsticks_v0/solved (exact)"]
    assert lines[3].split() == ["agent", "random", "lookahead"]
    assert lines[-1].split() == ["blunder_count", "0", "52", "8", "exact"]


@pytest.mark.parametrize(
    ("figure", "text"),
    [
        (Figure.exact(-1e-17), "0.0000"),
        (Figure.exact(1.2e-5), "1.2e-05"),
        (Figure.bounded(0.02579, 0.03071), "0.0257 to 0.0308"),
        (Figure.bounded(0.01999, None), "at least 0.0199"),
        (Figure.bounded(None, None), "unknown"),
        (Figure.sampled(-5e-9, 0.01), "0.0000 ± 0.0100"),
        (Figure.sampled(-0.25, 0.003), "-0.2500 ± 0.0030"),
    ],
)
def test_printing_never_flatters_a_figure(figure, text):
    assert str(figure) == text


def test_baselines_are_scored_only_once(monkeypatch):
    handzoo.evaluate("solved", GAME)
    scored, score = [], chopsticks.score
    monkeypatch.setattr(chopsticks, "score", lambda *given, **more: scored.append(1) or score(*given, **more))
    assert len(handzoo.evaluate("solved", GAME).baselines) == 2
    assert len(scored) == 1


def sampling(observations, masks):
    return np.eye(9)[(np.random.default_rng().random(masks.shape) * masks).argmax(axis=1)]


@pytest.mark.parametrize("greedy", [False, True])
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (sampling, "sample inside"),
        (lambda observations, masks: masks[:, :2], "shape"),
        (lambda observations, masks: masks * np.nan, "NaN"),
        (lambda observations, masks: np.full(masks.shape, 1 / 9), "illegal action"),
        (object(), "from_sb3"),
    ],
)
def test_a_faulty_policy_is_refused(policy, message, greedy):
    with pytest.raises(HandzooError, match=message):
        handzoo.evaluate(policy, GAME, greedy=greedy)


@pytest.mark.parametrize(
    "option", [{"effort": 0}, {"effort": float("nan")}, {"effort": "high"}, {"seed": -1}, {"greedy": "no"}]
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(HandzooError, match=f"{next(iter(option))} must be"):
        handzoo.evaluate("random", GAME, **option)


def test_a_third_game_needs_one_registration_and_no_solver(monkeypatch):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Sticks(Chopsticks):
        name: ClassVar[str] = "sticks"
        id: ClassVar[str] = "sticks_v0"

    monkeypatch.setitem(registry.GAMES, Sticks.id, Sticks)
    assert agents.names("sticks") == ["random"]
    with pytest.raises(HandzooError, match="sticks has no solver"):
        handzoo.solve("sticks")
    figures = handzoo.evaluate(agents.load("random", "sticks"), "sticks", effort=0.1).to_dict()
    assert figures["reference"] == "heuristic"
    assert figures["exploitability"] == {"lower": None, "upper": None}
    assert figures["vs_reference"]["low"] < 0 < figures["vs_reference"]["high"]
