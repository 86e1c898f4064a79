"""Figures that separate programs computed from the rules."""

import pytest

import handzoo
from handzoo import agents
from handzoo.agents.hit_me.heuristics import Threshold
from handzoo.solvers.hit_me.counting import information_sets
from handzoo.solvers.hit_me.exact.best_response import exploitability


@pytest.mark.parametrize(
    ("max_rank", "decks", "max_hits", "sets", "low", "high", "random", "rule_of_thumb"),
    [
        (2, 1, 1, 324, -0.031169, -0.031161, 0.218055556, 0.057539683),
        (2, 1, 2, 3_372, -0.046926, -0.046921, 0.286309524, 0.192460317),
        (3, 1, 1, 1_590, -0.030033, -0.030029, 0.176803752, 0.051418951),
        pytest.param(
            3, 1, 3, 865_410, -0.024387, -0.024375, 0.319110734, 0.141129683, marks=pytest.mark.slow
        ),
        (1, 4, 5, 14_932, -0.008081, -0.008080, 0.374813034, 0.188500389),
        (10, 1, 1, 174_420, -0.035603, -0.035601, 0.135075249, 0.041641445),
        pytest.param(
            10, 1, 2, 67_892_700, -0.028307, -0.028282, 0.200435276, 0.035028385, marks=pytest.mark.slow
        ),
    ],
)
def test_two_players(max_rank, decks, max_hits, sets, low, high, random, rule_of_thumb):
    game = handzoo.game("hit_me", max_rank=max_rank, decks=decks, max_hits=max_hits)
    solution = handzoo.solve(game)
    figures = solution.to_dict()
    assert figures["information_sets"] == sets
    assert low <= figures["value"] <= high
    assert (
        figures["value_bounds"]["lower"] - 1e-12
        <= figures["value"]
        <= figures["value_bounds"]["upper"] + 1e-12
    )
    assert figures["exploitability"] <= 2e-5
    assert exploitability(solution.policy, game) == pytest.approx(figures["exploitability"], abs=1e-12)
    assert exploitability(agents.load("random", game), game) == pytest.approx(random, abs=1e-9)
    assert exploitability(agents.load("rule_of_thumb", game), game) == pytest.approx(rule_of_thumb, abs=1e-9)


def test_the_size_of_the_published_round():
    assert information_sets(handzoo.game("hit_me")) == 2_949_959_689_740_660


def test_the_best_fixed_threshold():
    game = handzoo.game("hit_me", max_hits=1)
    best = min(exploitability(Threshold(game, distance), game) for distance in range(2, 9))
    assert best == pytest.approx(0.0204, abs=5e-5)


@pytest.mark.parametrize(("max_hits", "least"), [(1, 6.934547908), (2, 6.825863515), (5, 6.498259969)])
def test_one_player(max_hits, least):
    assert handzoo.solve("hit_me", players=1, max_hits=max_hits).value == pytest.approx(-least, abs=1e-9)


@pytest.mark.slow
def test_the_regret_of_the_rule_of_thumb():
    game = handzoo.game("hit_me", players=1)
    assert exploitability(agents.load("rule_of_thumb", game), game) == pytest.approx(
        7.704262385 - 6.498259969, abs=2e-9
    )


@pytest.mark.parametrize(
    "flags",
    [{"max_hits": 3}, {"max_rank": 2, "max_hits": 6}, {"max_rank": 3, "max_hits": 4, "decks": 100}],
    ids=str,
)
def test_the_optimum_over_hands_is_that_over_histories(flags):
    game = handzoo.game("hit_me", players=1, **flags)
    scores = handzoo.evaluate("solved", game, baselines=False).scores
    assert scores.figures["optimum"].value == pytest.approx(handzoo.solve(game).value, abs=1e-10)
    assert scores.figures["regret"].value == pytest.approx(0, abs=1e-10)
