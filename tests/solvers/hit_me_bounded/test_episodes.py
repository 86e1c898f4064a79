"""The bounds over several rounds, and for an agent with a policy for each seat."""

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.envs.base.agent import Actor, BySeat
from handzoo.evaluation.matches import turns
from handzoo.solvers.hit_me.bounds import certify as bounds
from handzoo.solvers.hit_me.bounds import confidence
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.bounds.responder import UPPER
from handzoo.solvers.hit_me.exact import standings as exact_standings
from handzoo.solvers.hit_me.exact.best_response import best_response_values, exploitability
from handzoo.solvers.hit_me.public import standings, tree, usual_play
from handzoo.solvers.hit_me.public.positions import read_positions
from handzoo.solvers.hit_me.public.queries import observations_at
from tests.solvers.hit_me.policies import quirky, quirky_mixture
from tests.solvers.hit_me_bounded.parts import MODES, responder, untrained


def tiny(mode, rounds=2):
    return handzoo.game("hit_me", max_rank=2, max_hits=1, mode=mode, rounds=rounds)


@pytest.mark.parametrize("mode", MODES)
def test_just_the_standings_that_can_arise_are_sampled(mode):
    rules = tiny(mode, rounds=3).rules
    figure = "deal_order" if mode == "winner_deals" else "score"
    states = [exact_standings.state_at(rules, key)[0] for key in exact_standings.all_keys(rules)[1:-1]]
    exact = {(state["rounds_left"], *state["seats"][figure][:2]) for state in states}
    sampled = standings.standings_at(rules, np.nonzero(usual_play.usual_reach(rules, (0, 1))))
    assert set(map(tuple, sampled)) == exact
    fitted, _ = usual_play.usual_standings(rules, 500, np.random.default_rng(0))
    assert set(map(tuple, fitted)) <= exact | {tuple(standings.first_standing(rules)[0])}


@pytest.mark.parametrize("mode", ["round", *MODES])
def test_a_policy_is_asked_the_envs_own_observations(mode):
    game = handzoo.game("hit_me", mode=mode, rounds=1 if mode == "round" else 3)
    for turn in turns(game, [agents.load("rule_of_thumb", game)] * 2, 100, seed=0):
        nodes, position, hidden = read_positions(game, turn.observations)
        asked, possible = observations_at(game, nodes)
        places = (np.cumsum(possible) - 1).reshape(possible.shape)[position, hidden]
        np.testing.assert_array_equal(asked[places], turn.observations)


def exhaustive(game, policy):
    return responder(game, policy, looked_at=1e12, followed=1e12, always_sampled=1e-12)


def exhaustive_returns(game, policy):
    """The upper estimate for each seat, from walks of every card at every standing."""
    walker, (nodes, chances) = exhaustive(game, policy), tree.openings(game.rules)
    values, reach = walker.estimator.model.values, usual_play.usual_reach(game.rules, walker.seats)
    later = np.zeros((2, *values.shape), np.float32)
    for rounds_left in range(1, game.rounds):
        places = np.nonzero(reach * (np.arange(game.rounds) == rounds_left)[:, None, None, None])
        each = standings.standings_at(game.rules, places).repeat(len(nodes), axis=0)
        dealt = tree.at_standings(np.tile(nodes, len(places[0])), each)
        upper = walker._walk(dealt, places[1].repeat(len(nodes)).astype(np.int8), later)[UPPER]
        later[UPPER][places] = upper.reshape(-1, len(nodes)) @ chances - values[places]
    return chances @ walker._walk_in_each_seat(nodes, later)[UPPER]


@pytest.mark.parametrize("rounds", [1, 2, 3])
@pytest.mark.parametrize("mode", MODES)
def test_walks_of_every_card_and_standing_are_the_exact_best_response(mode, rounds):
    game = tiny(mode, rounds)
    policy = quirky(game)  # It reads the score, and the cards' order.
    assert exhaustive_returns(game, policy) == pytest.approx(best_response_values(policy, game), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_sampled_standings_correct_a_nonsense_table_without_bias(mode):
    game = tiny(mode)
    policy = quirky(game)
    walker = exhaustive(game, policy)
    returns = np.concatenate([walker.sample(2500) for _ in range(8)])[:, UPPER]
    error = (returns.std(axis=0, ddof=1) / np.sqrt(len(returns))).max()
    assert error < 0.01
    np.testing.assert_allclose(returns.mean(axis=0), best_response_values(policy, game), atol=4 * error)


@pytest.mark.parametrize("mode", MODES)
def test_fitted_bounds_enclose_the_exact_figure_closely(mode):
    game = handzoo.game("hit_me", max_rank=3, max_hits=1, mode=mode)
    policy = agents.load("rule_of_thumb", game)
    found = bounds.bound_exploitability(game, policy, effort=0.04)
    assert found.lower <= exploitability(policy, game) <= found.upper < found.lower + 0.06


@pytest.mark.parametrize("mode", MODES)
def test_bounds_hold_with_a_nonsense_model(mode):
    game = tiny(mode)
    found = bounds.certify(
        [responder(game, quirky(game), Model.of(game.rules, untrained(0.5)), looked_at=4)], 400
    )
    assert found.lower <= exploitability(quirky(game), game) <= found.upper < 1


@pytest.mark.parametrize("mode", ["round", "winner_deals", "running_total"])
def test_each_seats_responder_meets_the_other_seats_agent(mode):
    game = tiny(mode, rounds=1 if mode == "round" else 2)
    first, second = agents.load("rule_of_thumb", game), quirky(game)
    exact = best_response_values(second, game)[0], best_response_values(first, game)[1]
    found = bounds.bound_exploitability(game, BySeat((first, second)), effort=0.05)
    assert found.lower <= np.mean(exact) <= found.upper
    assert (found.value_high, -found.value_low) == pytest.approx(exact, abs=0.06)


@pytest.mark.parametrize(
    ("flags", "agent", "cause"),
    [
        ({"players": 5}, quirky, "2 to 4 players"),
        ({"players": 3, "mode": "running_total"}, quirky, "a round or a match"),
        ({"players": 4, "mode": "match"}, quirky, "rounds=1 is the most"),
        ({"mode": "signed_total", "rounds": 5}, quirky, "rounds=3 is the most"),
        ({"mode": "match", "rounds": 10_000}, quirky, "rounds=20 is the most"),
        ({"mode": "match"}, quirky_mixture, "mixture"),
        ({}, lambda game: Actor(lambda observations, masks, states: (masks[:, 0], states)), "actor"),
    ],
)
def test_what_cannot_be_bounded_is_refused_by_name(flags, agent, cause):
    game = handzoo.game("hit_me", **flags)
    with pytest.raises(handzoo.HandzooError, match=cause):
        bounds.bound_exploitability(game, agent(game))


def test_students_quantile_matches_the_tables():
    found = [confidence.student_quantile(freedom) for freedom in (10, 19, 199)]
    assert found == pytest.approx([2.228, 2.093, 1.972], abs=0.001)
