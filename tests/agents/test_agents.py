import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs.base.policy import ask

GAME = handzoo.game("chopsticks")
SEEN = GAME.encode(np.concatenate([GAME.position([[1, 3], [1, 2]]), GAME.position([[0, 4], [2, 2]])]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("solvd", "chopsticks"), "Did you mean 'solved'"),
        (("rule_of_thumb", "chopsticks"), "Allowed: random, lookahead, solved, maximin"),
        (("solved",), "name its game"),
        (("runs/nothing", "chopsticks"), "no run's folder at 'runs/nothing'"),
        (("", "chopsticks"), "no run's folder"),
        (("no_such_module.inner:policy", "chopsticks"), "no module 'no_such_module.inner'"),
        (("math:policy", "chopsticks"), "has no 'policy'"),
        (("math:pi", "chopsticks"), "cannot be called"),
        ((3, "chopsticks"), "not 3"),
    ],
)
def test_a_wrong_agent_is_named(arguments, message):
    with pytest.raises(HandzooError, match=message):
        agents.load(*arguments)


def test_an_agent_knows_its_flags_but_serves_for_any_move_limit():
    solved = agents.load("solved", GAME)
    for policy in (solved, agents.mixture([agents.load("random", GAME), solved])):
        with pytest.raises(HandzooError, match=r"plays chopsticks, not chopsticks \(zombies=True\)"):
            handzoo.evaluate(policy, "chopsticks", zombies=True)
    assert handzoo.evaluate(solved, baselines=False).game == GAME
    assert handzoo.evaluate(solved, "chopsticks", max_moves=9, baselines=False).game.max_moves == 9


@pytest.mark.parametrize("players", [2, 3])
def test_a_scorecards_reference_loads_under_its_id(players):
    game = handzoo.game("chopsticks", players=players, fingers=3)
    reference = agents.load(handzoo.evaluate("random", game, baselines=False).scores.reference_id, game)
    seen = game.encode(game.position([[1, 2]] * players))
    assert (reference(*seen) == agents.load("maximin", game)(*seen)).all()


def test_a_mixture_is_normalised_and_flattened():
    one, two, three = (agents.load(name, GAME) for name in ("random", "lookahead", "solved"))
    mixed = agents.mixture([agents.mixture([one, two]), three, one], [2, 6, 0])
    assert (mixed.policies, mixed.weights) == ((one, two, three), (0.125, 0.125, 0.75))
    assert agents.mixture([one, two], [1, 0]) is one


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], ["a", "b"]])
def test_wrong_weights_are_refused(weights):
    with pytest.raises(HandzooError, match="weights must be"):
        agents.mixture([agents.load("random", GAME)] * 2, weights)


def test_a_function_may_give_an_action_or_probabilities():
    first = agents.from_function(lambda observation, mask: mask.argmax())
    assert ask(first, *SEEN).argmax(axis=1).tolist() == [0, 2]
    uniform = agents.from_function(lambda observation, mask: mask / mask.sum())
    assert uniform(*SEEN) == pytest.approx(agents.load("random", GAME)(*SEEN))
    for answer in (-1, 9, 0.5, None, [1, 0]):
        with pytest.raises(HandzooError, match="an action from 0 to 8"):
            agents.from_function(lambda observation, mask, answer=answer: answer)(*SEEN)


def test_a_torch_module_is_masked_and_left_in_its_mode():
    import torch

    module = torch.nn.Sequential(torch.nn.Linear(20, 9), torch.nn.Dropout(0.5))
    weights = np.exp(module[0](torch.tensor(SEEN[0])).detach().numpy()) * SEEN[1]
    assert agents.from_torch(module)(*SEEN) == pytest.approx(
        weights / weights.sum(1, keepdims=True), abs=1e-6
    )
    assert module[1].training
    with pytest.raises(HandzooError, match=r"logits of shape \(2, 9\), not \(2, 3\)"):
        agents.from_torch(torch.nn.Linear(20, 3))(*SEEN)


@pytest.mark.slow
def test_sb3_models_play_as_they_predict():
    import gymnasium
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN, PPO

    flat, whole = handzoo.vec_env(GAME, 2), gymnasium.make("handzoo/Chopsticks-v0")
    masked = MaskablePPO("MlpPolicy", flat, seed=0, device="cpu")
    expected = masked.policy.get_distribution(masked.policy.obs_to_tensor(SEEN[0])[0], SEEN[1] > 0)
    expected = expected.distribution.probs.detach().numpy()
    assert agents.from_sb3(masked)(*SEEN) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(HandzooError, match="other flags"):
        handzoo.evaluate(agents.from_sb3(masked), "chopsticks", nubs=True)

    whole.observation_space = GAME.observation_space
    both = {"observation": SEEN[0], "action_mask": np.ones_like(SEEN[1])}
    for model, seen in (
        (PPO("MultiInputPolicy", whole), both),
        (DQN("MlpPolicy", flat, buffer_size=9), SEEN[0]),
    ):
        policy = agents.from_sb3(model)
        assert (policy(*both.values()).argmax(axis=1) == model.predict(seen, deterministic=True)[0]).all()
        assert handzoo.evaluate(policy, GAME, baselines=False).to_dict()["reference"] == "exact"
