import itertools
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.agents.loading import resolve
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
    assert agents.mixture([one, two], [1, -1e-17]) is one


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, -1e-6], [0, 0], [1, np.nan], ["a", "b"]])
def test_wrong_weights_are_refused(weights):
    with pytest.raises(HandzooError, match="weights must be"):
        agents.mixture([agents.load("random", GAME)] * 2, weights)


def test_a_mixture_of_too_many_parts_is_refused_at_once():
    for parts in (itertools.repeat("random"), [agents.mixture(["random"] * 600)] * 2):
        with pytest.raises(HandzooError, match="at most 1,000 parts"):
            agents.mixture(parts)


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


def test_a_module_with_a_memory_is_refused():
    import torch

    with pytest.raises(HandzooError, match="from_actor"):
        handzoo.evaluate(agents.from_torch(torch.nn.GRU(20, 9)), GAME)


def test_wrappers_of_lambdas_pickle_even_inside_their_own_env():
    env = gymnasium.make("handzoo/Chopsticks-v0").unwrapped
    env.opponent = first = agents.from_function(lambda observation, mask: env and mask.argmax())
    again = pickle.loads(pickle.dumps(first))
    assert (again(*SEEN) == first(*SEEN)).all()
    actor = agents.from_actor(lambda observations, masks, states: (masks.argmax(axis=1), states + 1), 0)
    actions, states = pickle.loads(pickle.dumps(actor)).act(*SEEN, np.zeros(2))
    assert (actions.tolist(), states.tolist()) == ([0, 2], [1, 1])


def test_parts_for_different_rules_are_refused_with_no_game_named():
    parts = [agents.load("solved", GAME), agents.load("solved", "chopsticks", zombies=True)]
    for combine in (agents.mixture, agents.by_seat):
        with pytest.raises(HandzooError, match=r"plays chopsticks, and another plays chopsticks \(zombies"):
            combine(parts)


def test_names_and_runs_are_parts_too():
    run = Path(__file__).parents[1] / "train" / "stored" / "format_1_table"
    loaded = [agents.load(each, GAME) for each in ("lookahead", "random")]

    expected, by_name = agents.mixture(loaded, [3, 1]), agents.mixture(["lookahead", "random"], [3, 1])
    assert resolve(by_name, GAME) == agents.mixture(["lookahead", "random"], [3, 1], game=GAME) == expected
    assert resolve(agents.by_seat([run, "lookahead"])).agents[1] == loaded[0]
    with pytest.raises(HandzooError, match="Did you mean 'solved'"):
        handzoo.evaluate(agents.mixture(["solvd", "random"]), GAME)
    with pytest.raises(HandzooError, match="Name the game"):
        handzoo.evaluate(agents.mixture(["solved"]))
    with pytest.raises(HandzooError, match="needs 2 agents, not 3"):
        resolve(agents.by_seat(["random"] * 3), GAME)
    with pytest.raises(HandzooError, match="a list of"):
        agents.mixture("solved")


def test_a_mixture_of_by_seat_agents_is_a_mixture_in_each_seat():
    one, two, three = (agents.load(name, GAME) for name in ("random", "lookahead", "solved"))
    first, second = agents.mixture([agents.by_seat([one, two]), three], [1, 3]).agents
    assert (first.policies, second.policies, second.weights) == ((one, three), (two, three), (0.25, 0.75))
    with pytest.raises(HandzooError, match="seats"):
        agents.mixture([agents.by_seat([one] * 2), agents.by_seat([one] * 3)])
