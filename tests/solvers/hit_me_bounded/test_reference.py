import dataclasses
import json

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.evaluation.matches import duel, turns
from handzoo.solvers.hit_me.bounded import reference, shipped
from handzoo.solvers.hit_me.bounded.bounds import bound_exploitability
from handzoo.solvers.hit_me.exact.best_response import exploitability
from handzoo.train.reference import build
from handzoo.train.reference.learner import Learner, Settings

PUBLISHED = handzoo.game("hit_me")
STORED = shipped.stored("hit_me_v0-reference-1")


def test_the_solution_states_its_bounds():
    solved = handzoo.solve("hit_me").to_dict()
    assert solved["information_sets"] == 2_949_959_689_740_660
    assert solved["reference"] == "bounded"
    assert solved["exploitability"] <= 0.005
    assert solved["value_bounds"]["lower"] < solved["value"] < solved["value_bounds"]["upper"] < 0
    assert STORED.networks.stat().st_size < 5_000_000


@pytest.mark.slow
def test_a_fresh_walk_agrees_with_the_certificate():
    bounds = bound_exploitability(PUBLISHED, agents.load("solved", PUBLISHED), effort=0.08, seed=12345)
    certificate = STORED.certificate
    assert bounds.lower <= certificate["upper"]
    assert certificate["lower"] <= bounds.upper < 0.012


def test_the_reference_beats_the_rule_of_thumb_in_the_real_env():
    solved, thumb = (agents.load(name, PUBLISHED) for name in ("solved", "rule_of_thumb"))
    assert duel(solved, thumb, PUBLISHED, seed=0, precision=0.008).mean.low > 0


def test_rows_that_share_a_position_are_answered_as_if_alone():
    solved = agents.load("solved", PUBLISHED)
    seen = np.concatenate([turn.observations for turn in turns(PUBLISHED, [solved] * 2, 20, seed=0)]).repeat(
        2, 0
    )
    masks = np.ones((len(seen), 2), np.int8)
    alone = np.concatenate([solved(row[None], masks[:1]) for row in seen])
    np.testing.assert_allclose(solved(seen, masks), alone, atol=1e-4)


@pytest.mark.parametrize("shape", [(3, 146), (3, 20), (146,)])
def test_the_reference_refuses_what_is_no_decision(shape):
    with pytest.raises(handzoo.HandzooError, match="observation"):
        agents.load("solved", PUBLISHED)(np.zeros(shape, np.float32), np.ones((3, 2), np.int8))


def test_the_published_round_gets_a_bounded_scorecard():
    card = handzoo.evaluate("rule_of_thumb", PUBLISHED, effort=0.02, exploiter="solved", baselines=False)
    scores = card.to_dict()
    assert (scores["reference"], scores["reference_id"]) == ("bounded", "hit_me_v0-reference-1")
    assert scores["reference_exploitability"] == STORED.certificate["upper"]
    # An independent program found 0.0257 to 0.0308.
    assert 0.01 < scores["exploitability"]["lower"] < 0.0308
    assert 0.0257 < scores["exploitability"]["upper"] < 0.05
    assert scores["blunders"]
    assert "exploiter_gain" in scores
    assert "exploitable by at most" in card.describe()


def test_another_large_round_is_bounded_but_has_no_reference():
    scores = handzoo.evaluate(
        "random", "hit_me", max_rank=13, max_hits=3, effort=0.01, baselines=False
    ).to_dict()
    assert scores["reference"] == "heuristic"
    assert 0.1 < scores["exploitability"]["lower"] < scores["exploitability"]["upper"] < 0.4


@pytest.mark.slow
def test_a_build_learns_resumes_and_keeps_to_its_settings(tmp_path, monkeypatch):
    game = handzoo.game("hit_me", max_rank=3, max_hits=1)
    settings = Settings(steps=300, rounds=64, policy_layers=(32, 32), critic_layers=(32, 32))
    step, taken = Learner.step, []

    def interrupted_once(learner):
        taken.append(learner.steps_done)
        if len(taken) == 120:
            raise KeyboardInterrupt
        return step(learner)

    monkeypatch.setattr(build, "STEPS_BETWEEN_CHECKPOINTS", 100)
    monkeypatch.setattr(Learner, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        build.train(game, settings, tmp_path, "cpu")
    networks = build.train(game, settings, tmp_path, "cpu")
    assert taken[120:] == list(range(100, 300))

    certificate = build.certify(game, networks, effort=0.02, seed=0)
    exact = exploitability(reference.load(tmp_path), game)
    assert exact < 0.02  # rule_of_thumb has 0.051.
    assert certificate["lower"] <= exact <= certificate["upper"]
    assert json.loads(networks.with_suffix(".json").read_text()) == certificate
    with pytest.raises(handzoo.HandzooError, match="other settings"):
        build.train(game, dataclasses.replace(settings, seed=1), tmp_path, "cpu")
