import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability as theirs

import handzoo
from handzoo import agents
from handzoo.core.errors import HandzooError
from handzoo.envs.openspiel import from_openspiel, load_game, to_openspiel
from handzoo.evaluation.matches import turns
from handzoo.solvers.hit_me.exact.best_response import exploitability
from tests.solvers.hit_me.policies import quirky, quirky_mixture

POLICIES = {
    "random": lambda game: agents.load("random", game),
    "solved": lambda game: agents.load("solved", game),
    "mixture": quirky_mixture,
    "order and colour": quirky,
}


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize(
    "flags",
    [{"max_rank": 1, "max_hits": 2}, pytest.param({"max_rank": 2, "max_hits": 1}, marks=pytest.mark.slow)],
    ids=str,
)
def test_openspiel_s_exploitability_equals_ours(name, flags):
    game = handzoo.game("hit_me", **flags)
    policy, spiel_game = POLICIES[name](game), load_game(game)
    figure = theirs.exploitability(spiel_game, to_openspiel(policy, spiel_game))
    assert figure == pytest.approx(exploitability(policy, game), abs=1e-9)


@pytest.mark.parametrize(
    "flags", [{"players": 3}, pytest.param({"mode": "match"}, marks=pytest.mark.slow)], ids=str
)
def test_openspiel_s_nash_conv_equals_ours(flags):
    game = handzoo.game("hit_me", max_rank=1, max_hits=1, **flags)
    policy, spiel_game = quirky(game), load_game(game)
    figure = theirs.nash_conv(spiel_game, to_openspiel(policy, spiel_game))
    assert figure == pytest.approx(game.players * exploitability(policy, game), abs=1e-9)


VARIANTS = [
    ("chopsticks", {"max_moves": 30}),
    ("chopsticks", {"players": 3, "nubs": True, "max_moves": 40}),
    ("hit_me", {}),
    ("hit_me", {"players": 1, "mode": "running_total", "rounds": 2}),
    ("hit_me", {"players": 3, "mode": "winner_deals", "rounds": 4}),
    ("hit_me", {"players": 3, "mode": "signed_total"}),
]


@pytest.mark.parametrize(("name", "flags"), VARIANTS, ids=str)
def test_openspiel_s_own_checks(name, flags):
    spiel_game = pyspiel.load_game(f"handzoo_{name}", flags)
    assert spiel_game.game == handzoo.game(name, **flags) == pickle.loads(pickle.dumps(spiel_game)).game
    pyspiel.random_sim_test(spiel_game, num_sims=3, serialize=True, verbose=False)


@pytest.mark.parametrize(("name", "flags"), VARIANTS, ids=str)
def test_a_policy_survives_the_round_trip(name, flags):
    game = handzoo.game(name, **flags)
    policy, spiel_game = quirky(game) if name == "hit_me" else agents.load("lookahead", game), load_game(game)
    back = from_openspiel(to_openspiel(policy, spiel_game), spiel_game)
    for turn in turns(game, [agents.load("random", game)] * game.players, 4, seed=0):
        assert back(turn.observations, turn.masks) == pytest.approx(policy(turn.observations, turn.masks))


def test_a_policy_from_openspiel_s_cfr_gets_openspiel_s_score():
    spiel_game = load_game("hit_me", max_rank=1, max_hits=2)
    solver = pyspiel.CFRPlusSolver(spiel_game)
    for _ in range(2):
        solver.evaluate_and_update_policy()
    policy = solver.tabular_average_policy()
    ours = exploitability(from_openspiel(policy, spiel_game), spiel_game.game)
    assert ours == pytest.approx(pyspiel.exploitability(spiel_game, policy), abs=1e-9)


def test_an_observation_finds_the_information_state_that_it_came_from():
    spiel_game, rng = load_game("hit_me", players=3, mode="match"), np.random.default_rng(0)
    state, asked = spiel_game.new_initial_state(), []

    class Recorder:
        def action_probabilities(self, state):
            asked.append(state.information_state_string())
            return {0: 1.0}

    while not state.is_terminal():
        if not state.is_chance_node():
            from_openspiel(Recorder(), spiel_game)(np.float32([state.observation_tensor()]), np.ones((1, 2)))
            assert asked.pop() == state.information_state_string()
        state.apply_action(rng.choice(state.legal_actions()))


def test_mistakes_are_named():
    with pytest.raises(HandzooError, match="max_hits"):
        pyspiel.load_game("handzoo_hit_me(max_hits=0)")
    state = load_game("hit_me").new_initial_state()
    for kind in (0, 0):
        state.apply_action(kind)
    with pytest.raises(HandzooError, match="illegal"):
        state.apply_action(0)
    with pytest.raises(HandzooError, match="illegal"):
        load_game("chopsticks").new_initial_state().apply_action(3)
    match = load_game("hit_me", mode="match")
    with pytest.raises(HandzooError, match="mixture"):
        to_openspiel(quirky_mixture(match.game), match)
