"""With a real model, which is downloaded, and a real server on loopback."""

import json
import re
import runpy
import socket
import subprocess
import sys
import time
from pathlib import Path

import openai
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

import handzoo
from tests.examples.environments import ROOT, python_with

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def printed(*command):
    finished = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    options = "--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"
    with subprocess.Popen([program, "serve", MODEL, *options]) as process:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if process.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_a_model_from_the_hub_gets_an_exact_scorecard():
    (card,) = printed(
        sys.executable, "-m", "handzoo", "evaluate", f"hf://{MODEL}", "chopsticks", "--fingers=3", "--json"
    )
    on_legal_moves = card["figures"].pop("legal_probability")
    assert on_legal_moves["kind"] == "sampled" and 0 < on_legal_moves["value"] < 1
    assert {figure["kind"] for figure in card["figures"].values()} == {"exact"}
    assert card["language_model"]["model"] == MODEL
    assert re.fullmatch("[0-9a-f]{40}", card["language_model"]["revision"])


def test_a_real_server_is_asked_and_plays_in_verifiers(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = openai.OpenAI(base_url=server, api_key="none")
    model = handzoo.agents.from_chat(client, MODEL, "chopsticks", fingers=2, samples=1, max_tokens=16)
    assert model.server.ask([{"role": "user", "content": "Say hello."}]).text.strip()
    # This model writes on and on, so the server's limit on tokens cuts it off.
    with pytest.raises(handzoo.HandzooError, match=r"unreadable.*cut off"):
        handzoo.evaluate(model)
    episodes = printed(python_with("verifiers"), ROOT / "examples" / "verifiers_env.py", server, MODEL)
    assert [seats["first"]["return"] + seats["second"]["return"] for seats in episodes] == [0, 0, 0]


def test_the_verifiers_example_pays_a_finished_game_and_measures_regret(mock):
    episodes = printed(python_with("verifiers"), ROOT / "examples" / "verifiers_env.py", mock.url, "mock")
    seats = [seat for episode in episodes for seat in episode.values()]
    assert not any(seat["forfeited"] for seat in seats) and mock.asked == len(seats)
    assert max(seat["move_regret"] for seat in seats) > 0 < max(seat["return"] for seat in seats)


def test_the_fine_tuning_example_lowers_regret():
    example = runpy.run_path(str(ROOT / "examples" / "finetune_llm.py"))
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32"),
        AutoTokenizer.from_pretrained(MODEL),
    )
    policy = handzoo.agents.from_transformers(model, tokenizer, "chopsticks", fingers=4, splits=False)
    observations, regrets = example["decisions_that_matter"](policy.game)
    before = (policy(observations, None) * regrets.numpy()).sum()
    example["fine_tune"](model, [policy], 6)
    assert (policy(observations, None) * regrets.numpy()).sum() < before
