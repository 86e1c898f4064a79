import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.envs.base.agent import as_agent
from handzoo.evaluation import matches


def always(action):
    return as_agent(lambda observations, masks: np.eye(2)[np.full(len(masks), action)])


@pytest.mark.slow
def test_intervals_cover_the_exact_return_about_95_times_in_100():
    game = handzoo.game("chopsticks", splits=False)
    policy, solved = agents.load("lookahead", game), agents.load("solved", game)
    truth = handzoo.evaluate(policy, baselines=False).to_dict()["vs_reference"]["mean"]
    figures = [matches.duel(policy, solved, game, seed=seed, precision=0.05).mean for seed in range(200)]
    assert 180 <= sum(figure.low <= truth <= figure.high for figure in figures) <= 198


def test_the_precision_asked_for_is_reached():
    game = handzoo.game("hit_me", max_hits=1)
    figure = matches.duel(always(1), always(0), game, seed=0, precision=0.01).mean
    assert 0.008 < figure.high - figure.value <= 0.01


def test_every_rounds_deck_depends_on_the_seed_alone():
    game = handzoo.game("hit_me", mode="match", rounds=3)

    def openings(policy):
        cards = np.zeros((4, 20, 2, 2))
        for turn in matches.turns(game, [policy] * 2, 20, seed=5):
            cards[turn.states["rounds_left"], turn.games] = turn.states["seats"]["cards"][:, :2, :2]
        return cards[1:]

    assert openings(always(0)).all()
    assert (openings(always(0)) == openings(always(1))).all()


@pytest.mark.parametrize("players", [1, 2, 3])
def test_duplicate_deals_leave_no_luck_between_equals(players):
    game = handzoo.game("hit_me", players=players)
    policy = agents.mixture([agents.load("random", game), always(0)])
    assert matches.gain(policy, policy, game, seed=0, precision=0.05).value == pytest.approx(0, abs=1e-7)


def test_each_seat_keeps_its_draw_for_the_episode():
    game = handzoo.game("hit_me", mode="match", max_hits=2)
    mixed, hits = agents.mixture([always(0), always(1)], [3, 1]), np.zeros((4000, 2), int)
    for turn in matches.turns(game, [mixed] * 2, len(hits), seed=0):
        hits[turn.games, turn.states["to_move"]] += turn.actions
    assert set(hits.flat) == {0, 4}
    assert (hits > 0).mean() == pytest.approx(1 / 4, abs=0.02)
    assert (hits > 0).all(axis=1).mean() == pytest.approx(1 / 16, abs=0.02)


@pytest.mark.parametrize("cost", [1, 20])
@pytest.mark.parametrize("expected_events", [0.1, 1, 2.5, 3.5, 5, 10, 40])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_an_interval_covers_a_rare_costly_event(cost, expected_events, noise):
    rng, count = np.random.default_rng(0), 500
    samples = cost * (rng.random((400, count)) < expected_events / count) + rng.normal(0, noise, (400, count))
    figures = [matches.estimate(each, (-cost, cost)) for each in samples]
    assert (
        np.mean([figure.low <= cost * expected_events / count <= figure.high for figure in figures]) >= 0.93
    )


@pytest.mark.slow
def test_sampled_regret_covers_that_of_a_rare_costly_mistake():
    game = handzoo.game("hit_me", players=1, max_hits=3)
    solved = agents.load("solved", game)

    def policy(observations, masks):
        """With -10 hidden and +10 up, it hits to the limit one time in twenty."""
        hand, answer = game.decode(observations)["seats"][:, 0], solved(observations, masks)
        errs = (hand["cards"][:, :2] == [-10, 10]).all(axis=1)
        answer[errs] = np.where(hand["hits"][errs, None] > 0, [0, 1], [0.95, 0.05])
        return answer

    truth = handzoo.evaluate(policy, game, baselines=False).scores.figures["regret"].value
    found = [
        matches.gain(solved, as_agent(policy), game, seed=seed, precision=0.005, max_deals=3000)
        for seed in range(60)
    ]
    assert truth > 0.001
    assert sum(figure.low <= truth <= figure.high for figure in found) >= 57
