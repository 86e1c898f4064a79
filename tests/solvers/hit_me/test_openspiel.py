import collections
import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python.algorithms import exploitability as theirs
from open_spiel.python.algorithms import (
    generate_playthrough,
    get_all_states,
    ismcts,
    mcts,
    outcome_sampling_mccfr,
)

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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("flags", [{"players": 3}, {"mode": "match"}], ids=str)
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

    wrapped = from_openspiel(Recorder(), spiel_game)
    while not state.is_terminal():
        if not state.is_chance_node():
            wrapped(np.float32([state.observation_tensor()]), np.ones((1, 2)))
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


def dealt(spiel_game, *actions):
    state = spiel_game.new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


class Reading:
    """Plays its first or its last legal move, by what `read` makes of the state."""

    def __init__(self, read):
        self.read = read

    def action_probabilities(self, state):
        return {state.legal_actions()[-(self.read(state) % 2)]: 1.0}


def test_a_policy_that_reads_more_than_the_observation_is_refused():
    chopsticks, hit_me = load_game("chopsticks", splits=False, max_moves=6), load_game("hit_me")
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(chopsticks)
    solver.iteration()
    for policy, spiel_game, message in (
        (solver.average_policy(), chopsticks, "the moves so far"),
        (spiel_policy.TabularPolicy(chopsticks), chopsticks, "the moves so far"),
        (Reading(lambda state: len(state.history())), hit_me, "the moves so far"),
        (Reading(lambda state: state.move_number()), hit_me, "two answers"),
        (Reading(lambda state: state.current_player()), chopsticks, "two answers"),
        (Reading(lambda state: str(state).count("-")), hit_me, "two answers"),
        (mcts.MCTSBot, hit_me, "from_actor"),
    ):
        with pytest.raises(HandzooError, match=message):
            from_openspiel(policy, spiel_game)


def test_a_wrapped_table_pickles_and_plays_as_openspiel_s_own_bot_does():
    from open_spiel.python.bots.policy import PolicyBot

    spiel_game, rng = load_game("hit_me", max_rank=1, max_hits=1), np.random.RandomState(0)
    table = spiel_policy.TabularPolicy(spiel_game)
    table.action_probability_array = rng.dirichlet([1, 1], len(table.states))
    ours = pickle.loads(pickle.dumps(from_openspiel(table, spiel_game)))
    for state in table.states[:6]:
        bot = PolicyBot(state.current_player(), rng, table)
        hits = np.mean([bot.step(state) for _ in range(400)])
        assert ours(*state.encode(state.current_player()))[0, 1] == pytest.approx(hits, abs=0.1)


def test_each_seat_of_a_by_seat_agent_plays_its_own_part():
    spiel_game = load_game("hit_me")
    always = [agents.from_function(lambda observation, mask, move=move: move) for move in (1, 0)]
    policy = to_openspiel(agents.by_seat(always), spiel_game)
    assert [policy.action_probabilities(dealt(spiel_game, 0, 1, 2, 3, *more))[1] for more in ([], [0])] == [
        1,
        0,
    ]
    with pytest.raises(HandzooError, match="actor"):
        to_openspiel(agents.from_actor(print), spiel_game)


def test_openspiel_s_playthrough_and_its_list_of_states():
    assert "IsTerminal() = True" in generate_playthrough.playthrough("handzoo_hit_me", None, seed=0)
    small = load_game("hit_me", max_rank=1, max_hits=1)
    by_text, by_history = (
        get_all_states.get_all_states(small, include_chance_states=True, to_string=key)
        for key in (str, lambda state: state.history_str())
    )
    assert len(by_text) == len(by_history) > 100


def test_resampling_deals_the_hidden_cards_again_from_the_unseen_ones():
    spiel_game, rng = load_game("hit_me", max_rank=2, max_hits=2), np.random.default_rng(0)
    state = dealt(spiel_game, 0, 3, 0, 1, 1, 2)  # Seat 0 has seen both of kind 0, and one each of 1 and 2.
    counts = collections.Counter(
        state.resample_from_infostate(0, rng.random).history()[1] for _ in range(400)
    )
    assert {kind: count / 400 for kind, count in counts.items()} == pytest.approx(
        {1: 0.25, 2: 0.25, 3: 0.5}, abs=0.07
    )


@pytest.mark.parametrize(("name", "flags"), VARIANTS, ids=str)
def test_a_resampled_state_looks_the_same_to_its_player(name, flags):
    state, rng = load_game(name, **flags).new_initial_state(), np.random.default_rng(1)
    while not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()))
        player = int(rng.integers(state.num_players()))
        other = state.resample_from_infostate(player, rng.random)
        assert other.information_state_string(player) == state.information_state_string(player)
        assert other.returns() == state.returns()


def test_openspiel_s_information_set_search_holds_a_perfect_hand_and_plays_to_the_end():
    spiel_game, rng = load_game("hit_me"), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(spiel_game, mcts.RandomRolloutEvaluator(1, rng), 1.0, 150, random_state=rng)
    state = dealt(spiel_game, 0, 5, 19, 7)  # Seat 0 has −10 and +10.
    assert bot.step(state) == 0
    while not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()) if state.is_chance_node() else bot.step(state))
    assert sum(state.returns()) == 0
