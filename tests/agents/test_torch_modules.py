"""Any torch module is scored as it plays, and a run stores it whole."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import handzoo
from handzoo import HandzooError, Run, agents
from handzoo.agents.loading import resolve
from handzoo.agents.random_play import sample_decisions
from handzoo.agents.stored import run_format
from handzoo.agents.trained import NetworkPolicy
from tests.agents.storing import stored_copy

GAME = handzoo.game("chopsticks")
WIDTH, ACTIONS = GAME.observation_size, GAME.num_actions


class Around(nn.Module):
    """`function(layer, observations)` gives the output."""

    def __init__(self, function, layer=None):
        super().__init__()
        self.function = function
        self.layer = layer or nn.Linear(WIDTH, ACTIONS)

    def forward(self, observations):
        return self.function(self.layer, observations)


class OwnPolicy(nn.Module):
    """A module that is itself a policy, from numpy to numpy."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(WIDTH, ACTIONS)

    def forward(self, observations, masks):
        logits = self.layer(torch.as_tensor(observations))
        return logits.masked_fill(torch.as_tensor(masks) == 0, -torch.inf).softmax(1).detach().numpy()


class WithOption(nn.Linear):
    def forward(self, observations, temperature=2.0):
        return super().forward(observations) / temperature


class WithOptionalMask(nn.Linear):
    def forward(self, observations, mask=None):
        return super().forward(observations)


def mlp(*middle):
    return nn.Sequential(nn.Linear(WIDTH, 16), *middle, nn.Linear(16, ACTIONS))


def by_plain_pass(module, observations, masks):
    dtype = next(module.parameters()).dtype
    logits = module.eval()(torch.tensor(observations).to(dtype)).double()
    return logits.masked_fill(torch.tensor(masks) == 0, -torch.inf).softmax(1).detach().numpy()


def attending(layer, observations):
    return layer(observations.reshape(-1, 2, 10)).mean(1)[:, :ACTIONS]


MODULES = {
    "norms and dropout": lambda: mlp(nn.LayerNorm(16), nn.GELU(), nn.BatchNorm1d(16), nn.Dropout(0.5)),
    "convolution": lambda: nn.Sequential(nn.Unflatten(1, (4, 5)), nn.Conv1d(4, 3, 3), nn.Flatten()),
    "attention": lambda: Around(attending, nn.TransformerEncoderLayer(10, 2, 16, batch_first=True)),
    "embedding": lambda: Around(lambda table, seen: table(seen[:, :5].argmax(1)), nn.Embedding(5, ACTIONS)),
    "loop over rows": lambda: Around(lambda layer, seen: torch.stack([layer(row) for row in seen])),
    "double": lambda: mlp(nn.Tanh()).double(),
    "double with an operator that lacks it": lambda: mlp(nn.ELU()).double(),
    "bfloat16": lambda: mlp(nn.Tanh()).bfloat16(),
    "script": lambda: torch.jit.script(mlp(nn.Tanh())),
    "compiled": lambda: torch.compile(mlp(nn.Tanh()), backend="eager"),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def seen():
    return sample_decisions(GAME, 301)


@pytest.mark.slow
def test_a_finished_run_holds_the_module_and_loads_without_torch(tmp_path, seen):
    module = mlp(nn.Tanh())
    with Run(tmp_path, GAME, greedy=False, baselines=False) as run:
        run.checkpoint(1, {})
        card = run.finish(agents.from_torch(module))
    assert module.training
    assert not (tmp_path / run_format.CHECKPOINT).exists()
    assert agents.load(tmp_path)(*seen) == pytest.approx(by_plain_pass(module, *seen), abs=1e-6)
    assert handzoo.evaluate(tmp_path, baselines=False).scores == card.scores
    assert Path(torch.__file__).parent.as_posix().encode() not in (tmp_path / run_format.WEIGHTS).read_bytes()
    script = """if True:
        import sys, numpy as np, handzoo
        sys.modules["torch"] = sys.modules["onnxscript"] = None
        sys.addaudithook(lambda event, details: event == "pickle.find_class" and sys.exit(str(details)))
        agent = handzoo.agents.load(sys.argv[1])
        print(agent(np.ones((1, 20), np.float32), np.eye(9, dtype=np.int8)[:1]).sum())
    """
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "1.0\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", MODULES)
def test_a_bare_module_of_any_kind_is_stored(tmp_path, seen, name):
    module = MODULES[name]()
    found = stored_copy(module, GAME, tmp_path)(*seen)
    assert found == pytest.approx(by_plain_pass(module, *seen), abs=0.01 if name == "bfloat16" else 1e-6)


@pytest.mark.slow
def test_a_module_that_is_itself_a_policy_is_stored(tmp_path, seen):
    module = OwnPolicy()
    assert stored_copy(module, GAME, tmp_path)(*seen) == pytest.approx(module(*seen), abs=1e-6)


def test_an_option_of_a_bare_module_keeps_its_default(seen):
    module = WithOption(WIDTH, ACTIONS)
    assert resolve(module, GAME)(*seen) == pytest.approx(by_plain_pass(module, *seen), abs=1e-6)


def test_a_module_that_wants_tensors_is_told_why_it_got_arrays(seen):
    module = WithOptionalMask(WIDTH, ACTIONS)
    with pytest.raises(TypeError, match=r"called as a policy.*agents\.from_torch"):
        handzoo.evaluate(module, GAME)
    assert agents.from_torch(module)(*seen) == pytest.approx(by_plain_pass(module, *seen), abs=1e-6)


@pytest.mark.slow
def test_a_mixture_with_a_module_is_stored(tmp_path, seen):
    module = mlp(nn.Tanh())
    mixed = stored_copy(agents.mixture([module, "solved"], [1, 3]), GAME, tmp_path / "mixed")
    assert mixed.weights == (0.25, 0.75)
    assert mixed.policies[0](*seen) == pytest.approx(by_plain_pass(module, *seen), abs=1e-6)


@pytest.mark.parametrize("scale", [1, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_last_softmax_is_not_taken_twice(tmp_path, seen, scale):
    layer = nn.Linear(WIDTH, ACTIONS)
    nn.init.normal_(layer.weight, std=scale)
    agent = agents.from_torch(nn.Sequential(layer, nn.Softmax(1)))
    expected = by_plain_pass(layer, *seen)
    assert agent(*seen) == pytest.approx(expected, abs=1e-6)
    if scale > 1:
        assert stored_copy(agent, GAME, tmp_path)(*seen) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "function",
    [
        lambda layer, seen: layer(seen).exp() / layer(seen).exp().sum(1, keepdim=True),
        lambda layer, seen: 0.9 * (1000 * layer(seen)).softmax(1) + 0.1 / ACTIONS,
        lambda layer, seen: nn.functional.one_hot(layer(seen).argmax(1), ACTIONS).float(),
    ],
)
def test_other_outputs_that_may_be_probabilities_are_refused(function):
    with pytest.raises(HandzooError, match="second softmax"):
        handzoo.evaluate(Around(function), GAME)
    with pytest.raises(HandzooError, match="second softmax"):
        handzoo.vec_env(GAME, 2, opponent=Around(function))


HEADS = {
    "logits and value": lambda logits: (logits, logits.sum(1)),
    "value and probabilities": lambda logits: (logits[:, :1], logits.softmax(1)),
    "distribution and value": lambda logits: (torch.distributions.Categorical(logits=logits), logits[:, :1]),
}


@pytest.mark.parametrize("is_stored", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", HEADS)
def test_an_actor_critic_plays_by_its_policy_head(tmp_path, seen, name, is_stored):
    module = Around(lambda layer, observations: HEADS[name](layer(observations)))
    agent = stored_copy(module, GAME, tmp_path) if is_stored else agents.from_torch(module)
    assert agent(*seen) == pytest.approx(by_plain_pass(module.layer, *seen), abs=1e-6)


def test_two_heads_that_could_be_logits_are_refused():
    with pytest.raises(HandzooError, match="not this tuple"):
        handzoo.evaluate(Around(lambda layer, seen: (layer(seen), -layer(seen))), GAME)


class Contrary(NetworkPolicy):
    def __call__(self, observations, masks):
        return super().__call__(-observations, masks)


def branching(layer, observations):
    return torch.stack([layer(row) if row[0] > 0 else -layer(row) for row in observations])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: agents.from_function(lambda observation, mask: mask.argmax()), "it is code"),
        (lambda: Contrary.from_torch(nn.Sequential(nn.Linear(WIDTH, ACTIONS))), "differ from its own"),
        pytest.param(lambda: Around(branching), "torch cannot export it", marks=pytest.mark.slow),
    ],
)
def test_what_cannot_be_stored_is_named_at_the_first_log_and_keeps_its_checkpoint(tmp_path, make, cause):
    agent = make()
    with Run(tmp_path, GAME, baselines=False) as run:
        with pytest.warns(UserWarning, match=f"cannot be stored: .*{cause}"):
            run.log(1, agent)
        run.checkpoint(1, {"weights": np.arange(3)})
        with pytest.warns(UserWarning, match="will keep its checkpoint"):
            run.finish(agent)
    assert not (tmp_path / run_format.WEIGHTS).exists()
    assert run_format.read_tensors(tmp_path / run_format.CHECKPOINT)[0]["weights"].tolist() == [0, 1, 2]
