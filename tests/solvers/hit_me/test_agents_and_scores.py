import dataclasses
import re

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.core.errors import HandzooError
from handzoo.envs import hit_me_v0
from handzoo.envs.base.catalog import CATALOG
from handzoo.evaluation import curve_point
from handzoo.evaluation.hit_me import exact as scorer
from handzoo.solvers.hit_me import counting, size
from handzoo.solvers.hit_me.exact import equilibrium
from handzoo.solvers.hit_me.exact.best_response import exploitability
from handzoo.solvers.hit_me.public import standings
from tests.solvers.hit_me.policies import quirky

SMALL = handzoo.game("hit_me", max_rank=3, max_hits=1)
ONE_HIT = handzoo.game("hit_me", max_hits=1)


def without(monkeypatch, field, ending):
    entry = CATALOG["hit_me_v0"]
    kept = tuple(each for each in getattr(entry, field) if not each.endswith(ending))
    monkeypatch.setitem(CATALOG, entry.id, dataclasses.replace(entry, **{field: kept}))


def chance_of_hit(name, game, deck, actions=()):
    env = hit_me_v0.raw_env(**game.flags)
    env.reset(seed=0, options={"deck": deck})
    for action in actions:
        env.step(action)
    seen = env.observe(env.agent_selection)
    return agents.load(name, game)(seen["observation"][None], seen["action_mask"][None])[0, 1]


@pytest.mark.parametrize(("hidden", "hits"), [(-8, 1), (-7, 0), (-5, 0), (-3, 0), (-2, 1), (9, 1)])
def test_the_rule_of_thumb_hits_at_three_from_zero(hidden, hits):
    assert chance_of_hit("rule_of_thumb", handzoo.game("hit_me"), [hidden, 1, 5, 1]) == hits


@pytest.mark.parametrize(
    "flags",
    [
        {"players": 1},
        {"players": 2},
        {"players": 20, "max_hits": 10, "max_rank": 13},
        {"players": 4, "mode": "match"},
        {"mode": "running_total"},
        {"mode": "signed_total", "rounds": 4},
        {"players": 3, "mode": "winner_deals", "max_rank": 2},
    ],
    ids=str,
)
def test_lookahead_beats_random_in_any_variant(flags):
    from handzoo.evaluation.matches import gain

    game = handzoo.game("hit_me", **flags)
    lookahead, random = agents.load("lookahead", game), agents.load("random", game)
    assert gain(lookahead, random, game, seed=0, precision=0.02, max_deals=4000 // game.players).low > 0


def test_solved_play_stays_sensible_after_a_move_it_would_never_make():
    game = handzoo.game("hit_me", max_rank=3, max_hits=2)
    assert chance_of_hit("solved", game, [-2, 1, 2, 1]) == 0
    # It hit on zero all the same: to +3 against a dealer who held, or to +1 against one who shows +6.
    assert chance_of_hit("solved", game, [-2, 1, 2, 1, 3], [1, 0]) == 1
    assert chance_of_hit("solved", game, [-2, 1, 2, 3, 1, 3], [1, 1]) == 0


@pytest.mark.parametrize("name", ["lookahead", "rule_of_thumb", "solved"])
def test_observations_of_another_width_are_refused(name):
    with pytest.raises(HandzooError, match="flags"):
        agents.load(name, SMALL)(*ONE_HIT.encode(ONE_HIT.new_states(3, seed=0)))


def test_solved_play_refuses_a_deal_that_its_deck_cannot_give():
    larger = handzoo.game("hit_me", max_rank=3, max_hits=1, decks=4)
    env = hit_me_v0.raw_env(**larger.flags)
    env.reset(options={"deck": [1, 2, 3, 3, 3]})
    env.step(1)
    seen = env.observe("player_1")
    with pytest.raises(HandzooError, match="cannot arise"):
        agents.load("solved", SMALL)(seen["observation"][None], seen["action_mask"][None])


def test_a_policy_may_write_to_its_input():
    def scribbler(observations, masks):
        observations[:] = 0
        return np.full(masks.shape, 0.5)

    mixture = agents.mixture([scribbler, quirky(SMALL)])
    clean = agents.mixture([agents.load("random", SMALL), quirky(SMALL)])
    assert exploitability(mixture, SMALL) == pytest.approx(exploitability(clean, SMALL), abs=1e-12)


def test_the_costliest_blunder_is_found_and_priced():
    game = handzoo.game("hit_me", players=1, max_rank=2, max_hits=1)
    solved = agents.load("solved", game)

    def hits_one_zero(observations, masks):
        hands = game.decode(observations)["seats"]["cards"][:, 0, :2]
        return np.where((hands == [-2, 2]).all(axis=1)[:, None], [0.0, 1.0], solved(observations, masks))

    # The six cards left are -2, +2 and four aces, so a hit ends 4/3 from zero on average.
    assert handzoo.evaluate(hits_one_zero, game, baselines=False).scores.blunders == (
        "with -2 hidden and +2 up (total 0), it hits; 100% of the time, which gives away 1.33",
    )


def test_blunders_against_an_opponent():
    assert handzoo.evaluate("solved", SMALL, baselines=False).scores.blunders == ()
    blunders = handzoo.evaluate("random", SMALL, baselines=False).scores.blunders
    losses = [
        float(re.fullmatch(r"as player_\d with .*; 50% of the time, which gives away (.*)", b)[1])
        for b in blunders
    ]
    assert len(losses) == 10 and all(0 < loss <= 2 for loss in losses)
    assert "(total 0)" in blunders[0] and ", it hits;" in blunders[0]


def test_a_blunder_is_priced_by_what_the_opponent_s_hold_reveals():
    game = handzoo.game("hit_me", max_rank=1, max_hits=1)
    # Solved play holds only on zero here, so a hit on zero turns a certain tie into a certain loss.
    assert (
        "as player_1 with -1 hidden and +1 up (total 0) against +1 (held), it hits; "
        "50% of the time, which gives away 1.00"
    ) in handzoo.evaluate("random", game, baselines=False).scores.blunders


def test_a_sample_of_subgames_is_fixed_and_near_the_whole(monkeypatch):
    policy = agents.load("rule_of_thumb", ONE_HIT)
    whole, sample = exploitability(policy, ONE_HIT), exploitability(policy, ONE_HIT, subgames=20)
    assert sample == exploitability(policy, ONE_HIT, subgames=20) != whole
    assert sample == pytest.approx(whole, rel=0.25)
    assert curve_point(policy, ONE_HIT)["exploitability"].kind == "exact"
    monkeypatch.setattr(scorer, "CURVE_SETS", 10_000)
    assert curve_point(policy, ONE_HIT)["exploitability"].kind == "sampled"


def test_sampled_regret_encloses_the_exact_one(monkeypatch):
    game = handzoo.game("hit_me", players=1, max_hits=2)
    exact = handzoo.evaluate("rule_of_thumb", game, baselines=False).scores.figures
    without(monkeypatch, "scorers", "exact:EXACT")
    scores = handzoo.evaluate("rule_of_thumb", game, baselines=False, effort=0.02).scores
    for name in ("regret", "vs_reference"):
        assert scores.figures[name].kind == "sampled"
        assert scores.figures[name].low < exact[name].value < scores.figures[name].high
    assert "sampled" in scores.notes[0]


def test_a_game_that_can_be_traversed_but_not_solved_is_scored_against_a_heuristic(monkeypatch):
    without(monkeypatch, "solvers", "solve:CFR")
    scores = handzoo.evaluate("random", SMALL, baselines=False).scores
    assert (scores.reference, scores.reference_id) == ("heuristic", "lookahead")
    assert scores.figures["exploitability"].value == pytest.approx(0.176803752, abs=1e-9)


def test_the_number_of_cores_does_not_change_the_solution():
    one, two = (equilibrium.find_equilibrium(ONE_HIT, 1e-4, cores) for cores in (1, 2))
    assert all(map(np.array_equal, one.table, two.table))


def test_a_stored_solution_is_read_and_a_damaged_one_solved_again(tmp_path, monkeypatch):
    first = handzoo.solve(SMALL).to_dict()
    with monkeypatch.context() as patch:
        patch.delattr(equilibrium, "find_equilibrium")
        assert handzoo.solve(SMALL).to_dict() == first
    (path,) = tmp_path.glob("**/*.safetensors")
    path.write_bytes(path.read_bytes()[:-8] + b"damaged!")
    with pytest.warns(UserWarning, match="damaged"):
        assert handzoo.solve(SMALL).to_dict() == first


@pytest.mark.parametrize(
    ("flags", "size_words", "nearest"),
    [
        ({"max_hits": 3}, "25,237,923,060", "hit_me (max_hits=2)"),
        (
            {"mode": "match", "max_hits": 3},
            "25,237,923,060 information sets at each",
            "(max_hits=2, mode=match, rounds=2)",
        ),
        ({"players": 3, "mode": "winner_deals"}, "e2", "players=3"),
        (
            {"players": 20, "max_hits": 10, "decks": 100, "mode": "signed_total", "rounds": 10_000},
            "e286",
            "players=",
        ),
        ({"players": 1, "mode": "signed_total", "rounds": 10_000}, "64,442,320", "players=1"),
    ],
    ids=str,
)
def test_a_game_too_large_is_refused_with_its_size_and_one_that_fits(flags, size_words, nearest):
    game = handzoo.game("hit_me", **flags)
    with pytest.raises(HandzooError, match="too large") as refusal:
        handzoo.solve(game)
    told_size, told_nearest = str(refusal.value).split("The nearest that fits is")
    assert size_words in told_size and nearest in told_nearest
    assert size.can_solve(size.nearest(game, size.can_solve))
    with pytest.raises(HandzooError, match="lookahead"):
        agents.load("solved", game)


def test_every_lone_round_can_be_solved():
    assert size.can_solve(handzoo.game("hit_me", players=1, max_rank=13, max_hits=10, decks=100))
    assert size.can_traverse(handzoo.game("hit_me", players=1))


@pytest.mark.parametrize("mode", ["match", "running_total", "signed_total", "winner_deals"])
@pytest.mark.parametrize("players", [1, 2, 3])
def test_standings_are_never_undercounted(mode, players):
    game = handzoo.game(
        "hit_me", players=players, max_rank=2 if players < 3 else 1, max_hits=1, mode=mode, rounds=3
    )
    found = len(standings.all_keys(game.rules)) - 1
    assert found == counting.most_standings(game) if players == 1 else found <= counting.most_standings(game)
