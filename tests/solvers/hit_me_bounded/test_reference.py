import dataclasses
import json

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.evaluation.matches import duel, play, turns
from handzoo.solvers.hit_me.bounds.certify import bound_exploitability
from handzoo.solvers.hit_me.exact.best_response import exploitability
from handzoo.solvers.hit_me.reference import shipped
from handzoo.train.reference import build
from handzoo.train.reference.learner import Learner, Settings

PUBLISHED = handzoo.game("hit_me")
STORED = shipped.stored("hit_me_v0-reference-2")


def test_the_solution_states_its_bounds():
    solved = handzoo.solve("hit_me").to_dict()
    assert solved["information_sets"] == 2_949_959_689_740_660
    assert solved["reference"] == "bounded"
    assert solved["exploitability"] <= 0.0025
    assert solved["value_bounds"]["lower"] < solved["value"] < solved["value_bounds"]["upper"] < 0
    assert STORED.networks.stat().st_size < 5_000_000


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in shipped.FOLDER.parents[1].rglob("*.safetensors")) < 15_000_000


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped.ALL_IDS)
def test_fresh_samples_agree_with_the_certificate(name):
    game, certificate = shipped.stored(name).game, shipped.stored(name).certificate
    bounds = bound_exploitability(game, agents.load(name, game), effort=0.03, seed=12345)
    assert bounds.lower <= certificate["upper"]
    assert certificate["lower"] <= bounds.upper < certificate["upper"] + 0.025


@pytest.mark.parametrize("name", shipped.REFERENCE_IDS.values())
def test_each_reference_is_what_solved_plays_and_states_its_bounds(name):
    game = shipped.stored(name).game
    solution = handzoo.solve(game)
    assert solution.to_dict()["reference_id"] == agents.load("solved", game).id == name
    assert solution.value_bounds[0] < solution.value_bounds[1]
    assert ("Other equilibria exist" in solution.caveats()[0]) == (game.players > 2)
    if game.players == 2 and game.rounds > 1:
        longer = dataclasses.replace(game, rounds=30)
        assert handzoo.solve(longer).exploitability is None
        assert play(longer, [agents.load("solved", longer)] * 2, 3, seed=0).shape == (3, 2)


@pytest.mark.parametrize(("key", "name"), shipped.EARLIER_IDS.items())
def test_an_earlier_reference_loads_by_its_id_and_was_replaced_by_a_better(key, name):
    earlier, present = shipped.stored(name), shipped.stored(shipped.REFERENCE_IDS[key])
    assert agents.load(name, present.game).stored is earlier
    assert present.certificate["upper"] < earlier.certificate["upper"]


def test_the_released_reference_has_the_weights_that_it_was_released_with():
    released = "f660241892f962960110ac7d8ca26252a837c0d94d080abe8ec3db2d5e84d158"
    assert shipped.digest(agents.load("hit_me_v0-reference-1", PUBLISHED).stored.networks) == released


def test_weights_that_are_not_the_certified_ones_are_refused(tmp_path):
    (tmp_path / "reference.json").write_text(json.dumps(STORED.certificate))
    (tmp_path / STORED.networks.name).write_bytes(STORED.networks.read_bytes() + b" ")
    with pytest.raises(handzoo.HandzooError, match="does not hold the weights"):
        agents.load(tmp_path)


@pytest.mark.parametrize("players", [5, 12])
def test_a_large_table_has_an_agent_that_is_not_called_solved(players):
    game = handzoo.game("hit_me", players=players)
    assert "solved" not in agents.names(game)
    own, thumb = (agents.load(name, game) for name in ("extrapolated", "rule_of_thumb"))
    assert duel(own, thumb, game, seed=0, precision=0.005).mean.low > 0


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
    assert (scores["reference"], scores["reference_id"]) == ("bounded", "hit_me_v0-reference-2")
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
    exact = exploitability(agents.load(tmp_path), game)
    assert exact < 0.02  # rule_of_thumb has 0.051.
    assert certificate["lower"] <= exact <= certificate["upper"]
    scores = handzoo.evaluate("random", game, reference=tmp_path, baselines=False).scores
    assert (scores.reference, scores.reference_id) == ("bounded", f"reference-{certificate['sha256'][:12]}")
    with pytest.raises(handzoo.HandzooError, match="This agent plays"):
        agents.load(tmp_path, "hit_me")
    assert json.loads(networks.with_suffix(".json").read_text()) == certificate
    with pytest.raises(handzoo.HandzooError, match="other settings"):
        build.train(game, dataclasses.replace(settings, seed=1), tmp_path, "cpu")
