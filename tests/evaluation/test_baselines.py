import dataclasses
import json

import pytest

import handzoo
from handzoo import agents
from handzoo.core import sources
from handzoo.envs.base.catalog import CATALOG
from handzoo.evaluation import baselines
from handzoo.evaluation.protocol import Request
from handzoo.evaluation.scorecard import Scores

SHIPPED = json.loads(baselines.SHIPPED.read_bytes())


@pytest.fixture
def scored(monkeypatch, tmp_path):
    """The baselines that are scored afresh, with an empty cache."""
    handzoo.evaluate("random", "chopsticks", baselines=False)  # Loads the compiled code from the usual cache.
    monkeypatch.setenv("HANDZOO_CACHE", str(tmp_path))
    names = []
    score = baselines._score
    monkeypatch.setattr(baselines, "_score", lambda name, *rest: names.append(name) or score(name, *rest))
    return names


def edit(monkeypatch, ending):
    """From now on, the file whose path ends so seems to hold something else."""
    digest = sources._contents_hash

    def edited(path, *rest):
        return "edited" if path.as_posix().endswith(ending) else digest(path, *rest)

    monkeypatch.setattr(sources, "_contents_hash", edited)


def test_baselines_are_scored_once_for_each_state_of_the_code_behind_them(scored, monkeypatch):
    def scored_now():
        scored.clear()
        assert len(handzoo.evaluate("solved", "chopsticks").baselines) == 2
        return scored

    assert scored_now() == ["random", "lookahead"]
    assert scored_now() == []
    for ending in ("evaluation/hit_me/aivat.py", "evaluation/sampled.py", "equilibrium-1.safetensors"):
        edit(monkeypatch, ending)
        sources.first_package_hash.cache_clear()  # As in a new process.
        assert scored_now() == ["random", "lookahead"]
    edit(monkeypatch, "cli/play.py")
    sources.first_package_hash.cache_clear()
    assert scored_now() == []


def test_the_cache_follows_parts_in_another_package():
    entry = dataclasses.replace(CATALOG["chopsticks_v0"], estimator="one.a:f", stored={"kind": "two.b:Class"})
    assert {"one.a", "two.b", "handzoo.evaluation.chopsticks.exact"} <= set(baselines._modules_of(entry))


def test_the_published_round_gets_shipped_baselines_whatever_is_edited(scored, monkeypatch):
    edit(monkeypatch, "evaluation/hit_me/bounded.py")
    game = handzoo.game("hit_me")
    for name in baselines.BASELINES:
        scores = baselines.baseline(name, Request(agents.load("random", game), game))
        assert scores.reference_id == handzoo.solve(game).to_dict()["reference_id"]
        assert not (scores.notes or scores.blunders)
    assert scored == []


@pytest.mark.slow
def test_the_shipped_baselines_are_what_scoring_gives():
    for shipped, fresh in zip(SHIPPED, baselines.rebuilt(), strict=True):
        old, new = (Scores.from_dict(card["scores"]) for card in (shipped, fresh))
        assert (old.reference, old.reference_id) == (new.reference, new.reference_id)
        assert list(old.figures) == list(new.figures)
        assert old.extra == new.extra
        pairs = zip([*old.figures.values(), *old.by_seat], [*new.figures.values(), *new.by_seat], strict=True)
        for figure, again in pairs:
            # Another processor rounds differently, and so draws other samples.
            slack = 1e-9 if figure.kind == "exact" else figure.high - figure.low
            assert again.kind == figure.kind
            assert (again.low, again.high) == pytest.approx((figure.low, figure.high), abs=slack)
