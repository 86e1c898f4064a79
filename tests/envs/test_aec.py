"""What PettingZoo, and the libraries built on it, expect of a turn-taking env."""

import copy
import pickle
import random
import warnings

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from handzoo.core.errors import HandzooError
from handzoo.envs import chopsticks_v0, hit_me_v0
from tests.envs.playing import is_over, legal, mover, random_step, step, views
from tests.envs.variants import BOTH, label

GAMES = pytest.mark.parametrize("module", [chopsticks_v0, hit_me_v0], ids=label)
VARIANTS = pytest.mark.parametrize(("module", "flags"), BOTH, ids=label)
NOT_ACTIONS = [-1, 99, 2**70, 0.0, 1.5, float("nan"), "0", None, True, [0], np.float32(0), np.array([0, 1])]


def paid_through_last(env, choose) -> dict[str, float]:
    """Each seat's return as a learner collects it."""
    returns = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        env.step(None if terminated or truncated else choose(env))
    return returns


@VARIANTS
@pytest.mark.filterwarnings("error")
def test_pettingzoo_finds_nothing_to_warn_of(module, flags):
    env = module.env(**flags)
    env.action_space("player_0").seed(0)
    api_test(env, num_cycles=20)
    seed_test(lambda: module.env(**flags), num_cycles=20)


@VARIANTS
def test_last_hands_each_seat_all_that_it_was_paid(module, flags):
    env, rng = module.raw_env(**flags), random.Random(0)
    env.reset(seed=0)
    twin, paid = copy.deepcopy(env), []

    def choose(env):
        action = rng.choice(legal(env))
        paid.append(step(twin, action))
        return action

    returns = list(paid_through_last(env, choose).values())
    assert returns == pytest.approx(np.sum(paid, axis=0))
    assert len(returns) == 1 or sum(returns) == pytest.approx(0)
    assert env.agents == []


@pytest.mark.parametrize("winner", [0, 1])
def test_the_loser_hears_of_a_loss_that_the_other_seat_dealt(winner):
    env = chopsticks_v0.raw_env()
    env.reset(options={"hands": [[0, 4], [0, 4]], "to_move": winner})
    returns = paid_through_last(env, lambda env: 3)
    assert returns == {f"player_{winner}": 1, f"player_{1 - winner}": -1}


@pytest.mark.parametrize(("deck", "returns"), [([1, 5, -1, 5], [1, -1]), ([5, 1, 5, -1], [-1, 1])])
def test_a_round_pays_the_winner_whoever_acted_last(deck, returns):
    env = hit_me_v0.raw_env()
    env.reset(options={"deck": deck})
    assert list(paid_through_last(env, lambda env: 0).values()) == returns


@pytest.mark.parametrize(
    ("players", "attacker", "victim"),
    [(n, a, v) for n in range(3, 7) for v in range(n) for a in {(v - 1) % n, (v + 1) % n}],
)
def test_turn_order_after_a_knock_out(players, attacker, victim):
    env = chopsticks_v0.raw_env(players=players, swap=True)
    hands = [[0, 4] if seat == victim else [1, 2] for seat in range(players)]
    env.reset(options={"hands": hands, "to_move": attacker})
    rewards = step(env, 4 * ((victim - attacker) % players - 1) + 1)
    assert rewards[victim] == pytest.approx(-1 / (players - 1))
    assert env.agents == env.possible_agents
    assert not is_over(env)
    for turn in range(attacker + 1, attacker + 1 + 2 * players):
        if turn % players != victim:
            assert mover(env) == turn % players
            env.step(4 * (players - 1) + 1)


def test_the_move_limit_truncates_and_pays_nothing():
    env = chopsticks_v0.raw_env(players=3, max_moves=1)
    env.reset(options={"hands": [[1, 1], [0, 0], [1, 2]]})
    assert step(env, 4) == [0, 0, 0]
    assert all(env.truncations.values())
    assert not any(env.terminations.values())
    assert [legal(env, agent) for agent in env.agents] == [[], [], []]


def test_a_win_on_the_last_allowed_move_terminates():
    env = chopsticks_v0.raw_env(max_moves=1)
    env.reset(options={"hands": [[1, 1], [0, 4]]})
    assert step(env, 1) == [1, -1]
    assert all(env.terminations.values())
    assert not any(env.truncations.values())


@VARIANTS
@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
def test_a_copy_goes_on_identically_and_independently(module, flags, clone):
    def finish_and_play_again(env):
        rng, seen = random.Random(1), []
        while not is_over(env):
            seen.append((random_step(env, rng), env.observe("player_0")["observation"].tobytes()))
        env.reset()
        return seen, views(env)

    env = module.raw_env(**flags)
    env.reset(seed=0, options={"deck": [1, -1]} if module is hit_me_v0 else {"random_start": True})
    random_step(env, random.Random(0))
    twin, before = clone(env), views(env)
    played = finish_and_play_again(twin)
    assert views(env) == before
    assert finish_and_play_again(env) == played


def test_a_copy_keeps_the_stacked_cards():
    env = hit_me_v0.raw_env(mode="match", max_hits=1)
    env.reset(options={"deck": [[1, 2, 3, 4, 5, 6], [7, 8, 9, 10]]})
    for each in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env):
        each.step(1)
        each.step(1)
        assert each.infos["player_0"]["last_round"].tolist() == [[1, 3, 5], [2, 4, 6]]
        assert each.unwrapped.cards == [[8, 10], [7, 9]]


@GAMES
def test_nothing_handed_out_is_shared(module):
    env = module.raw_env()
    env.reset(seed=0)
    while True:
        before = views(env)
        for array in (env.observe("player_0") | env.infos["player_0"]).values():
            array[...] = 7
        assert views(env)[1] == before[1]
        assert env.observe("player_0")["observation"].tolist() == before[0]["observation"]
        assert env.observe("player_0")["action_mask"].tolist() == before[0]["action_mask"]
        if is_over(env):
            break
        env.step(legal(env)[0])


@GAMES
@pytest.mark.parametrize("action", NOT_ACTIONS, ids=repr)
def test_an_illegal_move_raises_and_changes_nothing(module, action):
    env = module.raw_env()
    env.reset(seed=0)
    before = env.game_state
    with pytest.raises(ValueError, match=r"player_0 cannot play .*legal actions are \[0"):
        env.step(action)
    assert env.game_state == before
    assert env.agent_selection == "player_0"
    assert not is_over(env)


@GAMES
def test_an_illegal_move_forfeits_with_one_warning_for_each_env(module):
    env = module.env()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for action in NOT_ACTIONS:
            env.reset()
            assert step(env, action) == [-1, 1]
            assert all(env.terminations.values())
            assert not any(env.truncations.values())
    assert len(caught) == 1
    assert "forfeit" in str(caught[0].message)


@GAMES
@pytest.mark.parametrize("action", [np.int8(0), np.int32(0), np.uint64(0), np.array(0)], ids=repr)
def test_numpy_integers_are_actions(module, action):
    env = module.raw_env()
    env.reset()
    env.step(action)
    assert mover(env) == 1


@GAMES
def test_use_before_reset_or_after_the_end_says_so(module):
    env = module.env(render_mode="ansi")
    for use in (lambda: env.step(0), lambda: env.observe("player_0"), env.render):
        with pytest.raises(HandzooError, match="reset"):
            use()
    env.reset()
    paid_through_last(env, lambda env: legal(env)[0])
    with pytest.raises(HandzooError, match="reset"):
        env.step(0)


@GAMES
def test_an_unknown_option_warns(module):
    with pytest.warns(UserWarning, match=r"'dekc'.*Allowed"):
        module.env().reset(options={"dekc": [1]})
