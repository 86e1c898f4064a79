import json

import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.evaluation import Scorecard
from handzoo.evaluation.hit_me import sampled
from handzoo.evaluation.protocol import Request


def misses(card):
    return [note for note in card.scores.notes if "was not reached" in note]


@pytest.mark.parametrize("precision", [0, -0.01, 0.00009, 1.5, float("nan"), True, "0.01"])
def test_a_wrong_precision_is_refused(precision):
    with pytest.raises(HandzooError, match=r"precision must be a number from 0\.0001 to 1"):
        handzoo.evaluate("random", "chopsticks", precision=precision)


def test_effort_and_precision_are_not_taken_together():
    with pytest.raises(HandzooError, match="only one of them"):
        handzoo.evaluate("random", "chopsticks", effort=1, precision=0.01)


def test_an_exact_figure_meets_any_precision():
    card = handzoo.evaluate("lookahead", "chopsticks", precision=0.0001)
    plain = handzoo.evaluate("lookahead", "chopsticks")
    assert (card.scores, card.baselines) == (plain.scores, plain.baselines)
    assert (card.effort, card.precision) == (None, 0.0001)
    assert (plain.effort, plain.precision) == (1.0, None)
    assert Scorecard.from_dict(json.loads(json.dumps(card.to_dict()))) == card


def test_a_card_with_no_upper_bound_says_that_its_precision_was_not_reached():
    actor = agents.from_actor(lambda observations, masks, states: (masks.argmax(axis=1), states))
    options = {"max_moves": 4, "exploiter": "lookahead", "baselines": False}
    card = handzoo.evaluate(actor, "chopsticks", precision=0.01, **options)
    assert card.scores.figures == handzoo.evaluate(actor, "chopsticks", **options).scores.figures
    assert not card.exploitability.is_within(0.01)
    assert "no upper bound" in misses(card)[0]


def test_certain_bounds_that_are_too_wide_say_so():
    game = handzoo.game("hit_me", max_rank=2, max_hits=1, mode="match", rounds=2)
    mixture = agents.mixture([agents.load(name, game) for name in ("random", "lookahead")])
    card = handzoo.evaluate(mixture, game, precision=0.0001, baselines=False)
    width = card.exploitability.high - card.exploitability.low
    assert f"{width:.3g} wide" in misses(card)[0]
    assert not misses(handzoo.evaluate(mixture, game, precision=1.01 * width, baselines=False))


@pytest.mark.parametrize("precision", [0.1, 0.03])
def test_one_players_sampled_regret_is_about_as_wide_as_was_asked(precision):
    game = handzoo.game("hit_me", players=1, max_rank=3, max_hits=2)
    request = Request(agents.load("random", game), game, precision=precision)
    found = sampled.ONE_PLAYER.score(request).exploitability
    assert precision / 2 < found.high - found.low <= precision
    assert found.low <= float(handzoo.evaluate("random", game, baselines=False).exploitability) <= found.high
