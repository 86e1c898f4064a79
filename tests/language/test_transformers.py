"""With tiny random models, so that nothing is downloaded."""

import numpy as np
import pytest
import tokenizers
import torch
import transformers

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs import chopsticks_v0, text

GAME = handzoo.game("chopsticks", fingers=3)
STEP = chopsticks_v0.batch_env(20, game=GAME, seed=0, random_start=True).reset()
SIZES = {"vocab_size": 400, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.fixture(scope="module")
def tokenizer():
    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator([text.rules(GAME)], vocab_size=400, min_frequency=1, show_progress=False)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer)


def tiny(kind, **more):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES, initializer_range=0.3, **more)
    return transformers.AutoModelForCausalLM.from_config(config)


def one_at_a_time(model, tokenizer, observation):
    start = tokenizer.encode(f"{text.rules(GAME)}\n\n{text.prompt(GAME, observation)}\nYour move:\n")
    logs = torch.full((GAME.num_actions,), -np.inf)
    for action, words in text.legal_moves(GAME, observation).items():
        move = tokenizer.encode(words)
        labels = torch.tensor([[-100] * len(start) + move])
        logs[action] = -model.eval()(torch.tensor([start + move]), labels=labels).loss.detach() * len(move)
    return logs.softmax(0).numpy()


@pytest.mark.parametrize(("kind", "more"), [("llama", {"intermediate_size": 16}), ("gpt2", {})])
def test_the_probabilities_are_the_models_own(tokenizer, kind, more):
    policy = agents.from_transformers(model := tiny(kind, **more), tokenizer, GAME)
    found = policy(STEP.observation, STEP.action_mask)
    assert model.training
    np.testing.assert_allclose(
        found, [one_at_a_time(model, tokenizer, each) for each in STEP.observation], atol=1e-4
    )
    np.testing.assert_allclose(policy.log_probabilities(STEP.observation).exp().detach(), found, atol=1e-4)


def test_the_scorecard_is_exact_and_follows_the_model(tokenizer, capsys):
    policy = agents.from_transformers(model := tiny("llama", intermediate_size=16), tokenizer, GAME)
    card = handzoo.evaluate(policy).to_dict()
    assert f"will be given {card['language_model']['prompts']} prompts" in capsys.readouterr().err
    assert card["figures"] == handzoo.evaluate(lambda *seen: policy(*seen), GAME).to_dict()["figures"]
    policy.log_probabilities(STEP.observation).exp()[:, 0].sum().backward()
    torch.optim.Adam(model.parameters(), 0.1).step()
    later = handzoo.evaluate(policy).to_dict()
    assert later["vs_reference"] != card["vs_reference"] or later["blunder_rate"] != card["blunder_rate"]
    assert later["language_model"] == card["language_model"]


def test_a_model_that_would_be_misread_is_refused(tokenizer):
    windowed = tiny("mistral", intermediate_size=16, num_key_value_heads=2, sliding_window=8)
    with pytest.raises(HandzooError, match="one attention mask"):
        handzoo.evaluate(agents.from_transformers(windowed, tokenizer, GAME))
    with pytest.raises(HandzooError, match="at most 64"):
        handzoo.evaluate(agents.from_transformers(tiny("gpt2", n_positions=64), tokenizer, GAME))
    with pytest.raises(HandzooError, match="over the limit"):
        handzoo.best_response(agents.from_transformers(windowed, tokenizer, "hit_me"))
