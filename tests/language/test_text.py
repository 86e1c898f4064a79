import itertools

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs import hit_me_v0, text
from handzoo.envs.base.replies import find_move
from handzoo.evaluation.matches import turns

HIT_ME, NUBS = handzoo.game("hit_me"), handzoo.game("chopsticks", nubs=True)
DEALT = HIT_ME.encode(HIT_ME.new_states(1, seed=0))[0][0]
GAMES = [
    handzoo.game("chopsticks", swap=True, suicide=True),
    pytest.param(handzoo.game("chopsticks", players=3, nubs=True, zombies=True), marks=pytest.mark.slow),
    pytest.param(handzoo.game("chopsticks", fingers=14), marks=pytest.mark.slow),
    *(handzoo.game("hit_me", players=3, max_rank=2, mode=mode) for mode in ("match", "winner_deals")),
    handzoo.game("hit_me", players=1, mode="signed_total", rounds=3),
    HIT_ME,
]


def met_in(game):
    played = itertools.islice(turns(game, [agents.load("random", game)] * game.players, 12, seed=0), 25)
    return np.unique(np.concatenate([turn.observations for turn in played]), axis=0)


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_prompts_differ_as_observations_do_and_each_move_is_read_back(game):
    observations = met_in(game)
    prompts = [text.prompt(game, each) for each in observations]
    assert len(set(prompts)) == len(observations)
    for observation, mask, prompt in zip(
        observations, game.encode(game.decode(observations))[1], prompts, strict=True
    ):
        for action in np.flatnonzero(mask)[-3:]:
            words = text.move(game, observation, action)
            assert words in prompt
            for reply in (words, f"I will {words[1:-1].upper()}."):
                assert text.parse(game, observation, reply) == action


def test_a_prompt_never_depends_on_a_hidden_card():
    env, prompts = hit_me_v0.env(), set()
    for hidden, following in itertools.product((-10, 1, 7), (2, -9)):
        env.reset(seed=hidden + 10, options={"deck": [3, hidden, -5, 6, 4, 8, following]})
        env.step(1)
        env.step(1)
        prompts.add(text.prompt(HIT_ME, env.observe("player_0")))
    assert prompts == {
        "You: -5 +4 face up, +3 hidden, total 2, 4 hits left\n"
        "Opponent: +6 +8 face up, showing 14, 4 hits left, dealer\n"
        "Legal moves: [hold] [hit]"
    }
    assert text.prompt(HIT_ME, env.observe("player_1")).endswith("It is not your turn.")


@pytest.mark.parametrize("name", ["chopsticks", "hit_me"])
def test_every_flag_changes_the_rules(name):
    base = handzoo.game(name, **{"hit_me": {"mode": "match"}}.get(name, {}))
    games = {base}
    for flag, declared in base.declared_flags().items():
        value = base.flags[flag]
        for other in declared.choices[2:] or [not value if isinstance(value, bool) else value + 1]:
            games.add(handzoo.game(name, **base.flags | {flag: other}))
    assert len(set(map(text.rules, games))) == len(games) > len(base.flags)


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("If I [hit] I may go too far. Better to [hold].", 0),
        ("[Hold], because a hit is risky.", 0),
        ("**HIT**\n\nTo hold would lose.", 1),
        ("The choices are [hold] and [hit], so $\\boxed{\\text{hold}}$", 0),
        ("<think>[hit] or not?</think> I hold.", 0),
        ("<think>Perhaps [hit], but let me count the", None),
        ("I would hold rather than hit.", 0),
        ("Hit. Don't hold.", 1),
        ("Final answer: hit\nA hold is worse.", 1),
        ("[I could hold, but I will hit]", 1),
        ("[ `hit` ]", 1),
        ("[hold], not [hit].", 0),
        ("The answer is hold. A hit would probably take me further from zero.", 0),
        ("I will hold, because I don't want to hit.", 0),
        ("I could hold, but it is better to **hit**.", 1),
        ("If I hit I may go too far, so I will [hold].", 0),
        ("Since I can't improve, I'll [hold].", 0),
        ("Hitting is too risky, so my move is:\n\n**[hold]**", 0),
        ("With a total of -7.5 the sensible thing is to [hit]", 1),
        ("I will hit. Wait, that would be bad.\n[hold]", 0),
        ("Should I [hit]?\n[hold]", 0),
        ("[hold] is the best move.", 0),
        ("<answer>hit</answer>", 1),
        ("\\[ \\boxed{[hit]} \\]", 1),
        ("[hold]<|im_end|>", 0),
        ("[hold] or [hit]", None),
        ("Legal moves: [hold] [hit]", None),
        ("Legal moves:\n[hold]\n[hit]", None),
        ("1. [hold]\n2. [hit]", None),
        ("[hold] is better than [hit].", None),
        ("[hold] beats [hit]", None),
        ("I should not [hit].", None),
        ("It is too risky to [hit].", None),
        ("The worst move is [hit].", None),
        ("[hit] is bad.", None),
        ("[hit], not a good idea.", None),
        ("Should I [hit]?", None),
        ("The opponent will probably hit.", None),
        ("I will hit. Actually, holding is wiser.", None),
        ("I will [hit]. My move: [stand]", None),
        ("I would hit to get closer, but it is too risky.", None),
        ("[Analysis] My total is near zero.\n[hold]", 0),
        ("Given that a hit is too risky, the safest move is [hold]", 0),
        ("总和是三。\n[hold]", 0),
        ("Hold on, let me think.", None),
        ("A white threshold", None),
        ("", None),
        ("[" * 20_000 + "\\boxed{" * 5000 + "1" * 20_000, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_replies_as_models_write_them(reply, action):
    assert text.parse(HIT_ME, DEALT, reply) == action


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("<thinking>", "</thinking>"),
        ("<thought>", "</thought>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<|channel>thought\n", "<channel|>"),
    ],
)
def test_reasoning_is_never_the_answer(opening, closing):
    assert text.parse(HIT_ME, DEALT, f"{opening}maybe [hit]? no{closing}**hold**") == 0
    assert text.parse(HIT_ME, DEALT, f"I will [hit].{closing}hold") == 0
    assert text.parse(HIT_ME, DEALT, f"{opening}I will [hit].") is None
    assert text.parse(HIT_ME, DEALT, f"{opening}I will [hit].{closing}") is None


def test_no_mention_of_the_other_move_is_read_as_the_choice():
    choices = ["{0}", "I will {0}", "My move: {0}", "The answer is {0}", "I choose to {0}"]
    asides = [
        "Not {1}",
        "I don't want to {1}",
        "It would be a mistake to {1}",
        "If my total were lower, I would {1}",
        "With other cards, I would {1}",
        "To {1} is unwise",
        "Many players like to {1}",
        "My opponent may {1}",
        "That is safer than to {1}",
        "The other move is {1}",
    ]
    for choice, aside, joint, marks in itertools.product(choices, asides, (". ", ", ", "\n"), ("{}", "[{}]")):
        words = marks.format("hold"), marks.format("hit")
        assert find_move(f"{choice}{joint}{aside}.".format(*words), ["hold", "hit"]) in ("hold", None)
        assert find_move(f"{aside}.\n{choice}.".format(*words), ["hold", "hit"]) == "hold"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("[split to 1.5 + 1.5]", "[split to 1½+1½]"),
        ("Split into 1 1/2 and 1 1/2", "[split to 1½+1½]"),
        ("tap 1 on 1½.", "[tap 1 on 1½]"),
        ("[tap 1 on 1]", None),
        ("[tap 1 on 30]", None),
        ("[tap 2 on 3], or even [tap 4 on 4]", None),
        ("[tap 1 on 3] is bad. My move: [split to 0+3]", None),
        ("I will tap 1 on 3.\n[swap hands]", None),
        ("[tap 4 on 4] is illegal. My move: [tap 2 on 3]", "[tap 2 on 3]"),
    ],
)
def test_numbers_are_read_whole(reply, words):
    seen = NUBS.encode(NUBS.position([[1, 2], [1.5, 3]]))[0][0]
    action = text.parse(NUBS, seen, reply)
    assert words == (action if action is None else text.move(NUBS, seen, action))


def test_mistakes_are_refused():
    with pytest.raises(HandzooError, match="legal actions are"):
        text.move(HIT_ME, DEALT, 2)
    with pytest.raises(HandzooError, match="shape"):
        text.prompt(NUBS, DEALT)
    with pytest.raises(HandzooError, match="is text"):
        text.parse(HIT_ME, DEALT, None)
