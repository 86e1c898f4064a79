"""Pictures show the position, and no more than the viewer may see."""

import itertools
import random

import numpy as np
import pygame
import pytest

from handzoo.envs import hit_me_v0
from handzoo.envs.base.catalog import make_game
from handzoo.envs.chopsticks.drawing import KNUCKLES, NAIL, SKIN, WRIST
from handzoo.envs.hit_me.drawing import BLACK, RED
from handzoo.envs.render import modes
from handzoo.envs.render.modes import picture
from tests.envs.playing import is_over, random_step
from tests.envs.variants import BOTH, label


def area(frame, colour: str) -> int:
    return int((frame == pygame.Color(colour)[:3]).all(axis=2).sum())


def hit_me(deck, viewer, actions=()):
    env = hit_me_v0.env()
    env.reset(options={"deck": deck})
    for action in actions:
        env.step(action)
    return picture(env.unwrapped.game, env.game_state[0], viewer)


@pytest.mark.parametrize(("module", "flags"), BOTH, ids=label)
def test_a_game_keeps_one_size_of_picture_from_start_to_end(module, flags):
    env, rng = module.raw_env(**flags), random.Random(0)
    env.reset(seed=0)
    first = picture(env.unwrapped.game, env.game_state[0])
    while not is_over(env):
        random_step(env, rng)
    last = picture(env.unwrapped.game, env.game_state[0])
    assert (last.shape, last.dtype, last.shape[2]) == (first.shape, np.uint8, 3)
    assert (last != first).any()


def test_each_half_point_shows_more_of_the_hand_and_a_dead_hand_is_hidden():
    game = make_game("chopsticks", nubs=True)
    frames = [picture(game, game.position([[half / 2, 4.5], [1, 1]])[0]) for half in range(10)]
    low_hands = [frame[: WRIST + 8, : frame.shape[1] // 4] for frame in frames]
    skin = [area(hand, SKIN) + area(hand, NAIL) for hand in low_hands]
    assert skin[0] == 0
    assert all(less < more for less, more in itertools.pairwise(skin))
    curled, raised = (hand[: KNUCKLES - 40] for hand in low_hands[1:3])
    assert area(curled, SKIN) == 0 < area(raised, SKIN)


def test_minus_cards_are_red_and_plus_cards_black():
    minus, plus = hit_me([-1, -2, -3, -4], viewer=0), hit_me([1, 2, 3, 4], viewer=0)
    assert area(minus, BLACK) == 0 < area(minus, RED)
    assert area(plus, RED) == 0 < area(plus, BLACK)


@pytest.mark.filterwarnings("ignore:.*forfeited")
@pytest.mark.parametrize(
    ("viewer", "actions", "is_seen"),
    [(0, [], False), (None, [0], False), (0, [9], False), (1, [], True), (0, [0, 0], True)],
)
def test_a_hidden_card_is_seen_by_its_holder_or_after_the_showdown(viewer, actions, is_seen):
    one, other = (hit_me([1, hidden, 3, 4], viewer, actions) for hidden in (2, -9))
    assert (one != other).any() == is_seen


def test_the_window_shows_the_frame_and_can_be_opened_again(monkeypatch):
    monkeypatch.setattr(modes, "FPS", 1000)
    for name in ("chopsticks", "hit_me"):
        game = make_game(name)
        frame = picture(game, game.new_states(1, seed=0)[0])
        modes.show(frame, name)
        assert (pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1) == frame).all()
        modes.close("human")
        assert pygame.display.get_surface() is None


@pytest.mark.parametrize("name", ["chopsticks", "hit_me"])
def test_a_picture_for_print_is_the_same_one_drawn_sharper(name):
    game = make_game(name)
    state = game.new_states(1, seed=0)[0]
    small, large = game.picture(state, 0), game.picture(state, 0, scale=4)
    assert large.shape == (4 * small.shape[0], 4 * small.shape[1], 3)
    blocks = large.reshape(small.shape[0], 4, -1, 4, 3)
    assert np.abs(blocks.mean(axis=(1, 3)) - small).mean() < 3
    # Stretching the small one could not put a whole edge between two pixels.
    assert np.abs(np.diff(large.astype(int), axis=1)).max() > 150
    for scale in (0, 9, 1.5):
        with pytest.raises(ValueError, match="scale must be a whole number from 1 to 8"):
            game.picture(state, scale=scale)
