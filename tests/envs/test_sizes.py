"""Every size has a limit above real use, and is refused at once past it."""

import re
import tracemalloc

import gymnasium
import numpy as np
import pytest

import handzoo
from handzoo import HandzooError
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.base import sizes
from handzoo.envs.engine.games import checked_num_envs

WIDEST = handzoo.game("hit_me", players=20, max_rank=13, max_hits=10)
TOO_LARGE = {
    "widest batch": lambda: hit_me_v0.batch_env(10**6, game=WIDEST),
    "tabled batch": lambda: chopsticks_v0.batch_env(10**8),
    "states": lambda: WIDEST.new_states(10**10),
    "vector env": lambda: gymnasium.make_vec("handzoo/HitMe-v0", 10**6, game=WIDEST),
    "vec_env": lambda: handzoo.vec_env(WIDEST, 10**6),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_too_many_games_are_refused_with_the_limit(name):
    with pytest.raises(HandzooError, match=r"(num_envs|count) must be .* to [\d,]+.*2 GiB"):
        TOO_LARGE[name]()


def test_real_use_is_within_the_limit():
    for game, count in (("chopsticks", 10**7), ("hit_me", 10**6), (WIDEST, 10**5)):
        assert checked_num_envs(handzoo.game(game), count) == count


@pytest.mark.parametrize("game", [handzoo.game("hit_me"), WIDEST], ids=str)
def test_the_largest_batch_allowed_takes_a_small_multiple_of_the_limit(game, monkeypatch):
    hit_me_v0.batch_env(1, game=game).reset()  # So that compiling is not counted.
    limit = 2**19
    monkeypatch.setattr(sizes, "MAX_BYTES", limit)
    with pytest.raises(HandzooError) as refusal:
        hit_me_v0.batch_env(10**6, game=game)
    largest = int(re.search(r"from 1 to (\d+)", str(refusal.value))[1])
    tracemalloc.start()
    batch = hit_me_v0.batch_env(largest, game=game)
    batch.step(batch.reset().player * 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert limit < peak < 2.2 * limit


def test_final_observations_past_the_limit_are_refused(monkeypatch):
    batch = hit_me_v0.batch_env(8, game=WIDEST)
    batch.reset()
    for _ in range(WIDEST.players):
        step = batch.step(np.zeros(8, int))
    monkeypatch.setattr(sizes, "MAX_BYTES", 7 * WIDEST.players * WIDEST.observation_size * 4)
    with pytest.raises(HandzooError, match=r"final_observation.*0 to 7, not 8"):
        _ = step.final_observation


def test_the_other_sizes_have_limits():
    with pytest.raises(HandzooError, match=r"scale=8.*pixels.*up to 5"):
        WIDEST.picture(WIDEST.new_states(1)[0], scale=8)
    with pytest.raises(HandzooError, match=r"max_episode_steps.*1 to 1,000,000,000"):
        gymnasium.make_vec("handzoo/HitMe-v0", 1, max_episode_steps=10**10)
