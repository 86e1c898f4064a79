import itertools
import json

import gymnasium
import numpy as np
import openai
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.cli.app import main
from tests.language.conftest import completion, first_move

GAME, KEY = handzoo.game("chopsticks", fingers=3), "sk-not-a-real-key"


def agent(mock, game=GAME, **options):
    return agents.from_chat(openai.OpenAI(base_url=mock.url, api_key=KEY), "mock", game, **options)


def card_of(agent, **options):
    return handzoo.evaluate(agent, baselines=False, **options).to_dict()


def lowest(observations, masks):
    return np.eye(masks.shape[1])[masks.argmax(axis=1)]


def test_the_figures_are_those_of_the_replies_and_are_not_called_exact(mock, capsys):
    card, truth = card_of(agent(mock, samples=2)), card_of(lowest, game=GAME)
    assert {name: each["value"] for name, each in card["figures"].items()} == {
        name: each["value"] for name, each in truth["figures"].items()
    }
    assert {each["kind"] for each in (*card["figures"].values(), *card["by_seat"])} == {"sampled"}
    assert card["language_model"]["replies"] == mock.asked == 2 * card["language_model"]["prompts"]
    assert f"2 times each: {mock.asked} requests" in capsys.readouterr().err


def test_unreadable_replies_are_counted_by_cause_and_play_at_random(mock):
    faults = itertools.cycle(
        [
            completion(None, refusal="No."),
            completion("[tap 1 on 1] or perh", "length"),
            completion("  "),
            completion("\x1b[2J\ud800 [resign]"),
        ]
    )
    mock.respond = lambda prompt: next(faults)
    card = card_of(agent(mock))
    assert set(card["language_model"]["unreadable"].values()) == {mock.asked // 4}
    assert card["blunder_rate"] == pytest.approx(card_of("random", game=GAME)["blunder_rate"])


def test_a_rate_limit_is_retried(mock):
    mock.respond = lambda prompt: (429, {"error": {}}) if mock.asked % 5 == 1 else first_move(prompt)
    assert not any(card_of(agent(mock, samples=1, workers=1))["language_model"]["unreadable"].values())


def test_an_interrupted_run_pays_for_nothing_twice_and_no_key_is_kept(mock, tmp_path):
    def failing(prompt):
        return (401, {"error": {"message": f"Bad key {KEY}"}}) if mock.asked > 7 else completion(f"{KEY}")

    mock.respond = failing
    with pytest.raises(HandzooError, match="run again") as error:
        card_of(agent(mock, samples=1, workers=3))
    assert KEY not in str(error.value)
    assert KEY.encode() not in (tmp_path / "handzoo-replies.sqlite").read_bytes()
    mock.respond, mock.asked = first_move, 0
    about = card_of(agent(mock, samples=1))["language_model"]
    assert (about["reused"], mock.asked) == (7, about["replies"] - 7)


@pytest.mark.parametrize("answer", [{}, {"choices": []}, [], "text"])
def test_an_answer_that_is_no_completion_is_an_error(mock, answer):
    mock.respond = lambda prompt: (200, answer)
    with pytest.raises(HandzooError, match="chat completion"):
        card_of(agent(mock))


def test_the_published_round_gets_sampled_regret(mock):
    card = card_of(agent(mock, "hit_me", samples=1), effort=0.2)
    assert mock.asked <= 80
    assert card["figures"]["move_regret"]["kind"] == "sampled"
    assert 0.05 < card["move_regret"] < 0.5  # It always holds.
    assert card["exploitability"] == {"lower": None, "upper": None}


def test_what_would_cost_too_much_is_refused_before_any_request(mock, tmp_path):
    with pytest.raises(HandzooError, match="max_rank=3"):
        card_of(agent(mock, handzoo.game("hit_me", players=7)))
    with pytest.raises(HandzooError, match="Lower the effort"):
        card_of(agent(mock, "hit_me"), effort=100)
    with pytest.raises(HandzooError, match="on its own"):
        handzoo.payoffs([agent(mock), "random"], GAME)
    with pytest.raises(HandzooError, match="cannot be kept"):
        card_of(agent(mock, replies=tmp_path / "nowhere" / "replies"))
    assert mock.asked == 0


def test_it_plays_as_an_opponent(mock):
    env = gymnasium.make("handzoo/Chopsticks-v0", game=GAME, opponent=agent(mock), seat=1)
    assert GAME.hands(env.reset() and env.game_state[0]) == [[1, 1], [1, 2]]


def test_the_command_needs_an_address_and_has_no_default(mock, monkeypatch, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["evaluate", *arguments])
        return stop.value.code, *capsys.readouterr()

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    asked = "chat://mock", "chopsticks", "--fingers", "3", "--samples", "1", "--json"
    assert "no default host" in run(*asked)[2]
    assert "only for" in run("random", "chopsticks", "--samples", "2")[2]
    status, out, _ = run(*asked, "--base-url", mock.url)
    assert (status, json.loads(out)["agent"]) == (0, "chat://mock")
