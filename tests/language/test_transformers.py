"""With tiny random models, so that nothing is downloaded. The truth is a plain pass over each whole chat."""

import functools

import numpy as np
import pytest
import safetensors.torch
import tokenizers
import torch
import transformers

import handzoo
from handzoo import HandzooError, agents
from handzoo.agents.language.likelihoods import TREE_MODELS, reads_trees
from handzoo.envs import text
from handzoo.evaluation import language

GAME = handzoo.game("chopsticks", fingers=3)
# The first has a forced move.
POSITIONS = [[[1, 1], [1, 1]], [[1, 2], [1, 2]], [[1, 2], [0, 1]]]
OBSERVATIONS, MASKS = GAME.encode(np.concatenate([GAME.position(hands) for hands in POSITIONS]))

SIZES = {
    "vocab_size": 400,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.3,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
STRETCHED = {"rope_theta": 1e4, "factor": 4.0, "original_max_position_embeddings": 128}
LLAMA3 = {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONG = {"short_factor": [1.0] * 4, "long_factor": [3.0] * 4}
MAMBA = {"mamba_n_heads": 4, "mamba_d_state": 4, "mamba_chunk_size": 32}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


# The kind, its settings, and whether it gets tree attention.
ARCHITECTURES = [
    ("llama", {}, True),
    ("mistral", {"sliding_window": 8}, False),
    ("lfm2", {"layer_types": ["conv", "full_attention"]}, False),
    slow("mistral", {"sliding_window": None}, True),
    slow("qwen2", {}, True),
    slow("gpt2", {}, True),
    slow("qwen3", {"attn_implementation": "eager"}, True),
    slow("llama", {"rope_parameters": {"rope_type": "linear", "rope_theta": 1e4, "factor": 4.0}}, True),
    slow("llama", {"rope_parameters": {"rope_type": "llama3", **STRETCHED, **LLAMA3}}, True),
    slow("llama", {"rope_parameters": {"rope_type": "yarn", **STRETCHED}}, True),
    slow("llama", {"rope_parameters": {"rope_type": "longrope", **STRETCHED, **LONG}}, False),
    slow("qwen2", {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 1}, False),
    slow("gemma2", {"sliding_window": 8}, False),
    slow("bloom", {}, False),
    slow("mamba", {"state_size": 4}, False),
    slow("bamba", {"attn_layer_indices": [1], **MAMBA}, False),
]


def tiny(kind="llama", **more):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES | more)
    return transformers.AutoModelForCausalLM.from_config(config)


def message_at(observation):
    return f"{text.rules(GAME)}\n\n{text.prompt(GAME, observation)}"


@functools.cache
def trained(style):
    """Byte-level as in GPT-2, or SentencePiece's style, which marks a text's start as it marks a space."""
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    splitters = tokenizers.pre_tokenizers
    if style == "bytes":
        pieces.pre_tokenizer = splitters.ByteLevel(add_prefix_space=False)
    else:
        pieces.pre_tokenizer = splitters.Metaspace(prepend_scheme="first")
    corpus = [*map(message_at, OBSERVATIONS), "<think></think>|A0123456789"]
    special = ["<unk>", "<s>", "</s>"]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=400, special_tokens=special, show_progress=False)
    pieces.train_from_iterator(corpus, trainer)
    if style != "bytes":
        ends = [("<s>", 1), ("</s>", 2)]
        pieces.post_processor = tokenizers.processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    return pieces


def tokenizer_of(style="bytes", template=None):
    return transformers.PreTrainedTokenizerFast(tokenizer_object=trained(style), chat_template=template)


def template_of(before_answer, generation_prompt):
    turn = (
        "{% if m.role == 'user' %}<s>{{ m.content }}{% else %}"
        + before_answer
        + "{{ m.content }}</s>{% endif %}"
    )
    return (
        "{% for m in messages %}"
        + turn
        + "{% endfor %}{{ "
        + repr(generation_prompt)
        + " * add_generation_prompt }}"
    )


def whole_chats(model, tokenizer, chat="{message}\nYour move:\n{move}"):
    """The log-likelihood of each whole chat."""
    logs = torch.full(MASKS.shape, -np.inf, dtype=torch.float64)
    for row, observation in enumerate(OBSERVATIONS):
        for action, move in text.legal_moves(GAME, observation).items():
            words = chat.format(message=message_at(observation), move=move)
            tokens = torch.tensor([tokenizer.encode(words, add_special_tokens=False)])
            logits = model.eval()(tokens).logits[0, :-1].double()
            logs[row, action] = -torch.nn.functional.cross_entropy(logits, tokens[0, 1:], reduction="sum")
    return logs


def assert_plays_as(policy, logs):
    np.testing.assert_allclose(policy(OBSERVATIONS, MASKS), logs.softmax(1).detach(), atol=2e-4)


@pytest.mark.parametrize(("kind", "more", "has_trees"), ARCHITECTURES, ids=lambda each: str(each)[:45])
def test_the_probabilities_and_gradients_are_the_models_own(kind, more, has_trees):
    model = tiny(kind, **more)
    policy = agents.from_transformers(model, tokenizer_of(), GAME)
    assert policy(OBSERVATIONS[:1], MASKS[:1]).max() == 1
    assert model.training
    assert reads_trees(model) == has_trees

    truth = whole_chats(model, tokenizer_of()).log_softmax(1)
    assert_plays_as(policy, truth)
    found = policy.log_probabilities(OBSERVATIONS)
    np.testing.assert_allclose(found.detach(), truth.detach(), atol=2e-3)
    weights = model.get_input_embeddings().weight
    gradients = [torch.autograd.grad(logs[MASKS == 1].sum(), weights)[0] for logs in (found, truth)]
    np.testing.assert_allclose(*gradients, atol=2e-3 * gradients[1].abs().max().item())


def test_every_class_that_gets_trees_is_checked_above():
    cases = [getattr(case, "values", case) for case in ARCHITECTURES]
    assert {name.split(".")[2] for name in TREE_MODELS} == {kind for kind, _, has_trees in cases if has_trees}


def test_the_answer_is_the_same_however_many_trees_it_takes(monkeypatch):
    monkeypatch.setattr("handzoo.agents.language.likelihoods.TOKENS_IN_A_TREE", 200)
    model = tiny()
    assert_plays_as(agents.from_transformers(model, tokenizer_of(), GAME), whole_chats(model, tokenizer_of()))


@pytest.mark.parametrize("style", ["bytes", "sentencepiece"])
@pytest.mark.parametrize(
    ("before_answer", "generation_prompt", "header"),
    [
        ("|A|\n", "|A|\n", "|A|\n"),
        ("|A| ", "|A|", "|A| "),
        ("|A| ", "|A| ", "|A| "),
        ("|A|", "|A|<think>\n", "|A|<think>\n\n</think>\n\n"),
        ("|A|", "|A|<think></think>", "|A|<think></think>"),
        ("|A|<think>\n</think>", "|A|<think>\n", "|A|<think>\n</think>"),
    ],
)
def test_a_move_is_scored_as_the_model_would_write_it(style, before_answer, generation_prompt, header):
    model = tiny()
    tokenizer = tokenizer_of(style, template_of(before_answer, generation_prompt))
    truth = whole_chats(model, tokenizer, "<s>{message}" + header + "{move}")
    assert_plays_as(agents.from_transformers(model, tokenizer, GAME), truth)


def test_plain_text_gets_the_token_that_starts_it_and_none_that_ends_it():
    model = tiny()
    tokenizer = tokenizer_of("sentencepiece")
    policy = agents.from_transformers(model, tokenizer, GAME)
    start = tokenizer.encode(f"{message_at(OBSERVATIONS[1])}\nYour move:\n")[:-1]
    likelihoods = []
    for move in text.legal_moves(GAME, OBSERVATIONS[1]).values():
        tokens = tokenizer.encode(f"{message_at(OBSERVATIONS[1])}\nYour move:\n{move}")[:-1]
        labels = torch.tensor([[-100] * len(start) + tokens[len(start) :]])
        loss = model(torch.tensor([tokens]), labels=labels).loss.item()
        likelihoods.append(np.exp(-loss * (len(tokens) - len(start))))
    assert policy.legal_probability(OBSERVATIONS, MASKS)[1] == pytest.approx(
        sum(likelihoods), rel=1e-3, abs=0
    )


def card_of(agent):
    return handzoo.evaluate(agent, GAME, baselines=False).to_dict()


def test_the_scorecard_is_exact_and_follows_the_model_however_it_changes(capsys):
    model = tiny()
    policy = agents.from_transformers(model, tokenizer_of(), GAME)
    before = card_of(policy)
    assert f"will be given {before['language_model']['prompts']} prompts" in capsys.readouterr().err
    policy.log_probabilities(OBSERVATIONS).exp()[:, 0].sum().backward()
    torch.optim.AdamW(model.parameters(), 0.1, fused=True).step()  # Torch does not count these writes.
    after = card_of(policy)
    assert after["blunder_rate"] != pytest.approx(before["blunder_rate"], abs=1e-3)
    assert after["language_model"] == before["language_model"]
    truth = card_of(lambda *seen: policy(*seen))
    assert after["blunder_rate"] == pytest.approx(truth["blunder_rate"], abs=1e-5)
    assert after["figures"]["blunder_rate"]["kind"] == "exact"
    assert_plays_as(policy, whole_chats(model, tokenizer_of()))


@pytest.mark.slow
def test_a_card_shows_the_share_on_legal_moves_and_reads_each_position_once(monkeypatch):
    model = tiny()
    model.lm_head.weight.data.zero_()  # Each token then has a probability of 1 in 400.
    policy = agents.from_transformers(model, tokenizer_of(), GAME)
    asked = []
    ask = policy._ask
    monkeypatch.setattr(policy, "_ask", lambda rows: asked.extend(rows) or ask(rows))
    card = card_of(policy)
    assert len(asked) == card["language_model"]["prompts"]
    shares = [
        sum(400.0 ** -len(tokenizer_of().encode(move)) for move in text.legal_moves(GAME, row).values())
        for row in asked
    ]
    assert min(shares) - 1e-12 <= card["legal_probability"] <= max(shares) + 1e-12

    asked.clear()
    handzoo.evaluate(agents.mixture([policy, "random"], game=GAME), baselines=False)
    assert len(asked) == len(np.unique(asked, axis=0)) > 0


def test_answers_are_kept_within_one_scoring_and_no_longer():
    model = tiny()
    passes = []
    model.register_forward_hook(lambda *_: passes.append(1))
    policy = agents.from_transformers(model, tokenizer_of(), GAME)
    with language.remembering(agents.mixture([policy, "random"], game=GAME)):
        policy(OBSERVATIONS, MASKS)
        policy.legal_probability(OBSERVATIONS[::-1], MASKS[::-1])
    assert len(passes) == 1
    policy(OBSERVATIONS, MASKS)
    assert len(passes) == 2


def test_the_hash_covers_what_the_template_adds():
    def hash_on(day):
        tokenizer = tokenizer_of(template=f"Today is {day}." + template_of("|A|", "|A|"))
        with agents.from_transformers(tiny(), tokenizer, GAME).answering(OBSERVATIONS, seed=0) as answers:
            return answers.prompts_sha256

    assert hash_on(1) == hash_on(1) != hash_on(2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda weights: {f"wrapped.{name}": each for name, each in weights.items()},
            "missing from its files",
        ),
        (lambda weights: weights | {"adapter.weight": torch.ones(1)}, "not in the model"),
        (lambda weights: weights | {"model.norm.weight": torch.ones(3)}, "wrong shape"),
    ],
)
def test_a_folder_loads_only_if_its_weights_match(tmp_path, change, cause):
    model = tiny()
    model.save_pretrained(tmp_path)
    tokenizer_of().save_pretrained(tmp_path)
    assert_plays_as(agents.load(f"hf://{tmp_path}", GAME), whole_chats(model, tokenizer_of()))
    safetensors.torch.save_file(change(model.state_dict()), tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(HandzooError, match=cause):
        agents.load(f"hf://{tmp_path}", GAME)


def test_a_model_that_would_be_misread_is_refused():
    def ask(model, tokenizer=None):
        agents.from_transformers(model, tokenizer or tokenizer_of(), GAME)(OBSERVATIONS, MASKS)

    with pytest.raises(HandzooError, match="at most 64"):
        ask(tiny("gpt2", n_positions=64))
    with pytest.raises(HandzooError, match="causal"):
        ask(tiny("bert"))
    with pytest.raises(HandzooError, match="starts each reply with reasoning"):
        ask(tiny(), tokenizer_of(template=template_of("|A|", "|A|<|START_THINKING|>")))
    blind = tokenizers.Tokenizer(tokenizers.models.BPE({"?": 0}, [], unk_token="?"))
    with pytest.raises(HandzooError, match="tell these moves apart"):
        ask(tiny(), transformers.PreTrainedTokenizerFast(tokenizer_object=blind))
    diverged = tiny()
    diverged.lm_head.weight.data.fill_(np.nan)
    with pytest.raises(HandzooError, match="NaN"):
        ask(diverged)
    with pytest.raises(HandzooError, match="over the limit"):
        handzoo.best_response(agents.from_transformers(tiny(), tokenizer_of(), "hit_me"))
