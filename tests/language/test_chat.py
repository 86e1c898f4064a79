import json
import typing

import gymnasium
import numpy as np
import openai
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.cli.app import main
from tests.language.conftest import completion, first_move, last_move, listed

GAME = handzoo.game("chopsticks", fingers=3)
KEY = "sk-not-a-real-key"
START = GAME.encode(GAME.position([[1, 2], [1, 2]]))

# The client's own list, and those of vLLM.
FINISH_REASONS = {
    *typing.get_args(openai.types.chat.chat_completion.Choice.model_fields["finish_reason"].annotation),
    *("stop", "length", "abort", "error", "repetition"),
}


def agent(mock, game=GAME, **options):
    # Loading certificates would take longer than most of these tests.
    plain = openai.DefaultHttpxClient(verify=False, trust_env=False)
    client = openai.OpenAI(base_url=mock.url, api_key=KEY, http_client=plain)
    return agents.from_chat(client, "mock", game, **options)


def in_turn(*answers):
    """These answers, and then always the first move."""
    left = list(answers)
    return lambda prompt: left.pop(0) if left else first_move(prompt)


def card_of(agent, **options):
    return handzoo.evaluate(agent, baselines=False, **options).to_dict()


def lowest(observations, masks):
    return np.eye(masks.shape[1])[masks.argmax(axis=1)]


def highest(observations, masks):
    return lowest(observations, masks[:, ::-1])[:, ::-1]


def test_the_figures_are_those_of_the_replies_and_are_not_called_exact(mock, capsys):
    card, truth = card_of(agent(mock, samples=2)), card_of(lowest, game=GAME)
    assert {name: each["value"] for name, each in card["figures"].items()} == {
        name: each["value"] for name, each in truth["figures"].items()
    }
    assert {each["kind"] for each in (*card["figures"].values(), *card["by_seat"])} == {"sampled"}
    assert card["language_model"]["replies"] == mock.asked == 2 * card["language_model"]["prompts"]
    assert f"2 times each: {mock.asked} requests" in capsys.readouterr().err


def test_other_weights_under_the_same_name_get_their_own_score(mock, tmp_path):
    model = agent(mock, samples=1)
    before = card_of(model)
    mock.respond = last_move
    after = card_of(model)
    assert before["blunder_rate"] != after["blunder_rate"] == card_of(highest, game=GAME)["blunder_rate"]
    assert after["language_model"]["reused"] == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_named_file_keeps_replies_for_the_same_settings(mock):
    first = card_of(agent(mock, samples=1, replies="kept"))["language_model"]
    again = card_of(agent(mock, samples=1, replies="kept"))
    assert again["language_model"]["reused"] == first["replies"] == mock.asked
    assert "reused from kept" in " ".join(again["notes"])
    other = card_of(agent(mock, samples=1, replies="kept", settings={"top_p": 0.5}))
    assert other["language_model"]["reused"] == 0


@pytest.mark.parametrize("reason", [*sorted(FINISH_REASONS), None, "unheard_of", ["stop"]], ids=str)
def test_only_a_whole_reply_is_read_or_kept(mock, tmp_path, reason):
    mock.respond = in_turn(completion("Unmistakably: [tap 2 on 2]", reason))
    with agent(mock, samples=1, replies="kept").answering(START[0], seed=0) as answers:
        chosen = GAME.describe_action(GAME.decode(START[0])[0], answers.probabilities.argmax())
    is_whole = reason == "stop"
    assert chosen == ("tap 2 on 2" if is_whole else "tap 1 on 1")
    assert (b"Unmistakably" in (tmp_path / "kept").read_bytes()) == is_whole


@pytest.mark.slow
def test_a_server_that_aborts_interrupts_the_scoring_and_leaves_no_mark_on_it(mock):
    mock.respond = lambda prompt: (
        first_move(prompt) if mock.asked < 5 else completion(listed(prompt)[-1], "abort")
    )
    with pytest.raises(HandzooError, match="finish_reason was 'abort'"):
        card_of(agent(mock, samples=1))
    mock.respond = first_move
    card = card_of(agent(mock, samples=1))
    assert card["blunder_rate"] == card_of(lowest, game=GAME)["blunder_rate"]
    assert card["language_model"]["reused"] == 4


MOVE = "[tap 2 on 2]"
THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "[tap 1 on 2]"}]}
CALL = {"id": "1", "type": "function", "function": {"name": "play", "arguments": MOVE}}


@pytest.mark.parametrize(
    ("answer", "text", "fault"),
    [
        (completion(MOVE, refusal=None, tool_calls=[], annotations=[]), MOVE, None),
        (completion([{"type": "text", "text": "[tap 2 "}, {"type": "text", "text": "on 2]"}]), MOVE, None),
        (completion([THOUGHT, {"type": "text", "text": MOVE}]), MOVE, None),
        (completion(MOVE, reasoning="[tap 1 on 2]", reasoning_content="[tap 1 on 2]"), MOVE, None),
        (completion(None, reasoning=MOVE), "", "empty"),
        (completion(None, audio={"id": "1", "data": "", "expires_at": 0, "transcript": MOVE}), "", "empty"),
        (completion("  "), "  ", "empty"),
        (completion(None, refusal="No."), "", "refused"),
        (completion([{"type": "refusal", "refusal": "No."}]), "", "refused"),
        (completion(None, "tool_calls", tool_calls=[CALL]), "", "tool_call"),
        (completion(None, "function_call", function_call=CALL["function"]), "", "tool_call"),
        (completion(MOVE, "length"), MOVE, "cut_off"),
        (completion("\ud800"), "?", None),
    ],
)
def test_each_shape_of_message(mock, answer, text, fault):
    mock.respond = in_turn(answer)
    assert agent(mock).server.ask([{"role": "user", "content": "Go."}]) == (text, fault)


def test_an_unreadable_reply_is_asked_for_once_more_with_a_reminder(mock):
    mock.respond = lambda prompt: last_move(prompt) if "names no legal move" in prompt else completion("Hm.")
    card = card_of(agent(mock, samples=1, workers=1))
    about = card["language_model"]
    assert card["blunder_rate"] == card_of(highest, game=GAME)["blunder_rate"]
    assert about["asked_twice"] == about["replies"] == mock.asked / 2
    assert not any(about["unreadable"].values())
    assert mock.requests[1]["messages"][:2] == [
        *mock.requests[0]["messages"],
        {"role": "assistant", "content": "Hm."},
    ]


@pytest.mark.parametrize("greedy", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_move_that_stays_unreadable_is_counted_and_played_at_random(mock, greedy):
    def but_at_one_position(observations, masks):
        is_it = (observations == START[0]).all(axis=1, keepdims=True)
        return np.where(is_it, masks / masks.sum(axis=1, keepdims=True), lowest(observations, masks))

    garbled = completion("\x1b[2J\ud800 [resign]")
    mock.respond = lambda prompt: garbled if "You: 1+2\nOpponent: 1+2" in prompt else first_move(prompt)
    card = card_of(agent(mock, samples=1), greedy=greedy)
    truth = card_of(but_at_one_position, game=GAME)["blunder_rate"]
    assert card["blunder_rate"] == pytest.approx(truth)
    assert truth != pytest.approx(card_of(lowest, game=GAME)["blunder_rate"])
    assert {cause: count for cause, count in card["language_model"]["unreadable"].items() if count} == {
        "no_legal_move": 1
    }


@pytest.mark.parametrize("greedy", [False, True])
def test_many_unreadable_replies_are_refused_early_and_forgotten(mock, tmp_path, greedy):
    mock.respond = lambda prompt: (
        completion("[tap 1 on 1] or perh", "length") if mock.asked % 2 else completion("?")
    )
    with pytest.raises(HandzooError, match="unreadable"):
        card_of(agent(mock, samples=4, workers=1), greedy=greedy)
    assert mock.asked < 40
    assert not list(tmp_path.iterdir())


def test_in_play_many_unreadable_replies_are_refused_too(mock):
    mock.respond = lambda prompt: completion("[tap 1 on 1] or perh", "length")
    model = agent(mock)
    assert START[1][0, model.act(*START, None)[0][0]]
    with pytest.raises(HandzooError, match="Raise max_tokens"):
        model.act(*(each.repeat(5, axis=0) for each in START), None)


def test_the_card_says_what_was_asked_for_and_whether_replies_varied(mock):
    def told(**options):
        with agent(mock, **options).answering(START[0], seed=0) as answers:
            return answers.facts["temperature"], answers.facts["replies_varied"], answers.notes[0]

    temperature, varied, note = told()
    assert (temperature, varied) == (1, False)
    assert "was asked for" in note and "did not vary" in note
    assert told(samples=1, temperature=None)[:2] == (None, None)
    mock.respond = in_turn(completion("So: [tap 1 on 1]"))
    assert told(temperature=0.5)[:2] == (0.5, True)


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({}, {"temperature": 1, "max_completion_tokens": 1024}),
        ({"temperature": None, "max_tokens": None}, {}),
        ({"settings": {"temperature": None, "max_tokens": 9}}, {"max_tokens": 9}),
        ({"temperature": 0, "max_tokens": None, "settings": {"top_k": 3}}, {"temperature": 0, "top_k": 3}),
    ],
)
def test_settings_are_sent_or_left_out(mock, options, sent):
    agent(mock, **options).act(*START, None)
    (request,) = mock.requests
    assert {name: value for name, value in request.items() if name not in ("model", "messages")} == sent


def test_a_rejected_setting_is_named_with_the_way_to_leave_it_out(mock, tmp_path):
    mock.respond = lambda prompt: (400, {"error": {"message": "Unsupported parameter: 'temperature'"}})
    with pytest.raises(HandzooError, match=r"leave one out.*Unsupported parameter") as error:
        card_of(agent(mock, workers=1))
    assert "run again" not in str(error.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {"settings": {"stream": True}},
        {"settings": {"top_p": float("nan")}},
        {"settings": "top_p=1"},
        {"temperature": 3},
        {"max_tokens": 10**7},
        {"samples": 0},
        {"replies": 3},
    ],
    ids=str,
)
def test_a_bad_option_is_named(mock, options):
    with pytest.raises(HandzooError, match=next(iter(options))):
        agent(mock, **options)


@pytest.mark.slow
def test_a_rate_limit_is_retried(mock):
    mock.respond = lambda prompt: (429, {"error": {}}) if mock.asked % 5 == 1 else first_move(prompt)
    assert not any(card_of(agent(mock, samples=1, workers=1))["language_model"]["unreadable"].values())


def test_an_interrupted_run_pays_for_nothing_twice_and_no_key_is_kept(mock, tmp_path):
    def failing(prompt):
        if mock.asked > 7:
            return 401, {"error": {"message": f"Bad key {KEY}"}}
        return completion(f"{KEY}\n{listed(prompt)[0]}")

    mock.respond = failing
    with pytest.raises(HandzooError, match="run again") as error:
        card_of(agent(mock, samples=1, workers=3))
    assert KEY not in str(error.value)
    (unfinished,) = tmp_path.iterdir()
    assert KEY.encode() not in unfinished.read_bytes()
    mock.respond = first_move
    mock.asked = 0
    about = card_of(agent(mock, samples=1))["language_model"]
    assert (about["reused"], mock.asked) == (7, about["replies"] - 7)
    assert not unfinished.exists()


@pytest.mark.parametrize(
    "answer",
    [
        {},
        {"choices": []},
        {"choices": [{"text": MOVE}]},
        {"error": "busy"},
        [],
        "text",
        b"data: {}",
        completion(7)[1],
    ],
    ids=str,
)
def test_an_answer_that_is_no_completion_is_an_error(mock, answer):
    mock.respond = lambda prompt: (200, answer)
    with pytest.raises(HandzooError, match="chat completion"):
        agent(mock).act(*START, None)


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_command_needs_an_address_and_has_no_default(mock, monkeypatch, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["evaluate", *arguments])
        return stop.value.code, *capsys.readouterr()

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    asked = "chat://mock", "chopsticks", "--fingers", "3", "--samples", "1", "--json"
    assert "no default host" in run(*asked)[2]
    assert "only for" in run("random", "chopsticks", "--samples", "2")[2]
    assert "NAME=VALUE" in run(*asked, "--base-url", mock.url, "--setting", "top_p")[2]
    settings = "--setting=top_p=0.9", "--setting=temperature=null", "--setting=reasoning_effort=low"
    status, out, _ = run(*asked, "--base-url", mock.url, *settings)
    assert (status, json.loads(out)["agent"]) == (0, "chat://mock")
    assert json.loads(out)["language_model"]["settings"] == {
        "max_completion_tokens": 1024,
        "reasoning_effort": "low",
        "top_p": 0.9,
    }
