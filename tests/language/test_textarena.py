import random
import re

import numpy as np
import pytest
import textarena as ta

import handzoo.envs.textarena
from handzoo import HandzooError
from handzoo.envs import hit_me_v0


class LastListed(ta.Agent):
    def __call__(self, observation):
        moves = re.findall(r"\[[^]]*\]", observation.rpartition("Legal moves:")[2])
        return f"My secret plan: {random.Random(len(observation)).choice(moves)}"


@pytest.mark.parametrize("suffix", ["", "-train"])
@pytest.mark.parametrize(
    ("name", "players", "flags"),
    [("Chopsticks", 3, {"nubs": True}), ("HitMe", 4, {"mode": "match"}), ("HitMe", 1, {})],
)
def test_a_game_runs_under_textarenas_wrappers(name, players, flags, suffix):
    env = ta.wrappers.ClipWordsActionWrapper(ta.make(f"handzoo/{name}-v0{suffix}", **flags), 50)
    env, done = ta.wrappers.ActionFormattingWrapper(env), False
    env.reset(num_players=players, seed=0)
    while not done:
        player, observation = env.get_observation()
        assert set(re.findall(r"\[Player (\d+)\] My secret", observation)) <= {str(player)}
        done, info = env.step(LastListed()(observation))
        assert not info["invalid_move"]
    rewards, about = env.close()
    assert sorted(rewards) == sorted(about) == list(range(players))
    assert players == 1 or sum(rewards.values()) == pytest.approx(0)


@pytest.mark.parametrize("suffix", ["", "-train", "-raw"])
def test_each_reset_gives_the_opening_of_a_new_env(suffix):
    def prompts(env):
        env.reset(num_players=2, seed=3)
        seen = []
        done = False
        while not done:
            seen.append(env.get_observation())
            done, _ = env.step("[hold]")
        return seen

    env = ta.make(f"handzoo/HitMe-v0{suffix}", mode="match")
    first = prompts(env)
    assert prompts(env) == first


def test_the_seed_deals_what_it_deals_in_the_other_envs():
    env, peer = ta.make("handzoo/HitMe-v0-raw"), hit_me_v0.env()
    env.reset(num_players=2, seed=7)
    peer.reset(seed=7)
    for action in (1, 0, 0):
        done, _ = env.step(("[hold]", "[hit]")[action])
        peer.step(action)
    assert done and list(env.close()[0].values()) == list(peer.rewards.values())
    with pytest.raises(HandzooError, match="reset"):
        env.step("[hit]")


def test_a_bad_reply_gets_one_retry_and_then_forfeits():
    env = ta.make("handzoo/Chopsticks-v0")
    env.reset(num_players=3)
    assert env.step("pass") == (False, {"invalid_move": True})
    assert "names no legal move" in env.get_observation()[1]
    assert not env.step("[tap 1 on opponent 1's 1]")[0]
    assert not env.step("[tap 4 on opponent 1's 4]")[0]
    assert env.step("")[0]
    rewards, about = env.close()
    assert rewards == pytest.approx({0: 0.25, 1: -0.5, 2: 0.25})
    assert [each["invalid_move"] for each in about.values()] == [False, True, False]


def test_the_info_carries_the_moves_regret():
    game, peer = handzoo.game("hit_me", max_rank=3, max_hits=1), hit_me_v0.env(max_rank=3, max_hits=1)
    peer.reset(seed=1)
    values, env = (
        handzoo.action_values([peer.last()[0]["observation"]], game)[0],
        ta.make("handzoo/HitMe-v0", regret=True, **game.flags),
    )
    env.reset(num_players=2, seed=1)
    assert env.step(("[hold]", "[hit]")[values.argmin()])[1]["regret"] == pytest.approx(np.ptp(values))


@pytest.mark.parametrize(
    ("flags", "players", "cause"),
    [({"players": 3}, 2, "num_players"), ({"regret": True}, 6, "regret"), ({"max_hit": 1}, 2, "max_hits")],
)
def test_mistakes_are_refused(flags, players, cause):
    with pytest.raises(HandzooError, match=cause):
        ta.make("handzoo/HitMe-v0", **flags).reset(num_players=players)
