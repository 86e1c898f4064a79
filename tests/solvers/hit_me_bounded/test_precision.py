import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.core.progress import duration
from handzoo.solvers.hit_me.bounds import certify, precision
from handzoo.solvers.hit_me.bounds.precision import bound_to_precision
from handzoo.solvers.hit_me.exact.best_response import exploitability
from tests.solvers.hit_me.policies import quirky
from tests.solvers.hit_me_bounded.parts import responder

SMALL = handzoo.game("hit_me", max_rank=3, max_hits=1)


@pytest.mark.parametrize(
    ("flags", "asked"),
    [({}, 0.008), pytest.param({"mode": "match", "rounds": 2}, 0.008, marks=pytest.mark.slow)],
)
def test_the_bounds_are_about_as_far_apart_as_was_asked(flags, asked, capsys):
    game = handzoo.game("hit_me", max_rank=3, max_hits=1, **flags)
    found = bound_to_precision(game, quirky(game), asked, most_effort=1)
    assert found.lower <= exploitability(quirky(game), game) <= found.upper
    assert asked / 2 < found.upper - found.lower <= asked
    assert f"Bounds about {asked} apart will take" in capsys.readouterr().err


def test_a_precision_out_of_reach_stops_at_the_limit_with_true_bounds(monkeypatch, capsys):
    monkeypatch.setattr(precision, "FIRST_EFFORT", 0.005)
    found = bound_to_precision(SMALL, quirky(SMALL), 0.0001, most_effort=0.01)
    assert found.lower <= exploitability(quirky(SMALL), SMALL) <= found.upper
    assert found.upper - found.lower > 0.0001
    assert "may be out of reach" in capsys.readouterr().err


def test_the_walks_that_count_are_none_of_the_pilots(monkeypatch):
    monkeypatch.setattr(precision, "FIRST_EFFORT", 0.005)
    first_numbers = []
    with_stream = certify.Responder.with_stream

    def watched(self, rng):
        first_numbers.append(rng.bit_generator.state["state"]["state"])
        return with_stream(self, rng)

    monkeypatch.setattr(certify.Responder, "with_stream", watched)
    plan = precision.plan(SMALL, quirky(SMALL), 0.0001, 0.01, seed=0)
    of_pilots = len(first_numbers)
    assert plan.walks <= certify.certify(*plan).samples < 1.1 * plan.walks
    assert len(set(first_numbers)) == len(first_numbers) > of_pilots >= 2


def test_a_pilot_forecasts_the_width_of_more_walks():
    walkers = [responder(SMALL, quirky(SMALL))]
    pilot = precision.run_pilot(walkers, 500)
    found = certify.certify(walkers, 4000)
    assert pilot.width(4000) == pytest.approx(found.upper - found.lower, rel=0.25)
    needed = pilot.walks_for(pilot.width(4000), most=5000)
    assert (needed, pilot.walks_for(pilot.width(4000), most=3999)) == (4000, None)


@pytest.mark.slow
def test_coverage_over_many_seeds_of_the_whole_procedure(monkeypatch):
    monkeypatch.setattr(precision, "FIRST_EFFORT", 0.005)
    policy = agents.load("random", SMALL)
    found = [bound_to_precision(SMALL, policy, 0.015, most_effort=1, seed=seed) for seed in range(40)]
    lower, upper = np.array([(bounds.lower, bounds.upper) for bounds in found]).T
    exact = exploitability(policy, SMALL)
    # At a true 95%, fewer than 34 of 40 would come once in 300 tries.
    assert np.sum((lower <= exact) & (exact <= upper)) >= 34
    assert np.sum(upper - lower <= 0.015) >= 30


@pytest.mark.slow
def test_the_published_round_gets_the_precision_that_was_asked(capsys):
    card = handzoo.evaluate("rule_of_thumb", "hit_me", precision=0.02, baselines=False)
    assert card.exploitability.is_within(0.02)
    assert not card.exploitability.is_within(0.004)  # The default effort would give half of that.
    assert not any("not reached" in note for note in card.scores.notes)
    assert "Bounds about 0.02 apart will take" in capsys.readouterr().err


def test_a_forecast_is_in_a_unit_that_suits_it():
    assert [duration(each) for each in (0.2, 42, 600, 36_000)] == ["1 s", "42 s", "10 minutes", "10 hours"]
