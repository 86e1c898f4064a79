"""Each example and each of our readings in the games' pages, played out."""

import pytest

from handzoo.envs import chopsticks_v0, hit_me_v0
from tests.envs.naive.hit_me import HIT, HOLD
from tests.envs.playing import is_over, legal, mover, step
from tests.envs.variants import label

LOW_ON_LOW, LOW_ON_HIGH, HIGH_ON_LOW, HIGH_ON_HIGH = range(4)
NUBS, ZOMBIES = {"nubs": True}, {"zombies": True}

pytestmark = pytest.mark.filterwarnings("ignore:.*forfeited")


def chopsticks(hands, **flags):
    env = chopsticks_v0.env(players=len(hands), **flags)
    env.reset(options={"hands": hands})
    return env


def hit_me(deck, **flags):
    env = hit_me_v0.env(**flags)
    env.reset(seed=0, options={"deck": deck})
    return env


def all_hold(env) -> list[float]:
    return [step(env, HOLD) for _ in env.possible_agents][-1]


@pytest.mark.parametrize(
    ("flags", "by", "hand", "result"),
    [
        ({}, 1, 3, 4),
        ({}, 2, 3, 0),
        ({}, 2, 4, 0),
        (ZOMBIES, 2, 3, 0),
        (ZOMBIES, 2, 4, 1),
        (NUBS, 1.5, 3, 4.5),
        (NUBS, 1.5, 4, 0),
        (NUBS | ZOMBIES, 1.5, 4, 0.5),
        ({"fingers": 7}, 2, 4, 6),
    ],
    ids=label,
)
def test_a_tap(flags, by, hand, result):
    env = chopsticks([[0, by], [0, hand]], **flags)
    assert step(env, HIGH_ON_HIGH) == ([0, 0] if result else [1, -1])
    assert env.unwrapped.hands == [[0, by], [0, result]]


@pytest.mark.parametrize(
    ("flags", "pair", "results"),
    [
        ({}, [1, 1], []),
        ({}, [1, 2], []),
        ({}, [1, 3], [[2, 2]]),
        ({}, [0, 4], [[1, 3], [2, 2]]),
        ({}, [3, 3], [[2, 4]]),
        ({"splits": False}, [1, 3], []),
        ({"revive": False}, [0, 4], []),
        ({"revive": False}, [2, 2], [[1, 3]]),
        (NUBS, [1, 2], [[1.5, 1.5]]),
        (NUBS, [0, 4], [[2, 2]]),
        (NUBS, [1, 1.5], []),
        (NUBS, [0, 1], []),
        ({"suicide": True}, [1, 1], [[0, 2]]),
        ({"suicide": True}, [2, 3], [[1, 4]]),
        ({"swap": True}, [1, 2], [[1, 2]]),
        ({"swap": True}, [1, 1], []),
        ({"swap": True}, [0, 1], [[0, 1]]),
        ({"swap": True, "revive": False, "suicide": True}, [0, 1], []),
    ],
    ids=label,
)
def test_every_split_of_a_pair(flags, pair, results):
    splits = [action for action in legal(chopsticks([pair, [1, 1]], **flags)) if action >= 4]
    assert splits == [4 + low * (2 if flags == NUBS else 1) for low, _ in results]
    for action, result in zip(splits, results, strict=True):
        env = chopsticks([pair, [1, 1]], **flags)
        env.step(action)
        assert (env.unwrapped.hands[0], mover(env)) == (result, 1)


def test_chopsticks_starts_with_one_point_a_hand_and_one_move_of_nine():
    env = chopsticks([[4, 1], [0, 2]])
    assert env.unwrapped.hands == [[1, 4], [0, 2]]
    env.reset()
    assert (env.unwrapped.hands, legal(env)) == ([[1, 1], [1, 1]], [LOW_ON_LOW])
    assert env.action_space("player_0").n == 9
    assert chopsticks_v0.env(nubs=True).action_space("player_0").n == 14


def test_a_random_start_lasts_one_episode():
    env, starts = chopsticks_v0.env(), set()
    for seed in range(20):
        env.reset(seed=seed, options={"random_start": True})
        assert mover(env) == 0
        starts.add(str(env.unwrapped.hands))
    assert len(starts) > 15
    env.reset()
    assert env.unwrapped.hands == [[1, 1], [1, 1]]


def test_three_players_are_paid_as_each_goes_out():
    env = chopsticks([[0, 4], [0, 1], [0, 1]])
    assert step(env, HIGH_ON_HIGH) == [0.25, -0.5, 0.25]
    assert step(env, HIGH_ON_HIGH) == [-0.75, 0, 0.75]


def test_a_chopsticks_forfeit_puts_the_offender_out_and_ends_the_game():
    env = chopsticks([[1, 1], [1, 1], [1, 1]])
    assert step(env, HIGH_ON_HIGH) == [-0.5, 0.25, 0.25]
    assert is_over(env)


def test_the_deal_goes_round_twice_and_play_skips_whoever_is_done():
    env = hit_me([1, 2, 3, 4, 5, 6, -7, -8, -9, -10], players=3, max_hits=2)
    asked = []
    for action in (HIT, HOLD, HIT, HIT, HIT):
        asked.append(mover(env))
        rewards = step(env, action)
    assert asked == [0, 1, 2, 0, 2]
    assert env.unwrapped.cards == [[1, 4, -7, -9], [2, 5], [3, 6, -8, -10]]
    assert rewards == [-0.5, 1, -0.5]


def test_plus_and_minus_totals_tie_and_share_first_place():
    assert all_hold(hit_me([1, -1, 2, -2])) == [0, 0]
    assert all_hold(hit_me([1, -1, 9, 2, -2, 9], players=3)) == [0.25, 0.25, -0.5]


def test_a_hand_of_red_cards_can_come_to_minus_37():
    env = hit_me([-1, -2, -4, -6, -7, -8, -9], players=1)
    assert [step(env, HIT) for _ in range(5)] == [[0]] * 4 + [[-37]]
    assert is_over(env)


@pytest.mark.parametrize(
    ("mode", "paid"),
    [
        ("match", [[0, 0], [0, 0], [1, -1]]),
        ("running_total", [[0, 0], [0, 0], [-1, 1]]),
        ("signed_total", [[0, 0], [0, 0], [0, 0]]),
    ],
)
def test_the_modes_rank_the_same_rounds_differently(mode, paid):
    # player_0 totals +2, −2 and +9; player_1 totals +3, +3 and +3.
    env = hit_me([[3, 1, -1, 2], [1, -1, 2, -1], [4, 1, 5, 2]], mode=mode, rounds=3)
    openers, rewards = [], []
    while not is_over(env):
        openers.append(mover(env))
        rewards.append(all_hold(env))
    assert (openers, rewards) == ([0, 1, 0], paid)


def test_a_tie_gives_the_deal_to_whoever_dealt_longest_ago():
    env = hit_me([[1, 2, 3, -1, -2, -3]] * 5, mode="winner_deals", players=3, rounds=5)
    dealers = []
    while not is_over(env):
        dealers.append((mover(env) - 1) % 3)
        assert all_hold(env) == [0, 0, 0]
    assert dealers == [2, 0, 1, 2, 0]


def test_the_winner_is_paid_at_once_and_deals_the_next_round():
    env = hit_me([9, 1, 9, -1], mode="winner_deals")
    assert (all_hold(env), mover(env)) == ([-1, 1], 0)


@pytest.mark.parametrize(
    ("flags", "paid"),
    [
        ({"mode": "match"}, [1, -1]),
        ({"mode": "winner_deals"}, [-2, 2]),
        ({"mode": "match", "players": 1}, [-2 * 61]),
        ({"mode": "signed_total", "players": 1}, [-3 * 61]),
    ],
    ids=label,
)
def test_a_forfeit_in_the_second_of_three_rounds(flags, paid):
    env = hit_me([9, 1, 9, -1], rounds=3, **flags)
    all_hold(env)
    assert step(env, 2) == paid
    assert is_over(env)


def test_the_rest_of_a_stacked_deck_is_shuffled_and_the_stack_lasts_one_episode():
    env, hands = hit_me_v0.env(max_rank=2, max_hits=2), []
    for seed in range(20):
        env.reset(seed=seed, options={"deck": [2, 2]})
        for _ in range(4):
            env.step(HIT)
        first, second = env.unwrapped.cards
        assert (first[0], second[0]) == (2, 2)
        assert sorted(first + second) == [-2, -2, -1, -1, 1, 1, 2, 2]
        hands.append(tuple(first))
    assert len(set(hands)) > 8
    env.reset(seed=0, options={"deck": [[2, 2, 1, 1, -1]]})
    env.reset(seed=0)
    fresh = hit_me_v0.env(max_rank=2, max_hits=2)
    fresh.reset(seed=0)
    assert env.game_state == fresh.game_state
