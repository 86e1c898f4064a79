"""An agent is scored as what it is, or refused."""

import random

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.evaluation import probing
from handzoo.evaluation.probing import ASSUMPTION

GAME = handzoo.game("chopsticks")
RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """So that a busy machine gives the whole probe."""
    monkeypatch.setattr(probing, "MOST_SECONDS", 600)


def torch_dice(count):
    import torch

    return torch.rand(count).numpy()


@pytest.mark.parametrize(
    "dice",
    [
        RNG.random,
        np.random.random,
        lambda count: np.random.default_rng().random(count),
        lambda count: np.array([random.random() for _ in range(count)]),
        torch_dice,
    ],
)
def test_a_rare_random_move_inside_is_refused(dice):
    solved, uniform = agents.load("solved", GAME), agents.load("random", GAME)

    def policy(observations, masks):
        strays = dice(len(masks))[:, None] < 0.001
        return np.where(strays, uniform(observations, masks), solved(observations, masks))

    with pytest.raises(HandzooError, match="from_actor"):
        handzoo.evaluate(policy, GAME, baselines=False)


def test_coins_in_the_last_rounds_alone_are_refused():
    game = handzoo.game("hit_me", max_rank=1, max_hits=1, mode="match", rounds=9)

    def policy(observations, masks):
        is_late = game.decode(observations)["rounds_left"] <= 3
        return np.eye(2)[is_late * RNG.integers(2, size=len(masks))]

    with pytest.raises(HandzooError, match="sample inside"):
        handzoo.evaluate(policy, game, baselines=False)


@pytest.mark.parametrize("players", [2, 6])
def test_writing_to_the_mask_makes_no_move_legal(players):
    def policy(observations, masks):
        masks[masks == 0] = -100
        return np.full(masks.shape, 1 / masks.shape[1])

    with pytest.raises(HandzooError, match="illegal action"):
        handzoo.evaluate(policy, "chopsticks", players=players)
    with pytest.raises(HandzooError, match="illegal action"):
        handzoo.vec_env("chopsticks", 2, opponent=policy, seat=1, players=players).reset()


def test_one_random_number_for_a_whole_batch_is_refused():
    rng, solved, uniform = np.random.default_rng(0), agents.load("solved", GAME), agents.load("random", GAME)
    with pytest.raises(HandzooError, match="from_actor"):
        handzoo.evaluate(lambda *seen: (uniform if rng.random() < 0.02 else solved)(*seen), GAME)


def test_a_slow_policy_gets_a_short_probe_and_the_card_says_what_it_assumed(monkeypatch):
    rows, uniform = [], agents.load("random", GAME)
    monkeypatch.setattr(probing, "MOST_SECONDS", 0)
    card = handzoo.evaluate(lambda *seen: rows.append(len(seen[1])) or uniform(*seen), GAME)
    assert 160 < sum(rows) <= 160 + 41
    assert card.scores.notes[-1] == ASSUMPTION


def test_probabilities_in_bfloat16_are_accepted():
    import torch

    uniform = agents.load("random", GAME)
    for finish in (lambda answer: answer, lambda answer: answer.float().numpy()):
        card = handzoo.evaluate(lambda *seen, f=finish: f(torch.tensor(uniform(*seen)).bfloat16()), GAME)
        assert card.to_dict()["vs_reference"] == pytest.approx(
            card.baselines["random"].to_dict()["vs_reference"]
        )
    with pytest.raises(HandzooError, match=r"sum to 0\.75"):
        handzoo.evaluate(lambda seen, masks: masks * [0.5, 0.25], "hit_me")


def test_an_actor_gets_sampled_returns_and_a_lower_bound():
    def act(observations, masks, states):
        return (masks * RNG.random(masks.shape)).argmax(axis=1), None

    for game in (handzoo.game("chopsticks", splits=False), handzoo.game("hit_me", max_rank=3, max_hits=1)):
        truth = handzoo.evaluate("random", game, baselines=False).scores.figures
        found = handzoo.evaluate(agents.from_actor(act), game, effort=0.1, baselines=False).scores.figures
        assert (
            0.75 * truth["exploitability"].value
            < found["exploitability"].low
            < truth["exploitability"].value + 0.01
        )
        assert (found["exploitability"].high, found["vs_reference"].kind) == (None, "sampled")
        assert found["vs_reference"].value == pytest.approx(truth["vs_reference"].value, abs=0.04)
    with pytest.raises(HandzooError, match="cannot be made greedy"):
        handzoo.evaluate(agents.from_actor(act), GAME, greedy=True)
