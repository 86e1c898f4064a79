import copy
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from handzoo import HandzooError
from handzoo.envs import chopsticks_v0, hit_me_v0
from handzoo.envs.illegal import ForfeitWarning


@pytest.mark.parametrize(
    ("module", "flags"),
    [
        (chopsticks_v0, {"players": 3}),
        (chopsticks_v0, {"max_moves": 3}),
        (hit_me_v0, {"players": 3, "mode": "winner_deals"}),
    ],
)
def test_it_plays_the_aec_game_and_ignores_the_other_seats(module, flags):
    together, in_turn, rng = module.parallel_env(**flags), module.env(**flags), np.random.default_rng(0)
    for seed in range(10):
        seen, infos = together.reset(seed)
        in_turn.reset(seed)
        while together.agents:
            # Seats that are out stay in every dict, as TorchRL and SuperSuit need.
            assert list(seen) == together.agents == together.possible_agents
            mover = in_turn.agent_selection
            for agent in seen:
                expected = in_turn.observe(agent)
                expected["action_mask"][0] |= agent != mover
                assert data_equivalence(seen[agent], expected, exact=True)
            action = rng.choice(np.flatnonzero(seen[mover]["action_mask"]))
            seen, *outcome, infos = together.step(dict.fromkeys(seen, "anything") | {mover: action})
            in_turn.step(action)
            assert outcome == [in_turn.rewards, in_turn.terminations, in_turn.truncations]
            assert data_equivalence(infos, in_turn.infos)
        assert all(data_equivalence(seen[agent], in_turn.observe(agent), exact=True) for agent in seen)


def test_an_illegal_move_forfeits_or_raises():
    env = chopsticks_v0.parallel_env()
    env.reset()
    with pytest.warns(ForfeitWarning):
        _, rewards, terminations, _, _ = env.step({"player_0": 8, "player_1": 0})
    assert rewards == {"player_0": -1, "player_1": 1} and all(terminations.values())
    with pytest.raises(HandzooError, match="reset"):
        env.step({"player_0": 0})

    env = chopsticks_v0.parallel_env(illegal="raise")
    env.reset(options={"hands": [[1, 3], [0, 2]]})
    with pytest.raises(HandzooError, match="cannot play 8"):
        env.step({"player_0": 8})
    with pytest.raises(HandzooError, match="an action for player_0"):
        env.step({"player_1": 0})
    assert env.unwrapped.hands == [[1, 3], [0, 2]]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically_and_independently(clone):
    env = hit_me_v0.parallel_env(mode="match")
    env.reset(seed=1)
    hits = dict.fromkeys(env.agents, 1)
    env.step(hits)
    twin = clone(env)
    futures = [[one.step(hits) for _ in range(19)] for one in (env, twin)]
    assert data_equivalence(*map(tuple, futures), exact=True) and not twin.agents
