"""A run counts the decisions that its learner makes, whatever the learner logs."""

import contextlib
import threading

import gymnasium
import numpy as np
import pytest

import handzoo
from handzoo import Run, configs
from handzoo.agents.stored import run_format
from handzoo.agents.uniform import uniform
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.train.training import train
from tests.train.small import LEARNERS, small_config

GAME = handzoo.game("chopsticks")


def counted(folder, play):
    """What a run counts while `play` runs, and what `play` returns."""
    with Run(folder, GAME, baselines=False) as run:
        made = play()
        run.finish(uniform)
    return run_format.read_run(folder).counted_decisions, made


def on_a_batch(steps=10, games=7):
    batch = chopsticks_v0.batch_env(games, seed=0)
    step = batch.reset()
    for _ in range(steps):
        step = batch.step(step.action_mask.argmax(axis=1))
    return steps * games


def on_part_of_a_batch():
    batch = hit_me_v0.batch_env(5, seed=0)
    batch.reset()
    batch.step([0] * 5, active=[True, False, True, False, False])
    batch.current()
    with pytest.raises(handzoo.HandzooError):
        batch.step([9] * 5)
    return 2


def on_turns():
    env = hit_me_v0.env()
    env.reset(seed=0)
    moves = 0
    for _ in env.agent_iter():
        _, _, terminated, truncated, _ = env.last()
        moves += not (terminated or truncated)
        env.step(None if terminated or truncated else 0)
    return moves


def in_parallel():
    env = hit_me_v0.parallel_env()
    env.reset(seed=0)
    moves = 0
    while env.agents:
        env.step(dict.fromkeys(env.agents, 0))
        moves += 1
    return moves


class Opponent:
    """It knows how many moves it was asked for."""

    moves = 0

    def __call__(self, observations, masks):
        self.moves += len(masks)
        return uniform(observations, masks)


def on_gymnasium():
    opponent = Opponent()
    env = gymnasium.make("handzoo/Chopsticks-v0", opponent=opponent, seat=1)
    opponent.moves = 0
    observation, _ = env.reset(seed=0)
    for _ in range(30):
        observation, _, terminated, truncated, _ = env.step(observation["action_mask"].argmax())
        if terminated or truncated:
            observation, _ = env.reset()
    return 30 + opponent.moves


def on_a_vector_env():
    opponent = Opponent()
    env = gymnasium.make_vec("handzoo/Chopsticks-v0", 4, opponent=opponent)
    opponent.moves = 0
    observation, _ = env.reset(seed=0)
    moves = 0
    is_over = np.zeros(4, bool)
    for _ in range(30):
        moves += np.count_nonzero(~is_over)  # A finished game spends a step on restarting.
        observation, _, terminated, truncated, _ = env.step(observation["action_mask"].argmax(axis=1))
        is_over = terminated | truncated
    return moves + opponent.moves


def on_stable_baselines():
    opponent = Opponent()
    env = handzoo.vec_env("chopsticks", 4, opponent=opponent, seed=0)
    opponent.moves = 0
    env.reset()
    for _ in range(30):
        env.step(np.stack(env.env_method("action_masks")).argmax(axis=1))
    return 4 * 30 + opponent.moves


def on_openspiel():
    from open_spiel.python.policy import UniformRandomPolicy

    from handzoo.envs.openspiel import from_openspiel, load_game

    spiel_game = load_game("hit_me")
    from_openspiel(UniformRandomPolicy(spiel_game), spiel_game)  # Our own check of it plays too.
    state = spiel_game.new_initial_state()
    moves = 0
    while not state.is_terminal():
        if not state.is_chance_node():
            state.resample_from_infostate(state.current_player(), lambda: 0.5)
            moves += 1
        state.apply_action(state.legal_actions()[-1])
    return moves


def in_threads():
    threads = [threading.Thread(target=on_a_batch, args=(200, 3)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return 4 * 200 * 3


@pytest.mark.parametrize(
    "play",
    [
        on_a_batch,
        on_part_of_a_batch,
        on_turns,
        in_parallel,
        on_gymnasium,
        on_a_vector_env,
        on_stable_baselines,
        on_openspiel,
        in_threads,
    ],
)
def test_every_kind_of_env_is_counted(tmp_path, play):
    on_a_batch()  # Before the run, so not its own.
    count, made = counted(tmp_path, play)
    assert count == made > 0


def logs_its_iterations(game, settings, seed, run):
    on_a_batch(steps=1000, games=1000)
    run.log(1000)
    return uniform


def test_a_learner_far_past_its_budget_shows_it(tmp_path):
    config = configs.load("chopsticks", f"{__name__}:logs_its_iterations", ["budget=1000"])
    with pytest.warns(UserWarning, match="past its budget of 1,000 decisions: it has made 1,000,000") as said:
        done = train(config, 0, tmp_path, baselines=False)
    assert (done.decisions, done.counted_decisions, len(said)) == (1000, 1_000_000, 1)


def test_scoring_is_not_counted_even_of_a_policy_that_plays(tmp_path):
    def searching(observations, masks):
        on_a_batch(steps=1)
        return uniform(observations, masks)

    with Run(tmp_path, GAME, baselines=False, on_log=lambda point: on_a_batch()) as run:
        made = on_a_batch()
        handzoo.evaluate(searching, GAME, baselines=False)
        with pytest.warns(UserWarning, match="cannot be stored"):
            run.log(made, searching)
            run.finish(searching)
    assert run_format.read_run(tmp_path).counted_decisions == made


def test_a_run_that_plays_on_no_env_here_has_no_count(tmp_path):
    assert counted(tmp_path, lambda: None) == (None, None)


def test_a_resumed_run_counts_on_from_its_checkpoint(tmp_path):
    with Run(tmp_path, GAME, baselines=False) as run:
        run.checkpoint(on_a_batch(10, 10), {})
        on_a_batch(5, 10)  # Lost with all that was learnt from it.
    with Run(tmp_path, GAME, baselines=False, resume=True) as run:
        on_a_batch(1, 10)  # Setting up again.
        run.restore()
        on_a_batch(2, 10)
        run.restore()  # Going back to old weights takes back no moves.
        run.finish(uniform)
    assert run_format.read_run(tmp_path).counted_decisions == 120


def test_runs_that_are_open_together_are_not_given_each_others_moves(tmp_path):
    with Run(tmp_path / "outer", GAME, baselines=False) as outer:
        assert counted(tmp_path / "inner", on_a_batch)[0] is None
        outer.finish(uniform)
    assert run_format.read_run(tmp_path / "outer").counted_decisions is None
    assert counted(tmp_path / "later", on_a_batch) == (70, 70)


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_our_learners_make_their_budget_exactly_through_a_resume(tmp_path, learner):
    def stop_half_way(point):
        if point["decisions"] > 1000:
            raise KeyboardInterrupt

    config = small_config(learner, "budget=2000", "points=3", "flags.max_moves=5")
    with contextlib.suppress(KeyboardInterrupt):
        train(config, 0, tmp_path, baselines=False, on_log=stop_half_way)
    assert (tmp_path / run_format.CHECKPOINT).exists()
    done = train(config, 0, tmp_path, baselines=False, resume=True)
    assert done.counted_decisions == done.decisions == 2000
