"""The Gymnasium env, the Gymnasium vector env and the Stable-Baselines3 VecEnv."""

import copy
import itertools
import pickle

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.engine.single_agent import BudgetSpentError
from handzoo.envs.illegal import ForfeitWarning
from handzoo.envs.render import modes
from tests.envs.adapters.players import first_legal, last_legal, random_actions

IDS = {"chopsticks": "handzoo/Chopsticks-v0", "hit_me": "handzoo/HitMe-v0"}
MODULES = {"chopsticks": chopsticks_v0, "hit_me": hit_me_v0}
copiers = pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])


def from_gymnasium(name, seed, **options):
    """Each adapter is shown as a first observation and mask, and a function that plays one action."""
    env = gymnasium.make(IDS[name], illegal="raise", **options)
    seen, _ = env.reset(seed=seed)

    def step(action):
        seen, reward, terminated, truncated, _ = env.step(action)
        return seen["observation"], env.unwrapped.action_masks(), reward, terminated, truncated

    return seen["observation"], seen["action_mask"], step


def from_vector(name, seed, **options):
    envs = gymnasium.make_vec(IDS[name], 1, illegal="raise", **options)
    seen, _ = envs.reset(seed=seed)

    def step(action):
        seen, rewards, terminated, truncated, infos = envs.step([action])
        last = infos["final_obs"][0]["observation"] if "final_obs" in infos else seen["observation"][0]
        return last, envs.action_masks()[0], rewards[0], terminated[0], truncated[0]

    return seen["observation"][0], seen["action_mask"][0], step


def from_same_step_vector(name, seed, **options):
    return from_vector(name, seed, autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP, **options)


def from_vec_env(name, seed, **options):
    envs = handzoo.vec_env(name, 1, **options)
    envs.seed(seed)

    def step(action):
        observations, rewards, dones, (info,) = envs.step(np.array([action]))
        last, truncated = info.get("terminal_observation", observations[0]), info.get("TimeLimit.truncated")
        return last, envs.action_masks()[0], rewards[0], dones[0] and not truncated, bool(truncated)

    return envs.reset()[0], envs.action_masks()[0], step


adapters = pytest.mark.parametrize(
    "adapter", [from_gymnasium, from_vector, from_same_step_vector, from_vec_env]
)


def play_until_turn_of(agent, table):
    """The agent's reward from the AEC env, in which the other seats play their first legal action."""
    paid = 0.0
    while not table.is_over and table.agent_selection != agent and not table.is_out(int(agent[-1])):
        table.step(table.observe(table.agent_selection)["action_mask"].argmax())
        paid += table.rewards[agent]
    return paid


@adapters
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("chopsticks", {}),
        ("chopsticks", {"max_moves": 5}),
        ("chopsticks", {"players": 3, "fingers": 3}),
        ("hit_me", {}),
        ("hit_me", {"players": 1, "mode": "match", "rounds": 2}),
        ("hit_me", {"players": 3, "mode": "winner_deals"}),
    ],
    ids=str,
)
def test_every_seat_gets_its_own_views_and_rewards_from_the_aec_game(adapter, name, flags):
    table, rng = MODULES[name].raw_env(**flags), np.random.default_rng(0)
    for seed in range(12):
        seat = seed % table.game.players
        agent = f"player_{seat}"
        observation, mask, step = adapter(
            name, seed, opponent=first_legal, seat=seat, finish_turn=False, **flags
        )
        table.reset(seed)
        owed, terminated, truncated = play_until_turn_of(agent, table), False, False
        while not (terminated or truncated):
            assert np.array_equal(observation, table.observe(agent)["observation"])
            assert np.array_equal(mask, table.observe(agent)["action_mask"])
            action = rng.choice(np.flatnonzero(mask))
            observation, mask, reward, terminated, truncated = step(action)
            table.step(action)
            owed += table.rewards[agent]
            assert reward == pytest.approx(owed + play_until_turn_of(agent, table), abs=1e-6)
            owed = 0
        assert np.array_equal(observation, table.observe(agent)["observation"])
        assert terminated == (table.terminations[agent] or table.is_out(seat)) != truncated


@adapters
@pytest.mark.parametrize("seat", [0, 1])
def test_a_win_pays_one_and_a_loss_costs_one_whoever_moved_last(adapter, seat):
    # With two fingers every tap kills a hand, so the first player wins on the third move.
    *_, step = adapter("chopsticks", 0, opponent=first_legal, seat=seat, fingers=2, splits=False)
    outcomes = [step(action)[2:] for action in ([0, 3], [2])[seat]]
    assert outcomes == [[(0, False, False), (1, True, False)], [(-1, True, False)]][seat]


@adapters
@pytest.mark.parametrize("max_moves", [1, 2])
def test_without_finish_turn_the_move_limit_is_exact_and_shows_the_learners_own_view(adapter, max_moves):
    *_, step = adapter("chopsticks", 0, opponent=first_legal, seat=0, max_moves=max_moves, finish_turn=False)
    observation, _, *outcome = step(0)
    assert outcome == [0, False, True]
    assert observation.reshape(4, 5).argmax(axis=1).tolist() == [1, max_moves, 1, 2]


@adapters
@pytest.mark.parametrize("flags", [{"fingers": 3}, {"players": 3, "fingers": 3}], ids=str)
def test_a_truncated_episode_ends_on_the_learners_turn_of_the_unlimited_game(adapter, flags):
    table, rng, ends = chopsticks_v0.raw_env(**flags), np.random.default_rng(0), set()
    for max_moves, seat in itertools.product(range(3, 11), range(table.game.players)):
        agent = f"player_{seat}"
        _, mask, step = adapter(
            "chopsticks", 0, opponent=first_legal, seat=seat, max_moves=max_moves, **flags
        )
        table.reset()
        play_until_turn_of(agent, table)
        terminated = truncated = False
        while not (terminated or truncated):
            action = rng.choice(np.flatnonzero(mask))
            observation, mask, reward, terminated, truncated = step(action)
            table.step(action)
            assert reward == pytest.approx(table.rewards[agent] + play_until_turn_of(agent, table))
            moves = table.game_state["moves"][0]
            assert terminated == (table.is_over or table.is_out(seat))
            assert truncated == (moves >= max_moves and not terminated)
        assert np.array_equal(observation, table.observe(agent)["observation"])
        ends.add((bool(truncated), bool(moves > max_moves)))
    assert {(True, True), (True, False), (False, True)} <= ends


def test_the_last_mask_of_a_truncated_episode_holds_the_learners_moves():
    options = {"opponent": first_legal, "seat": 0, "max_moves": 1}
    game = handzoo.game("chopsticks")
    (expected,) = game.encode(game.position([[1, 2], [1, 2]]))[1]
    one = gymnasium.make(IDS["chopsticks"], **options)
    next_step = gymnasium.make_vec(IDS["chopsticks"], 1, **options)
    same_step = gymnasium.make_vec(IDS["chopsticks"], 1, autoreset_mode="SameStep", **options)
    for env in (one, next_step, same_step):
        env.reset()
    assert np.array_equal(one.step(0)[0]["action_mask"], expected)
    assert np.array_equal(next_step.step([0])[0]["action_mask"][0], expected)
    assert np.array_equal(same_step.step([0])[4]["final_obs"][0]["action_mask"], expected)


def test_a_budget_stops_play_in_the_middle_of_a_step():
    envs = handzoo.vec_env("chopsticks", 8, seat=0, seed=0)
    envs.reset()
    envs._batch.budget = 11
    with pytest.raises(BudgetSpentError, match="11 decisions"):
        envs.step(np.zeros(8, int))
    assert envs.decisions == envs._batch.state["moves"].sum() == 11


@adapters
def test_a_learner_that_never_gets_a_turn_is_an_error(adapter):
    with pytest.raises(HandzooError, match="before the learner's first turn"):
        adapter("chopsticks", 0, seat=1, max_moves=1)


@adapters
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seat": 2}, "seat.*0 to 1"),
        ({"seat": "first"}, "seat.*'random'"),
        ({"opponent": "rule_of_thum"}, "Did you mean 'rule_of_thumb'"),
        ({"opponent": 3}, "callable"),
        ({"opponent": lambda observations, masks: masks, "seat": 1}, "sum to 2"),
        ({"max_hit": 1}, "Did you mean 'max_hits'"),
        ({"random_start": True}, "no random_start"),
    ],
)
def test_a_wrong_argument_is_named(adapter, options, message):
    with pytest.raises(HandzooError, match=message):
        adapter("hit_me", 0, **options)


def test_games_that_end_before_the_learners_turn_are_replaced():
    envs = handzoo.vec_env("chopsticks", 500, opponent="solved", seat=1, random_start=True, seed=0)
    states = envs.game.decode(envs.reset())
    assert not states["terminated"].any() and envs.action_masks().any(axis=1).all()
    assert envs.decisions > 500


def test_a_random_seat_is_drawn_anew_for_each_episode():
    envs = handzoo.vec_env("hit_me", 3000, opponent=first_legal, players=3, seed=0)
    envs.reset()
    before = envs.seats
    assert envs.step(np.zeros(3000, int))[2].all()
    assert np.bincount(3 * before + envs.seats) / 3000 == pytest.approx([1 / 9] * 9, abs=0.025)
    assert envs.decisions == 3 * 3000 + envs.seats.sum()
    env = gymnasium.make(IDS["hit_me"], players=3)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(20)} == {0, 1, 2}


def test_a_mixture_keeps_its_draw_for_an_episode_and_the_opponent_can_be_swapped():
    pool = handzoo.agents.mixture([first_legal, last_legal], [3, 1])
    envs = handzoo.vec_env("hit_me", 2000, opponent=pool, seat=0, seed=0)
    envs.reset()

    def opponents_hits():
        finals = [info["terminal_observation"] for info in envs.step(np.zeros(2000, int))[3]]
        return envs.game.decode(finals)["seats"]["hits"][:, 1]

    first, second = opponents_hits(), opponents_hits()
    assert set(first) == {0, 5} and (first == 5).mean() == pytest.approx(0.25, abs=0.04)
    assert (first != second).any()
    envs.opponent = last_legal
    assert set(opponents_hits()) == {5}


@pytest.mark.parametrize("name", IDS)
def test_a_stored_snapshot_goes_on_identically(name):
    pool = handzoo.agents.mixture([handzoo.agents.load("random", name), first_legal])
    envs, twin = (handzoo.vec_env(name, 32, opponent=pool, players=3, seed=seed) for seed in (0, 1))
    rng = np.random.default_rng(0)
    envs.reset()
    for _ in range(7):
        observations, *_ = envs.step(random_actions(envs.action_masks(), rng))
    stored = safetensors.numpy.save(envs.snapshot())
    assert np.array_equal(twin.restore(safetensors.numpy.load(stored)), observations)
    for _ in range(30):
        actions = random_actions(envs.action_masks(), rng)
        ours, theirs = envs.step(actions), twin.step(actions)
        assert all(map(np.array_equal, ours[:3], theirs[:3]))
    assert envs.decisions == twin.decisions
    with pytest.raises(HandzooError, match="not of 8 games"):
        handzoo.vec_env(name, 8, players=3).restore(envs.snapshot())


def test_no_array_is_reused():
    envs = handzoo.vec_env("hit_me", 16, seed=0)
    handed = [envs.reset(), envs.action_masks(), envs.action_masks()]
    for _ in range(3):
        *arrays, infos = envs.step(np.zeros(16, int))
        handed += [*arrays, envs.action_masks(), infos[0]["terminal_observation"]]
    assert not any(np.shares_memory(one, other) for at, one in enumerate(handed) for other in handed[:at])


def test_an_illegal_move_in_a_batch_changes_nothing_or_forfeits():
    envs = handzoo.vec_env("chopsticks", 3, seat=0)
    envs.reset()
    with pytest.raises(HandzooError, match="In game 1, player_0 cannot play 99"):
        envs.step(np.array([0, 99, 0]))
    assert envs.decisions == 0
    vector = gymnasium.make_vec(IDS["chopsticks"], 3, seat=0)
    vector.reset()
    with pytest.warns(ForfeitWarning):
        _, rewards, terminated, _, _ = vector.step([0, 99, 0])
    assert rewards.tolist() == [0, -1, 0] and terminated.tolist() == [False, True, False]


def test_the_vector_env_restarts_one_step_late_and_ignores_that_action():
    envs = gymnasium.make_vec(IDS["hit_me"], 2, opponent=first_legal, illegal="raise")
    envs.reset(seed=0)
    seen, _, terminated, _, _ = envs.step([0, 1])
    assert terminated.tolist() == [True, False] and not seen["action_mask"][0].any()
    seen, rewards, terminated, _, _ = envs.step([-7, 0])
    assert terminated.tolist() == [False, True] and rewards[0] == 0 and seen["action_mask"][0].all()


def test_the_gymnasium_env_takes_the_games_reset_options():
    env = gymnasium.make(IDS["hit_me"], opponent="rule_of_thumb", seat=1)
    env.reset(options={"deck": [3, 5, -2, -5]})
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated) == (1, True) and info["last_round"][:, :2].tolist() == [[3, -2], [5, -5]]
    with pytest.raises(HandzooError, match="reset"):
        env.step(0)
    env = gymnasium.make(IDS["chopsticks"], seat=0, random_start=True)
    assert len({env.reset(seed=seed)[0]["observation"].tobytes() for seed in range(9)}) > 5
    env.reset(options={"hands": [[1, 3], [0, 2]]})
    assert env.unwrapped.hands == [[1, 3], [0, 2]]


@copiers
@pytest.mark.parametrize("opponent", ["random", "solved"])
def test_a_copy_of_the_gymnasium_env_goes_on_identically_and_independently(clone, opponent):
    env = gymnasium.make(IDS["chopsticks"], opponent=opponent, zombies=True)
    first, _ = env.reset(seed=3)

    def future(env):
        steps = [(first,)]
        while len(steps) < 20:
            steps.append(env.step(steps[-1][0]["action_mask"].argmax()))
            if any(steps[-1][2:4]):
                steps.append(env.reset())
        return tuple(steps)

    twin = clone(env)
    assert data_equivalence(future(env), future(twin), exact=True)


@copiers
def test_a_copy_of_a_vector_env_goes_on_identically_and_independently(clone):
    for envs in (gymnasium.make_vec(IDS["hit_me"], 8), handzoo.vec_env("hit_me", 8)):
        envs.reset()
        futures = [tuple(one.step(np.ones(8, int))[:3] for _ in range(12)) for one in (clone(envs), envs)]
        assert data_equivalence(*futures, exact=True)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_rendering_shows_the_learners_hidden_card_and_no_other(mode):
    def frame(theirs, own):
        env = gymnasium.make(IDS["hit_me"], opponent=first_legal, seat=1, render_mode=mode)
        env.reset(options={"deck": [theirs, own, 1, 2]})
        return env.render()

    assert np.array_equal(frame(7, 5), frame(-9, 5)) and not np.array_equal(frame(7, 5), frame(7, 6))


def test_a_vector_env_renders_each_game_for_its_learner():
    envs = gymnasium.make_vec(IDS["hit_me"], 8, render_mode="ansi")
    _, infos = envs.reset(seed=0)
    for seat, text in zip(infos["seat"], envs.render(), strict=True):
        assert ["[?]" not in line for line in text.splitlines()] == [seat == 0, seat == 1]


def test_the_window_shows_every_move_from_the_learners_seat(monkeypatch):
    viewers = []
    monkeypatch.setattr(modes, "picture", lambda game, state, viewer: viewers.append(viewer))
    monkeypatch.setattr(modes, "show", lambda frame, title: None)
    env = gymnasium.make(IDS["hit_me"], opponent=last_legal, seat=1, render_mode="human")
    env.reset()
    env.step(0)
    assert viewers == [1] * 7


@pytest.mark.slow
def test_masks_survive_training_evaluation_and_reloading(tmp_path):
    envs = handzoo.vec_env("chopsticks", 16, illegal="raise", random_start=True, max_moves=8)
    MaskablePPO("MlpPolicy", envs, n_steps=8, n_epochs=1, seed=0).learn(256).save(tmp_path / "model")
    model = MaskablePPO.load(tmp_path / "model", envs).learn(128)
    returns, _ = evaluate_policy(model, VecMonitor(envs), 32, return_episode_rewards=True)
    assert len(returns) == 32 and set(returns) <= {-1, 0, 1}
    single = gymnasium.make(IDS["chopsticks"], illegal="raise")
    model = MaskablePPO("MultiInputPolicy", single, n_steps=64, n_epochs=1, seed=0).learn(64)
    assert -1 <= evaluate_policy(model, model.get_env(), 3)[0] <= 1


@pytest.mark.parametrize("opponent", ["random", "lookahead", agents.mixture(["random", "lookahead"])])
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("Chopsticks", {"max_moves": 15}),
        ("Chopsticks", {"players": 4, "fingers": 3, "random_start": True}),
        ("HitMe", {"players": 3, "mode": "winner_deals"}),
    ],
)
def test_one_game_is_a_batch_of_one_move_for_move(name, flags, opponent):
    one = gymnasium.make(f"handzoo/{name}-v0", opponent=opponent, **flags)
    many = gymnasium.make_vec(f"handzoo/{name}-v0", 1, opponent=opponent, autoreset_mode="NextStep", **flags)
    one.np_random = np.random.default_rng(0)
    many.np_random = np.random.default_rng(0)
    many._episodes.rng, dice = copy.deepcopy(one.np_random), np.random.default_rng(1)
    for _ in range(30):
        seen, batched, is_over = one.reset()[0], many.reset()[0], False
        while not is_over:
            np.testing.assert_array_equal(seen["observation"], batched["observation"][0])
            action = dice.choice(np.flatnonzero(seen["action_mask"]))
            (seen, *result, _), (batched, *results, _) = one.step(action), many.step([action])
            assert result == pytest.approx([each[0] for each in results])
            is_over = any(result[1:])


@pytest.mark.slow
@pytest.mark.parametrize("flags", [{}, {"mode": "running_total"}, {"players": 3, "mode": "match"}])
def test_a_reference_answers_one_game_as_it_answers_a_batch(flags):
    env = copy.deepcopy(gymnasium.make("handzoo/HitMe-v0", opponent="solved", **flags))
    batch, rng = hit_me_v0.batch_env(200, seed=0, **flags), np.random.default_rng(0)
    batch.reset()
    for _ in range(8):
        step = batch.step(rng.integers(2, size=200))
    holds = [env._episodes._shortcut(observation)[0] for observation in step.observation]
    np.testing.assert_allclose(holds, env.opponent(step.observation, step.action_mask)[:, 0], atol=1e-4)
    assert np.std(holds) > 0.2
