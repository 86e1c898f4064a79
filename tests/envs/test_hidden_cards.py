"""Nothing that a seat is handed depends on another's hidden card, or on the cards to come."""

import random

import numpy as np
import pytest

from handzoo.envs import hit_me_v0
from tests.envs.naive.hit_me import HIT, HOLD, HitMe
from tests.envs.playing import is_over, mover, step, views
from tests.envs.variants import HIT_ME, label


def handed_to(env, seat: int) -> tuple:
    agent, game = env.possible_agents[seat], env.unwrapped.game
    arrays = [array.tobytes() for array in (env.observe(agent) | env.infos[agent]).values()]
    text = env.render() if seat == mover(env) and not is_over(env) else None
    return arrays, text, game.describe(env.game_state[0], seat), env.agent_selection, env.rewards


def unseen_cards_reshuffled(deck: list[int], seat: int, players: int, hits: int, rng) -> list[int]:
    unseen = [place for place in range(players) if place != seat] + list(range(2 * players + hits, len(deck)))
    moved = dict(zip(unseen, rng.sample(unseen, len(unseen)), strict=True))
    return [deck[moved.get(place, place)] for place in range(len(deck))]


def unfinished_round(flags: dict, deck: list[int], rng) -> list[int]:
    naive, actions = HitMe(**flags).start([deck, deck]), []
    while not naive.played:
        actions.append(rng.choice([HIT, HIT, HOLD]))
        naive.step(actions[-1])
    return actions[: rng.randrange(len(actions))]


@pytest.mark.filterwarnings("ignore:.*forfeited")
@pytest.mark.parametrize("flags", HIT_ME, ids=label)
def test_rounds_that_differ_only_in_unseen_cards_look_the_same(flags):
    rng, players = random.Random(0), HitMe(**flags).players
    env, other = (hit_me_v0.env(render_mode="ansi", **flags) for _ in range(2))
    for trial in range(4):
        deck, seat = HitMe(**flags).shuffled(rng)[0], trial % players
        actions = unfinished_round(flags, deck, rng)
        env.reset(seed=1, options={"deck": deck})
        other.reset(seed=2, options={"deck": unseen_cards_reshuffled(deck, seat, players, sum(actions), rng)})
        # A forfeit must not show the cards either.
        for action in [*actions, None]:
            assert handed_to(env, seat) == handed_to(other, seat)
            step(env, action), step(other, action)
        assert handed_to(env, seat) == handed_to(other, seat)


def test_a_seat_sees_its_own_card_and_an_onlooker_sees_none():
    env, other = hit_me_v0.env(), hit_me_v0.env()
    env.reset(options={"deck": [1, 2, 3, 4]})
    other.reset(options={"deck": [5, 6, 3, 4]})
    describe = env.unwrapped.game.describe
    assert describe(env.game_state[0]) == describe(other.game_state[0])
    assert describe(env.game_state[0], 0) != describe(other.game_state[0], 0)
    assert views(env)[0] != views(other)[0]


def test_an_observation_recalls_the_whole_round_in_order():
    games = 4000
    batch, rng = hit_me_v0.batch_env(games, seed=0, max_rank=2, max_hits=2), np.random.default_rng(0)
    observations, histories = set(), set()
    current = batch.reset()
    for _ in range(12):
        observations |= set(map(bytes, current.observation))
        seats = batch.state["seats"][:, :2]
        seats["cards"][np.arange(games), 1 - current.player, 0] = 0
        histories |= set(map(bytes, np.c_[seats["cards"].reshape(games, -1), seats["held"], current.player]))
        current = batch.step((rng.random(games) < 0.8).astype(int))
    assert 3000 < len(observations) == len(histories) <= 3372
