import tracemalloc

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.agents.hit_me.heuristics import Threshold
from handzoo.core.errors import HandzooError
from handzoo.solvers.hit_me.exact.best_response import best_response_values, exploitability
from handzoo.solvers.hit_me.exact.strategies import POLICIES_AT_A_TIME
from tests.solvers.hit_me.brute_force import tree_of
from tests.solvers.hit_me.policies import quirky, quirky_mixture

MODES = ("match", "running_total", "signed_total", "winner_deals")


def tiny(**flags):
    return handzoo.game("hit_me", **{"max_rank": 1, "max_hits": 1} | flags)


def slow(game):
    return pytest.param(game, marks=pytest.mark.slow)


ROUNDS = [
    tiny(max_rank=2),
    tiny(max_hits=2),
    tiny(players=3),
    tiny(players=1, max_rank=2, max_hits=3),
    tiny(players=1, max_rank=4, decks=3),
    slow(tiny(players=4)),
    slow(tiny(players=3, max_hits=2)),
]
EPISODES = [
    *(tiny(mode=mode) for mode in MODES),
    *(tiny(players=1, max_hits=2, mode=mode, rounds=2) for mode in MODES),
    slow(tiny(players=1, mode="signed_total", rounds=4)),
]


@pytest.mark.parametrize("game", ROUNDS + EPISODES, ids=str)
def test_a_policy_that_depends_on_order_and_colour(game):
    policy, tree, seats = quirky(game), tree_of(game), range(game.players)
    best = [tree.value(seat, None, policy) for seat in seats]
    assert best_response_values(policy, game) == pytest.approx(best, abs=1e-12)
    scores, solved = handzoo.evaluate(policy, game, baselines=False).scores, agents.load("solved", game)
    versus = [tree.value(seat, policy, solved) for seat in seats]
    assert [figure.value for figure in scores.by_seat] == pytest.approx(versus, abs=1e-12)
    gap = sum(best) / game.players - (versus[0] if game.players == 1 else 0)
    assert scores.figures["exploitability"].value == pytest.approx(gap, abs=1e-12)
    assert exploitability(policy, game) == pytest.approx(gap, abs=1e-12)


@pytest.mark.parametrize("game", ROUNDS + EPISODES, ids=str)
def test_the_solution_is_as_good_as_it_says(game):
    solution, tree = handzoo.solve(game), tree_of(game)
    assert solution.exploitability == pytest.approx(tree.exploitability(solution.policy), abs=1e-12)
    assert solution.exploitability <= 1e-6
    assert solution.value == pytest.approx(tree.value(0, solution.policy, solution.policy), abs=1e-12)
    assert solution.information_sets == tree.information_sets()


@pytest.mark.parametrize(
    "game", [*ROUNDS[:4], tiny(players=1, max_hits=2, mode="signed_total", rounds=2)], ids=str
)
def test_a_mixture_is_weighted_by_reach(game):
    mixture = quirky_mixture(game)
    figure = handzoo.evaluate(mixture, game, baselines=False).scores.figures["exploitability"]
    assert figure.kind == "exact"
    assert figure.value == pytest.approx(tree_of(game).exploitability(mixture), abs=1e-12)


def test_a_mixture_of_more_parts_than_are_asked_at_a_time():
    game = tiny(max_rank=2)
    parts = [quirky(game, seed) for seed in range(POLICIES_AT_A_TIME + 2)]
    weights = np.arange(1, len(parts) + 1) / sum(range(1, len(parts) + 1))
    mixture = agents.mixture(parts, weights)
    best = [tree_of(game).value(seat, None, mixture) for seat in (0, 1)]
    assert best_response_values(mixture, game) == pytest.approx(best, abs=1e-12)


def test_memory_does_not_grow_with_a_mixtures_parts():
    game = handzoo.game("hit_me", max_rank=6, max_hits=1)

    def peak(parts):
        mixture = agents.mixture([Threshold(game, 2 + part % 5) for part in range(parts)])
        tracemalloc.start()
        exploitability(mixture, game)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    exploitability(Threshold(game), game)  # Compiling would count too.
    assert peak(10 * POLICIES_AT_A_TIME) < 1.2 * peak(2 * POLICIES_AT_A_TIME)


@pytest.mark.parametrize("mode", ["match", "winner_deals"])
def test_a_mixture_that_lasts_for_rounds_is_bounded(mode):
    game = tiny(mode=mode)
    mixture, tree = quirky_mixture(game), tree_of(game)
    scores = handzoo.evaluate(mixture, game, baselines=False).scores
    figure, truth = (
        scores.figures["exploitability"],
        sum(tree.value(seat, None, mixture) for seat in (0, 1)) / 2,
    )
    assert figure.kind == "bounded"
    assert 0 < figure.low <= truth + 1e-12 <= figure.high
    assert scores.by_seat[1].value == pytest.approx(
        tree.value(1, mixture, agents.load("solved", game)), abs=1e-12
    )
    with pytest.raises(HandzooError, match="keeps its draw from round to round"):
        exploitability(mixture, game)


@pytest.mark.parametrize(
    "flags",
    [
        {"players": 3, "mode": "winner_deals", "rounds": 4},
        {"players": 3, "mode": "match"},
        {"mode": "winner_deals", "rounds": 4, "max_rank": 2},
        {"mode": "running_total", "rounds": 3, "max_rank": 2},
    ],
    ids=str,
)
def test_longer_episodes_agree_with_sampled_play(flags):
    from handzoo.evaluation.matches import play

    game = tiny(**flags)
    policy, solved = quirky(game), agents.load("solved", game)
    exact = handzoo.evaluate(policy, game, baselines=False).scores.by_seat[1].value
    returns = play(game, [solved, policy, solved][: game.players], 40_000, seed=0)[:, 1]
    assert abs(returns.mean() - exact) < 4 * returns.std() / 200
    assert handzoo.solve(game).exploitability < 1e-5
