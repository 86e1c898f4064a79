"""A large batch has loops of its own, or tables. It must play just as a small one does."""

import copy
import pickle

import numpy as np
import pytest

from handzoo import HandzooError
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.chopsticks.batch import TabledBatch
from handzoo.envs.engine.batch import LARGE_BATCH, BatchEnv
from tests.envs.adapters.players import random_actions

SMALL = LARGE_BATCH - 1
FIELDS = ("observation", "action_mask", "player", "rewards", "terminated", "truncated")


def assert_same(large, small):
    for field in FIELDS:
        np.testing.assert_array_equal(getattr(large, field)[:SMALL], getattr(small, field), strict=True)
    finals = large.final_observation[: len(small.finished)]
    np.testing.assert_array_equal(finals, small.final_observation, strict=True)


@pytest.mark.filterwarnings("ignore::handzoo.envs.illegal.ForfeitWarning")
@pytest.mark.parametrize(
    ("module", "options", "kind"),
    [
        (chopsticks_v0, {}, TabledBatch),
        (chopsticks_v0, {"max_moves": 1}, TabledBatch),
        (chopsticks_v0, {"max_moves": 7, "random_start": True, "swap": True, "suicide": True}, TabledBatch),
        (chopsticks_v0, {"nubs": True, "zombies": True, "revive": False}, TabledBatch),
        (chopsticks_v0, {"players": 3, "random_start": True, "max_moves": 20}, TabledBatch),
        (chopsticks_v0, {"players": 4, "fingers": 20, "random_start": True, "max_moves": 20}, BatchEnv),
        (hit_me_v0, {}, BatchEnv),
        (hit_me_v0, {"players": 3, "mode": "winner_deals", "max_rank": 13}, BatchEnv),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_large_batch_plays_as_a_small_one(module, options, kind):
    large, small = (
        module.batch_env(size, seed=0, illegal="forfeit", **options) for size in (LARGE_BATCH, SMALL)
    )
    assert type(large) is kind
    step, rng, steps = large.reset(), np.random.default_rng(0), []
    assert_same(step, small.reset())
    for turn in range(80):
        actions, active = random_actions(step.action_mask, rng), rng.random(LARGE_BATCH) < 0.8
        if turn % 4 == 0:
            actions[::9] = rng.integers(-2, large.game.num_actions + 3, len(actions[::9]))
        step = large.step(actions, active)
        steps.append((step, small.step(actions[:SMALL], active[:SMALL])))
    # Compared only now, so that a reused array or a late final observation would show.
    for pair in steps:
        assert_same(*pair)
    assert (large.state[:SMALL] == small.state).all()
    assert np.array_equal(large.observe(1)[0][:SMALL], small.observe(1)[0])
    assert_same(large.reset(), small.reset())


@pytest.mark.parametrize("module", [chopsticks_v0, hit_me_v0])
@pytest.mark.parametrize("action", [-1, 9, 10, 2**40, -(2**63)])
def test_an_illegal_move_changes_nothing(module, action):
    batch = module.batch_env(LARGE_BATCH, seed=0)
    batch.reset()
    before, actions = batch.state, np.zeros(LARGE_BATCH, int)
    actions[[300, 400]] = action
    with pytest.raises(HandzooError, match=f"In game 300, player_0 cannot play {action}"):
        batch.step(actions)
    assert (batch.state == before).all()


def test_tables_go_on_from_an_assigned_state():
    batch = chopsticks_v0.batch_env(LARGE_BATCH)
    batch.state = batch.game.position([[0, 2], [1, 3]], to_move=1)
    step = batch.step(np.full(LARGE_BATCH, 3))
    assert step.terminated.all() and (step.rewards == [-1, 1]).all()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("module", [chopsticks_v0, hit_me_v0])
def test_a_copy_goes_on_identically_and_independently(module, clone):
    batch = module.batch_env(LARGE_BATCH, seed=0)
    batch.reset()
    ends = []
    for one in (clone(batch), batch):
        step, rng = one.current(), np.random.default_rng(0)
        for _ in range(20):
            step = one.step(random_actions(step.action_mask, rng))
        ends.append(clone(step))
    assert np.array_equal(ends[0].observation, ends[1].observation)
    assert np.array_equal(ends[0].final_observation, ends[1].final_observation)
