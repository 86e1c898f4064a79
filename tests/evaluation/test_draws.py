"""Hit Me's exact figures for mixtures that keep their draw over several rounds."""

import collections
import functools
import itertools
import tracemalloc

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.envs.openspiel import load_game
from handzoo.evaluation.hit_me import draws
from tests.envs.adapters.players import first_legal, last_legal
from tests.solvers.hit_me.policies import quirky

MATCH = handzoo.game("hit_me", max_rank=2, max_hits=1, mode="match")


def mixture_of(game, count, first_seed=0):
    weights = np.random.default_rng(first_seed).random(count) + 0.1
    return agents.mixture([quirky(game, first_seed + index) for index in range(count)], weights)


def best_with_memory(game, parts, weights, seat):
    """By expectimax over OpenSpiel's information states, which recall every round."""

    @functools.cache
    def chances_of(part, observation):
        return parts[part](np.float32([observation]), np.ones((1, 2), np.int8))[0]

    def value(histories):
        total = 0.0
        decisions = collections.defaultdict(list)
        while histories:
            state, reach = histories.pop()
            if state.is_terminal():
                total += reach.sum() * state.returns()[seat]
            elif state.is_chance_node():
                histories += [(state.child(card), reach * chance) for card, chance in state.chance_outcomes()]
            elif state.current_player() == seat:
                decisions[state.information_state_string()].append((state, reach))
            else:
                seen = tuple(state.observation_tensor())
                by_action = reach * np.transpose([chances_of(part, seen) for part in range(len(parts))])
                histories += [
                    (state.child(move), after) for move, after in enumerate(by_action) if after.any()
                ]
        for alike in decisions.values():
            total += max(value([(state.child(move), reach) for state, reach in alike]) for move in (0, 1))
        return total

    return value([(load_game(game).new_initial_state(), np.array(weights))])


@pytest.mark.slow
def test_a_response_with_a_memory_lies_within_the_bounds_and_beats_the_policy():
    game = handzoo.game("hit_me", max_rank=1, max_hits=1, mode="match")
    thumb = agents.load("lookahead", game)

    def contrary(observations, masks):
        return thumb(observations, masks)[:, ::-1]

    parts, weights = [thumb, contrary], [0.5, 0.5]
    _, value = handzoo.best_response(agents.mixture(parts, weights), game, seat=0)
    assert value.kind == "bounded"
    assert value.low + 1e-6 < best_with_memory(game, parts, weights, seat=0) <= value.high + 1e-9


@pytest.mark.slow
def test_a_responses_bounds_are_what_it_earns_and_average_to_the_scorecards():
    mixed = agents.mixture([first_legal, last_legal], [1, 3])
    responses = [handzoo.best_response(mixed, MATCH, seat) for seat in range(2)]
    for seat, (policy, value) in enumerate(responses):
        assert (value.kind, value.value) == ("bounded", None)
        tables = [[policy, part] if seat == 0 else [part, policy] for part in mixed.parts]
        earned = [handzoo.payoffs(table, MATCH)[seat].value for table in tables]
        if_told = [handzoo.best_response(part, MATCH, seat).value.value for part in mixed.parts]
        assert (value.low, value.high) == pytest.approx(np.dot([earned, if_told], mixed.weights))
    card = handzoo.evaluate(mixed, MATCH, baselines=False).scores.figures["exploitability"]
    ends = [(value.low, value.high) for _, value in responses]
    assert (card.low, card.high) == pytest.approx(np.mean(ends, axis=0))


def test_a_response_is_exact_where_no_draw_can_matter():
    mixed = agents.mixture([first_legal, last_legal])
    alone = handzoo.game("hit_me", max_rank=2, max_hits=1, players=1, mode="signed_total", rounds=2)
    against_random = handzoo.best_response("random", MATCH).value.value
    for agent, game, truth in [
        (agents.by_seat([mixed, "random"]), MATCH, against_random),
        (agents.mixture(["random", lambda seen, masks: masks / 2]), MATCH, against_random),
        (mixed, alone, handzoo.solve(alone).value),
    ]:
        value = handzoo.best_response(agent, game).value
        assert (value.kind, value.value) == ("exact", pytest.approx(truth))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["match", "winner_deals"])
def test_payoffs_are_the_weighted_sum_over_every_pair_of_parts(mode):
    game = handzoo.game("hit_me", max_rank=2, max_hits=1, mode=mode)
    first, second = mixture_of(game, draws.PARTS_AT_A_TIME + 1), mixture_of(game, 2, first_seed=10)
    pairs = [handzoo.payoffs(pair, game)[0].value for pair in itertools.product(first.parts, second.parts)]
    expected = np.outer(first.weights, second.weights).ravel() @ pairs
    paid = handzoo.payoffs([first, second], game)
    assert [figure.value for figure in paid] == pytest.approx([expected, -expected], abs=1e-12)
    assert paid[0].kind == "exact"


def test_a_by_seat_card_meets_each_seats_own_mixture():
    seats = [mixture_of(MATCH, 3), mixture_of(MATCH, 2, first_seed=10)]
    scores = handzoo.evaluate(agents.by_seat(seats), MATCH, baselines=False).scores
    returns = [
        handzoo.payoffs([seats[0], "solved"], MATCH)[0].value,
        handzoo.payoffs(["solved", seats[1]], MATCH)[1].value,
    ]
    assert [figure.value for figure in scores.by_seat] == pytest.approx(returns)
    responses = [handzoo.best_response(seats[1 - seat], MATCH, seat).value for seat in range(2)]
    gap = scores.figures["exploitability"]
    assert (gap.low, gap.high) == pytest.approx(
        np.mean([(each.low, each.high) for each in responses], axis=0)
    )


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ask", "most_growth"),
    [
        (lambda mixed: handzoo.payoffs([mixed, mixed], MATCH), 1.5),
        (lambda mixed: handzoo.best_response(mixed, MATCH), 3),
        (lambda mixed: handzoo.evaluate(agents.by_seat([mixed] * 2), MATCH, baselines=False), 3.3),
    ],
    ids=["payoffs", "best_response", "evaluate"],
)
def test_memory_does_not_grow_with_the_pairs_of_parts(ask, most_growth):
    few, many = mixture_of(MATCH, 4), mixture_of(MATCH, 12)
    ask(few)  # Whatever is compiled or solved once.
    assert peak_bytes(lambda: ask(many)) < most_growth * peak_bytes(lambda: ask(few))


@pytest.mark.parametrize(("limit", "value"), [("MAX_PARTS", 2), ("MAX_PAYOFF_WORK", 1)])
def test_past_a_limit_payoffs_are_sampled(limit, value, monkeypatch):
    table = [mixture_of(MATCH, 3), "rule_of_thumb"]
    exact = handzoo.payoffs(table, MATCH)[0]
    monkeypatch.setattr(draws, limit, value)
    sampled = handzoo.payoffs(table, MATCH, effort=0.05)[0]
    assert (exact.kind, sampled.kind) == ("exact", "sampled")
    assert sampled.low < exact.value < sampled.high
