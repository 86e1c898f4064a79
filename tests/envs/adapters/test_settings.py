"""A setting takes effect or raises, and games that should be independent are."""

import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.vec_env import VecMonitor

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.sb3 import OneSeatVecEnv
from tests.envs.adapters.players import first_legal, last_legal

HIT_ME, CHOPSTICKS = handzoo.game("hit_me"), handzoo.game("chopsticks")
MAKERS = {
    "aec": hit_me_v0.env,
    "parallel": hit_me_v0.parallel_env,
    "batch": lambda: hit_me_v0.batch_env(2),
    "gymnasium": lambda: gymnasium.make("handzoo/HitMe-v0"),
    "vector": lambda: gymnasium.make_vec("handzoo/HitMe-v0", 2),
    "sb3": lambda: handzoo.vec_env("hit_me", 2),
}
each_env = pytest.mark.parametrize("kind", MAKERS)


@each_env
@pytest.mark.parametrize("name", ["game", "illegal", "random_start", "seat", "max_hits", "players", "cards"])
def test_a_fixed_option_cannot_be_assigned(kind, name):
    with pytest.raises(HandzooError, match=f"{name} cannot be set"):
        setattr(MAKERS[kind](), name, 1)


@pytest.mark.parametrize(
    ("kind", "assign"),
    [
        ("gymnasium", setattr),
        ("gymnasium", lambda env, *what: gymnasium.wrappers.TimeLimit(env, 9).set_wrapper_attr(*what)),
        ("vector", setattr),
        ("vector", lambda env, *what: env.set_attr(*what)),
        ("sb3", lambda env, *what: VecMonitor(env).set_attr(*what)),
    ],
)
def test_a_new_opponent_takes_over_the_games_in_progress(kind, assign):
    env, asked = MAKERS[kind](), []
    env.reset()
    assign(env, "opponent", lambda *seen: asked.append(1) or first_legal(*seen))
    for _ in range(30):
        result = env.step(0 if kind == "gymnasium" else np.zeros(2, int))
        if kind == "gymnasium" and result[2]:
            env.reset()
    assert asked
    assign(env, "opponent", "lookahead")
    with pytest.raises(HandzooError, match="plays chopsticks"):
        assign(env, "opponent", agents.load("lookahead", CHOPSTICKS))


@pytest.mark.parametrize("kind", ["aec", "parallel", "gymnasium"])
def test_render_mode_can_be_assigned(kind):
    env = MAKERS[kind]()
    env.reset()
    env.render_mode = "ansi"
    assert "player_0" in env.render()
    env.render_mode = "text"
    with pytest.raises(HandzooError, match="render_mode"):
        env.render()


def first_view(env):
    started = env.reset()
    return str(
        env.state().tolist() if started is None else pickle.dumps(getattr(started, "observation", started))
    )


@pytest.mark.parametrize("kind", ["gymnasium", "vector"])
def test_assigning_np_random_seeds_the_cards(kind):
    def dealt(seed):
        env = MAKERS[kind]()
        env.np_random = np.random.default_rng(seed)
        return [first_view(env) for _ in range(3)]

    assert dealt(1) == dealt(1) != dealt(2)


@each_env
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_of_a_new_unseeded_env_deal_different_cards(kind, clone):
    env = MAKERS[kind]()
    assert len({first_view(clone(env)) for _ in range(6)}) > 3


@pytest.mark.parametrize("size", [8, 512])
@pytest.mark.parametrize("repeated", [False, True])
def test_copies_of_one_game_share_its_episode_and_are_then_dealt_apart(size, repeated):
    batch = hit_me_v0.batch_env(size, mode="match")
    one = batch.game.new_states(1, seed=0)
    for goes_on in (lambda: batch.step(np.zeros(size, int)), batch.reset):
        batch.state = one.repeat(size) if repeated else one
        for _ in range(3):
            assert len(np.unique(batch.step(np.zeros(size, int)).observation, axis=0)) == 1
        step = goes_on()
        assert len(np.unique(step.observation, axis=0)) > 0.8 * size
        assert np.array_equal(step.observation, batch.current().observation)


@pytest.mark.parametrize("size", [64, 512])
def test_random_starts_after_a_position_are_independent(size):
    batch = chopsticks_v0.batch_env(size, random_start=True)
    batch.state = CHOPSTICKS.position([[1, 3], [0, 2]])
    assert len(np.unique(batch.step(np.full(size, 3)).observation, axis=0)) > 40


def test_states_that_play_cannot_reach_are_refused():
    batch, states = hit_me_v0.batch_env(2), HIT_ME.new_states(2, seed=0)
    with pytest.raises(HandzooError, match="sample_states"):
        batch.state = HIT_ME.decode(HIT_ME.encode(states)[0])
    states["seats"]["cards"][:, 0, :2] = -10, 10
    with pytest.raises(HandzooError, match="inconsistent"):
        batch.state = states


@pytest.mark.parametrize("kind", ["aec", "parallel"])
def test_each_seat_has_spaces_of_its_own(kind):
    env = MAKERS[kind]()
    for space_of in (env.action_space, env.observation_space):
        assert space_of("player_0") is not space_of("player_1")
        assert space_of("player_0") is space_of("player_0")


@pytest.mark.filterwarnings("ignore::handzoo.envs.illegal.ForfeitWarning")
@pytest.mark.parametrize("wrong", [None, "hit", 0.5, [1]])
def test_one_bad_action_forfeits_that_game_alone(wrong):
    batch, envs = hit_me_v0.batch_env(3, illegal="forfeit"), gymnasium.make_vec("handzoo/HitMe-v0", 3)
    batch.reset(), envs.reset()
    assert batch.step([1, wrong, 1]).terminated.tolist() == [False, True, False]
    assert envs.step([1, wrong, 1])[2].tolist() == [False, True, False]


def test_the_native_vector_env_takes_what_gymnasiums_own_does():
    options = {"opponent": last_legal, "seat": 0, "mode": "match", "max_episode_steps": 3}
    native = gymnasium.make_vec("handzoo/HitMe-v0", 2, autoreset_mode="NextStep", **options)
    sync = gymnasium.make_vec("handzoo/HitMe-v0", 2, vectorization_mode="sync", **options)
    steps = [
        [envs.reset(seed=[1, 2]), *(envs.step(np.array([0, 1])) for _ in range(9))] for envs in (native, sync)
    ]
    np.testing.assert_equal(*steps)
    assert any(step[3].any() for step in steps[0][1:]) and steps[0][1][-1]["last_round"].any()


def test_a_library_may_ask_for_pictures_that_it_never_draws():
    script = """if True:
        import sys, gymnasium, handzoo
        sys.modules["pygame"] = None
        env = gymnasium.make("handzoo/Chopsticks-v0", render_mode="rgb_array")
        print(env.reset()[1]["seat"] in (0, 1))
        env.render()
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "True\n" and 'pip install ".[render]"' in result.stderr


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reads_mode", [True, False])
def test_gymnasiums_episode_statistics_are_right_by_default(reads_mode):
    """Before Gymnasium 1.4 the wrapper takes every env to restart in the next step, whatever its mode."""
    options = {"opponent": first_legal, "seat": 0, "players": 1, "mode": "match", "rounds": 3}
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(
        gymnasium.make_vec("handzoo/HitMe-v0", 2, **options)
    )
    if not reads_mode:
        envs._autoreset_mode = gymnasium.vector.AutoresetMode.NEXT_STEP
    envs.reset(seed=[1, 2])
    for _ in range(16):
        envs.step(np.zeros(2, int))

    singles = [gymnasium.make("handzoo/HitMe-v0", **options) for _ in range(2)]
    returns = []
    for seeds in ([1, 2], *[[None, None]] * 3):
        for env, seed in zip(singles, seeds, strict=True):
            env.reset(seed=seed)
            returns.append(sum(env.step(0)[1] for _ in range(3)))
    assert list(envs.return_queue) == returns
    assert list(envs.length_queue) == [3] * 8


def test_a_reset_mask_restarts_only_its_games():
    envs = gymnasium.make_vec("handzoo/Chopsticks-v0", 2, seat=0)
    with pytest.raises(HandzooError, match="reset"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    opening = envs.reset()[0]["observation"]
    later = envs.step([0, 0])[0]["observation"]
    seen, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert np.array_equal(seen["observation"], [opening[0], later[1]])
    with pytest.raises(HandzooError, match="reset_mask must be 2 booleans"):
        envs.reset(options={"reset_mask": [1, 0]})


def test_an_env_made_without_a_loader_takes_agents_and_no_names():
    assert OneSeatVecEnv(HIT_ME, 2, first_legal).reset().shape == (2, HIT_ME.observation_size)
    with pytest.raises(HandzooError, match="not a str"):
        OneSeatVecEnv(HIT_ME, 2, "random")


@pytest.mark.parametrize("size", [1, 512])
def test_finish_turn_truncates_only_when_the_learner_is_to_move(size):
    envs = handzoo.vec_env("chopsticks", size, opponent=first_legal, seat=0, max_moves=1)
    envs.reset()
    info = envs.step(np.zeros(size, int))[3][0]
    assert info["TimeLimit.truncated"]
    assert CHOPSTICKS.hands(CHOPSTICKS.decode([info["terminal_observation"]])[0]) == [[1, 2], [1, 2]]


def test_an_actor_remembers_each_game_and_seat_apart():
    def hits_twice(observations, masks, counts):
        return (counts < 2).astype(int), counts + 1

    table = agents.by_seat([first_legal, agents.from_actor(hits_twice, 0), agents.from_actor(hits_twice, 1)])
    envs = handzoo.vec_env("hit_me", 5, opponent=table, seat=0, players=3, seed=0)
    envs.reset()
    for _ in range(2):
        finals = [info["terminal_observation"] for info in envs.step(np.zeros(5, int))[3]]
        assert envs.game.decode(finals)["seats"]["hits"][:, :3].tolist() == [[0, 2, 1]] * 5


@pytest.mark.parametrize(
    ("act", "state", "message"),
    [
        (lambda seen, masks, states: np.zeros(len(masks), int), None, r"must return \(actions, states\)"),
        (lambda seen, masks, states: (np.zeros(len(masks)), None), None, "whole numbers"),
        (lambda seen, masks, states: (np.full(len(masks), 8), None), None, "illegal action 8"),
        (lambda seen, masks, states: (masks.argmax(axis=1), masks), None, "initial_state"),
        (lambda seen, masks, states: (masks.argmax(axis=1), states + 0.5), 0, "like its initial_state"),
    ],
)
def test_a_faulty_actor_is_named(act, state, message):
    with pytest.raises(HandzooError, match=message):
        gymnasium.make("handzoo/Chopsticks-v0", opponent=agents.from_actor(act, state), seat=1).reset()


@pytest.mark.parametrize("name", ["num_envs", "autoreset_mode"])
def test_a_single_env_does_not_pass_for_a_vector_env(name):
    assert not hasattr(MAKERS["gymnasium"](), name)
