"""Each library's own checks, with every warning an error but ours about a forfeit."""

import functools
import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from stable_baselines3.common.vec_env import VecCheckNan, VecMonitor, VecNormalize

import handzoo
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.illegal import ForfeitWarning
from handzoo.envs.render import modes
from tests.envs.adapters.players import random_actions

with warnings.catch_warnings():
    # PettingZoo's test package imports its own example envs in a way that it has deprecated.
    warnings.simplefilter("ignore", DeprecationWarning)
    from pettingzoo.test import parallel_api_test, parallel_seed_test, render_test, state_test

pytestmark = pytest.mark.filterwarnings("error")
ignores_masks = pytest.mark.usefixtures("forfeits_allowed")

IDS = {chopsticks_v0: "handzoo/Chopsticks-v0", hit_me_v0: "handzoo/HitMe-v0"}
VARIANTS = [
    (chopsticks_v0, {}),
    (chopsticks_v0, {"nubs": True, "zombies": True}),
    (chopsticks_v0, {"players": 4, "max_moves": 30}),
    (hit_me_v0, {}),
    (hit_me_v0, {"players": 1}),
    (hit_me_v0, {"players": 3, "mode": "winner_deals"}),
    (hit_me_v0, {"mode": "signed_total", "rounds": 4, "max_rank": 13}),
]
variants = pytest.mark.parametrize(
    ("module", "flags"),
    VARIANTS,
    ids=lambda value: IDS.get(value) if not isinstance(value, dict) else str(value),
)


@pytest.fixture
def forfeits_allowed():
    with warnings.catch_warnings(action="ignore", category=ForfeitWarning):
        yield


@pytest.fixture(autouse=True)
def no_pause_between_frames(monkeypatch):
    monkeypatch.setattr(modes, "FPS", 1000)


@variants
def test_parallel_api(module, flags):
    parallel_api_test(module.parallel_env(illegal="raise", **flags), num_cycles=300)


@variants
@ignores_masks
def test_parallel_seeding_and_state(module, flags):
    parallel_seed_test(functools.partial(module.parallel_env, **flags))
    state_test(module.env(**flags), module.parallel_env(**flags))


@pytest.mark.parametrize("module", IDS)
def test_pettingzoo_rendering(module):
    render_test(module.env)


@variants
@ignores_masks
def test_gymnasium_checker(module, flags):
    check_env(gymnasium.make(IDS[module], **flags).unwrapped)


@variants
@ignores_masks
def test_stable_baselines3_checker(module, flags):
    sb3_check_env(gymnasium.make(IDS[module], **flags))


@variants
@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_the_vector_env_keeps_to_its_spaces_under_gymnasiums_wrappers(module, flags, mode):
    native = gymnasium.make_vec(IDS[module], 8, illegal="raise", autoreset_mode=mode, **flags)
    assert type(native).__module__.startswith("handzoo")
    envs = gymnasium.wrappers.vector.DictInfoToList(gymnasium.wrappers.vector.RecordEpisodeStatistics(native))
    seen, _ = envs.reset(seed=0)
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(60):
        seen, rewards, terminated, truncated, infos = envs.step(random_actions(seen["action_mask"], rng))
        assert seen in envs.observation_space
        assert rewards.shape == terminated.shape == truncated.shape == (8,)
        assert np.array_equal(np.stack(native.call("action_masks")), seen["action_mask"])
        episodes += sum("episode" in info for info in infos)
    assert episodes >= 8


@pytest.mark.parametrize("name", ["chopsticks", "hit_me"])
def test_the_vec_env_works_under_stable_baselines3s_wrappers(name):
    envs = VecNormalize(VecMonitor(VecCheckNan(handzoo.vec_env(name, 4, seed=0, render_mode="rgb_array"))))
    envs.reset()
    rng = np.random.default_rng(0)
    for _ in range(40):
        envs.step(random_actions(np.stack(envs.env_method("action_masks")), rng))
    assert envs.venv.episode_count >= 4
    assert envs.render().ndim == 3


@pytest.mark.parametrize("kind", ["aec", "parallel"])
@pytest.mark.parametrize("name", ["chopsticks", "hit_me"])
def test_pettingzoos_registry(kind, name):
    env = pettingzoo.make(kind, f"handzoo/{name}-v0", players=4)
    assert isinstance(env, pettingzoo.AECEnv if kind == "aec" else pettingzoo.ParallelEnv)
    assert env.game == handzoo.game(name, players=4)
