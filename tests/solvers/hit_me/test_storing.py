"""Every policy that a solver gives is stored as plain arrays, and loads with the same probabilities."""

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.agents.stored.storing import read_agent, write_agent
from handzoo.evaluation.matches import turns
from handzoo.solvers.hit_me.bounds.certify import opponents_in, starting_network
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.bounds.pricing import ModelResponse
from handzoo.solvers.hit_me.reference import shipped
from handzoo.solvers.hit_me.reference.player import NetworkPlayer


def assert_loads_alike(policy, game, folder):
    write_agent(folder / "weights.safetensors", policy, game)
    loaded = read_agent(folder / "weights.safetensors")
    assert type(loaded) is type(policy)
    played = turns(game, [agents.load("random", game)] * game.players, 40, seed=0)
    seen = np.concatenate([turn.observations for turn in played])
    masks = np.ones((len(seen), 2), np.int8)
    expected = policy(seen, masks)
    assert expected[:, 1].std() > 0
    np.testing.assert_array_equal(loaded(seen, masks), expected)


@pytest.mark.parametrize(
    "flags",
    [
        {"max_rank": 3, "max_hits": 2},
        {"max_rank": 2, "max_hits": 1, "mode": "signed_total"},
        {"max_rank": 2, "max_hits": 1, "players": 3},
        {"players": 1, "max_hits": 3, "mode": "match", "rounds": 2},
        {"players": 1, "max_rank": 2, "max_hits": 2, "mode": "signed_total", "rounds": 3},
        {"players": 6},
    ],
    ids=str,
)
def test_a_solution_is_stored(flags, tmp_path):
    game = handzoo.game("hit_me", **flags)
    assert_loads_alike(handzoo.solve(game).policy, game, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped.ALL_IDS)
def test_a_network_player_is_stored(name, tmp_path):
    stored = shipped.stored(name)
    assert_loads_alike(NetworkPlayer(stored.game, stored, name), stored.game, tmp_path)


@pytest.mark.parametrize("mode", ["round", "winner_deals"])
def test_an_exact_best_response_is_stored(mode, tmp_path):
    game = handzoo.game("hit_me", max_rank=3, max_hits=1, mode=mode)
    assert_loads_alike(handzoo.best_response("rule_of_thumb", game, 1).policy, game, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "name"),
    [({}, "solved"), ({"mode": "match"}, "rule_of_thumb"), ({"players": 3}, "lookahead")],
    ids=str,
)
def test_a_models_response_is_stored_with_its_opponents(flags, name, tmp_path):
    game = handzoo.game("hit_me", **flags)
    opponents = opponents_in(agents.load(name, game), game, 0)
    response = ModelResponse(game, opponents, Model.of(game.rules, starting_network(game, opponents)))
    assert opponents.tracks_ranges == (name == "solved")
    assert_loads_alike(response, game, tmp_path)


@pytest.mark.parametrize(
    ("flags", "other_flags"),
    [
        ({"max_rank": 2, "max_hits": 1}, {"max_rank": 3, "max_hits": 1}),
        ({"players": 1, "max_hits": 2}, {"players": 1, "max_hits": 3}),
        ({}, {"mode": "match"}),
    ],
    ids=str,
)
def test_arrays_of_another_game_are_refused(flags, other_flags):
    policy = handzoo.solve("hit_me", **flags).policy
    with pytest.raises(ValueError, match="not fit"):
        policy.from_tensors(policy.tensors(), handzoo.game("hit_me", **other_flags))
