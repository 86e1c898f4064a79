import json

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError
from handzoo.evaluation import Figure, Scorecard
from handzoo.evaluation.chopsticks import exact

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
    assert lines[-2].split() == ["blunder_count", "0", "52", "8", "exact"]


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
    scored, review = [], exact.review_all
    monkeypatch.setattr(exact, "review_all", lambda *given: scored.append(1) or review(*given))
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
    "option",
    [
        {"effort": 0},
        {"effort": float("nan")},
        {"effort": "high"},
        {"seed": -1},
        {"greedy": "no"},
        {"baselines": "no"},
    ],
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(HandzooError, match=f"{next(iter(option))} must be"):
        handzoo.evaluate("random", GAME, **option)
