"""Whatever is given, there is a result or a HandzooError, and never another exception."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs import chopsticks_v0, hit_me_v0
from tests.envs.variants import BOTH

quick = settings(derandomize=True, database=None, deadline=None, max_examples=120)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

JUNK = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=3),
    st.lists(st.integers(-3, 9), max_size=3),
)
NESTED = st.recursive(JUNK | st.integers(-3, 6), lambda inner: st.lists(inner, max_size=3), max_leaves=6)
ACTIONS = st.integers(0, 6) | JUNK
VARIANTS = st.sampled_from(BOTH)
refusal_allowed = contextlib.suppress(HandzooError)


@st.composite
def any_flags(draw):
    module = draw(st.sampled_from([chopsticks_v0, hit_me_v0]))
    values = {
        name: st.integers(1, 6) if flag.limits else st.sampled_from(flag.choices or (True, False))
        for name, flag in module.env().game.declared_flags().items()
    }
    flags = draw(st.fixed_dictionaries({}, optional=values))
    return module, flags | draw(st.dictionaries(st.sampled_from([*values, "other"]), JUNK, max_size=1))


@quick
@given(any_flags(), st.integers(0, 9))
def test_any_flags_play_soundly_or_are_refused(variant, seed):
    module, flags = variant
    try:
        game = module.env(**flags).game
    except HandzooError:
        return
    states, paid, rng = game.new_states(4, seed), 0, np.random.default_rng(seed)
    for _ in range(25):
        observations, masks = game.encode(states)
        assert np.array_equal(game.encode(game.decode(observations), 0)[0], observations)
        states, rewards, *_ = game.step(states, (masks * rng.random(masks.shape)).argmax(axis=1))
        paid += rewards
    low, high = game.return_range
    assert (paid >= low - 1e-5).all() and (paid <= high + 1e-5).all()
    assert game.players == 1 or np.abs(paid.sum(axis=1)).max() < 1e-5


@quick
@given(VARIANTS, st.sampled_from(["raise", "forfeit"]), st.lists(ACTIONS, max_size=12))
def test_any_moves_leave_a_game_that_play_could_reach(variant, illegal, actions):
    module, flags = variant
    env, batch = module.env(illegal=illegal, **flags), module.batch_env(2, illegal=illegal, seed=0, **flags)
    env.reset(seed=0), batch.reset()
    for action in actions:
        for attempt in (env.step, batch.step, lambda action: batch.step([0, action])):
            with refusal_allowed:
                attempt(action)
    for states in (env.game_state, batch.state):
        assert len(env.game.playable_states(states)) == len(states)


@quick
@given(VARIANTS, st.dictionaries(st.sampled_from(["hands", "to_move", "random_start", "deck"]), NESTED), JUNK)
def test_any_set_up_starts_a_game_or_leaves_the_old_one(variant, options, seed):
    env = variant[0].env(**variant[1])
    env.reset(seed=0)
    before = env.game_state
    try:
        env.reset(seed=seed, options=options)
    except HandzooError:
        assert env.game_state == before
    else:
        assert env.observe(env.agent_selection)["action_mask"].any()


@quick
@given(VARIANTS, st.integers(0, 10**6), st.integers(0, 255), st.floats(width=32))
def test_a_damaged_state_or_observation_is_sound_or_refused(variant, place, byte, number):
    game = variant[0].env(**variant[1]).game
    states = game.new_states(1, seed=0)
    observations = game.encode(states)[0]
    states.view(np.uint8)[place % min(states.itemsize, 160)] = byte
    observations[0, place % game.observation_size] = number
    with refusal_allowed:
        after = game.step(states, game.encode(states)[1].argmax(axis=1)).states
        assert isinstance(game.describe(after[0]), str)
    with refusal_allowed:
        again = game.encode(handzoo.sample_states(observations, game, seed=0), 0)[0]
        assert np.abs(again - observations).max() <= 0.02


@quick
@given(VARIANTS, NESTED, JUNK)
def test_junk_in_place_of_a_state_is_refused(variant, junk, other):
    game = variant[0].env(**variant[1]).game
    states = game.new_states(2, seed=0)
    for attempt in (game.describe, game.decode, game.encode, lambda given: game.step(given, [0])):
        with pytest.raises(HandzooError):
            attempt(junk)
    for attempt in (game.describe, game.describe_action):
        with refusal_allowed:
            assert isinstance(attempt(states[0], other), str)
        with pytest.raises(HandzooError, match="one state"):
            attempt(states, 0)
    with refusal_allowed:
        assert agents.load("random", game)(*game.encode(states, junk)).shape == (2, game.num_actions)


def test_an_illegal_action_has_no_description():
    game = handzoo.game("chopsticks")
    with pytest.raises(HandzooError, match=r"cannot play 99: the legal actions are \[0\]"):
        game.describe_action(game.new_states(1)[0], 99)
