import itertools

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.core.mlp import Adam, Network
from handzoo.envs.base.policy import as_mixture
from handzoo.evaluation.matches import turns
from handzoo.solvers.hit_me.bounded import features, tree
from handzoo.solvers.hit_me.bounded.bounds import bound_exploitability, certify
from handzoo.solvers.hit_me.bounded.estimator import Estimator
from handzoo.solvers.hit_me.bounded.fitting import fit
from handzoo.solvers.hit_me.bounded.frontier import Frontier, expand
from handzoo.solvers.hit_me.bounded.queries import observations_at
from handzoo.solvers.hit_me.bounded.value_net import error_slope, predict
from handzoo.solvers.hit_me.exact.best_response import exploitability
from tests.solvers.hit_me.policies import quirky, quirky_mixture

SMALL = handzoo.game("hit_me", max_rank=3, max_hits=2)
POLICIES = {
    "random": lambda game: agents.load("random", game),
    "rule_of_thumb": lambda game: agents.load("rule_of_thumb", game),
    "solved": lambda game: agents.load("solved", game),
    "order and colour": quirky,
    "mixture": quirky_mixture,
}


def untrained(scale=0.1):
    rng, shapes = (
        np.random.default_rng(0),
        list(itertools.pairwise((features.WIDTH, 24, 2 * features.TOTALS))),
    )
    return Network(
        tuple(rng.normal(0, scale, shape).astype(np.float32) for shape in shapes),
        tuple(np.zeros(shape[1], np.float32) for shape in shapes),
    )


def bounds_with(model, game, policy, *, looked_at=2, followed=1, samples=200, seed=0):
    estimator = Estimator(model, looked_at, followed, np.random.default_rng(seed))
    return certify(game, as_mixture(policy), estimator, samples, samples)


@pytest.mark.parametrize("name", POLICIES)
def test_fitted_bounds_enclose_the_exact_figure_closely(name):
    policy = POLICIES[name](SMALL)
    bounds = bound_exploitability(SMALL, policy, effort=0.04)
    assert bounds.lower <= exploitability(policy, SMALL) <= bounds.upper < bounds.lower + 0.06
    assert bounds.value_low <= handzoo.solve(SMALL).value <= bounds.value_high


@pytest.mark.parametrize("name", POLICIES)
def test_bounds_hold_with_a_nonsense_model(name):
    policy = POLICIES[name](SMALL)
    bounds = bounds_with(untrained(scale=0.5), SMALL, policy, looked_at=4, followed=2)
    assert bounds.lower <= exploitability(policy, SMALL) <= bounds.upper < 1


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize(
    "flags", [{"max_rank": 2, "max_hits": 2}, {"max_rank": 1, "max_hits": 3, "decks": 3}]
)
def test_a_walk_of_every_card_is_the_exact_best_response(name, flags):
    game = handzoo.game("hit_me", **flags)
    policy, (openings, chances) = POLICIES[name](game), tree.openings(game.rules)
    estimator = Estimator(untrained(), 1e12, 1e12, np.random.default_rng(0), always_sampled=1e-12)
    gains = []
    for seat in (0, 1):
        frontier = Frontier.at_start(game, as_mixture(policy), openings, np.full(len(openings), seat))
        gains.append(chances @ estimator.estimate(frontier, np.ones(len(openings), bool)).upper.sum(axis=1))
    assert np.mean(gains) == pytest.approx(exploitability(policy, game), abs=2e-6)


def test_coverage_over_many_seeds():
    # Random play leaves few close decisions, so the bounds have almost no slack but their own.
    game = handzoo.game("hit_me", max_rank=3, max_hits=1)
    policy = agents.load("random", game)
    model = fit(game, as_mixture(policy), untrained(), 100_000, np.random.default_rng(0))
    exact, found = 0.176803752, [bounds_with(model, game, policy, seed=seed) for seed in range(100)]
    # At a true 95%, fewer than 89 of 100 would come once in 200 tries.
    assert sum(bounds.lower <= exact <= bounds.upper for bounds in found) >= 89
    assert np.mean([bounds.upper - bounds.lower for bounds in found]) < 0.02


def test_the_seed_fixes_the_bounds():
    first, again, other = (
        bound_exploitability(SMALL, quirky(SMALL), effort=0.005, seed=seed, start=untrained())
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_policy_is_asked_the_envs_own_observations():
    game = handzoo.game("hit_me")
    for turn in turns(game, [agents.load("rule_of_thumb", game)] * 2, 100, seed=0):
        seats, movers = turn.states["seats"][:, :2], turn.states["to_move"]
        public = tree.replay(game.rules, seats["cards"][:, :, 1:7], seats["held"])
        assert (public["to_move"] == movers).all()
        asked, possible = observations_at(game, public)
        rows, hidden = np.arange(len(public)), seats["cards"][np.arange(len(public)), movers, 0]
        places = (np.cumsum(possible) - 1).reshape(possible.shape)[rows, hidden + 10 - (hidden > 0)]
        np.testing.assert_array_equal(asked[places], turn.observations)


def test_the_children_share_out_their_parents_weight():
    openings, _ = tree.openings(SMALL.rules)
    frontier = Frontier.at_start(SMALL, quirky_mixture(SMALL), openings, np.ones(len(openings), int))
    np.testing.assert_allclose(expand(frontier, untrained()).weights.sum(axis=1), 1, rtol=1e-5)


def test_gradients_match_finite_differences():
    openings, _ = tree.openings(SMALL.rules)
    seen = Frontier.at_start(
        SMALL, as_mixture(quirky(SMALL)), openings, np.zeros(len(openings), int)
    ).features()
    trainer, targets = Adam(untrained(scale=0.05)), np.full_like(seen.weight, 0.3)
    parameters = [*trainer.network.weights, *trainer.network.biases]
    gradients = trainer.gradients(seen.inputs, lambda outputs: error_slope(seen, targets, outputs))
    for parameter, gradient in zip(parameters, gradients, strict=True):
        place, losses = np.unravel_index(np.abs(gradient).argmax(), gradient.shape), []
        for nudge in (1e-3, -2e-3):
            parameter[place] += nudge
            losses.append(
                np.sum(seen.weight * (predict(trainer.network, seen) - targets) ** 2, dtype=float) / 2
            )
        parameter[place] += 1e-3
        assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(gradient[place], rel=0.03)
