"""Tables of three or more."""

import dataclasses
import pickle

import numpy as np
import pytest

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs.base.policy import ask
from handzoo.solvers.chopsticks import equilibrium, full_table, graph, shipped, size
from tests.solvers.chopsticks.brute_force import Table

THREE = handzoo.game("chopsticks", players=3)
SMALL = [game for game in shipped.TABLES if game.players == 3 and not game.nubs]


def tables(*quick):
    marks = {True: (), False: pytest.mark.slow}
    return [pytest.param(game, id=str(game), marks=marks[game in quick]) for game in shipped.TABLES]


def scores(agent, game, **options):
    return handzoo.evaluate(agent, game, baselines=False, **options).scores


def true_nash_conv(policy, game):
    table = Table(game)
    return sum(table.value(seat, None, policy) for seat in range(game.players))


def test_all_ten_published_rule_sets_are_solved_for_three():
    threes = {game for game in shipped.TABLES if game.players == 3}
    assert len(threes) == 10 and not any(game.suicide or game.swap for game in threes)
    assert all("solved" in agents.names(game) for game in shipped.TABLES)


@pytest.mark.parametrize("game", tables(*SMALL, handzoo.game("chopsticks", players=4)))
def test_solved_is_an_equilibrium(game):
    card, figures = scores("solved", game), handzoo.solve(game).to_dict()
    assert (card.reference, card.reference_id) == ("exact", "chopsticks_v0/equilibrium-1")
    assert card.figures["nash_conv"].value == figures["nash_conv"] == 0
    assert [each.value for each in card.by_seat] == figures["returns"]
    assert any("Other equilibria exist" in note for note in card.notes)
    assert figures["equilibrium_share"] > 0.95


@pytest.mark.parametrize(
    "flags",
    [
        {"players": 3, "max_moves": 30},
        pytest.param({"players": 3}, marks=pytest.mark.slow),
        pytest.param(
            {"players": 3, "zombies": True, "revive": False, "max_moves": 60}, marks=pytest.mark.slow
        ),
        pytest.param({"players": 3, "nubs": True, "max_moves": 40}, marks=pytest.mark.slow),
        pytest.param({"players": 4, "max_moves": 40}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_brute_force_finds_no_gain_against_solved(flags):
    game = handzoo.game("chopsticks", **flags)
    assert true_nash_conv(agents.load("solved", game), game) == pytest.approx(0, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("game", SMALL, ids=str)
def test_the_shipped_strategy_is_what_the_search_finds(game):
    found = equilibrium.find(game)
    assert (found.actions == shipped.shipped_actions(game)).all()
    assert found.least_moves == shipped.proven_from(game)
    for moves in (found.least_moves, found.least_moves + 1, 10**9):
        assert handzoo.solve(dataclasses.replace(game, max_moves=moves)).to_dict()["nash_conv"] == 0


def test_under_a_short_limit_solved_says_that_it_is_no_equilibrium():
    game = dataclasses.replace(THREE, max_moves=9)
    solution, card = handzoo.solve(game), scores("solved", game)
    assert solution.to_dict()["nash_conv"] == pytest.approx(true_nash_conv(solution.policy, game))
    assert solution.to_dict()["nash_conv"] > 0.1
    assert card.reference == "heuristic"
    for text in (card.notes[0], solution.describe(), solution.to_dict()["notes"][-1]):
        assert "not an equilibrium" in text
    assert "is an equilibrium" not in solution.describe()


def test_solved_plays_from_any_position_and_plays_out_two_survivors_perfectly():
    states = graph.states_of(THREE, np.arange(size.position_count(THREE), dtype=np.int32))
    is_alive = states["hands"].any(axis=2)
    left = is_alive.sum(axis=1) * is_alive[:, 0]
    solved = pickle.loads(pickle.dumps(agents.load("chopsticks_v0/equilibrium-1", THREE)))
    assert (ask(solved, *THREE.encode(states[left == 3])).max(axis=1) == 1).all()
    seen = THREE.encode(states[left == 2])
    assert (solved(*seen) == agents.load("maximin", THREE)(*seen)).all()


@pytest.mark.slow
def test_another_equilibrium_pays_the_seats_differently():
    game = handzoo.game("chopsticks", players=3, zombies=True, splits=False)
    space = equilibrium.every_position(game)
    found = [equilibrium.attempt(space, settings) for settings in equilibrium.SETTINGS]
    assert len({tuple(each.measures.returns) for each in found if each.least_moves}) > 1


def test_maximin_stays_as_a_heuristic():
    card = scores("maximin", THREE, reference="chopsticks_v0/maximin")
    assert (card.reference, card.reference_id) == ("heuristic", "chopsticks_v0/maximin")
    assert card.figures["nash_conv"].value == pytest.approx(2.97454, abs=1e-5)
    assert handzoo.solve(THREE).position("1+1 vs 1+1 vs 1+1").to_dict()["value"] == -0.5


@pytest.mark.slow
def test_a_table_with_no_shipped_equilibrium_names_its_best_agent():
    game = handzoo.game("chopsticks", players=3, fingers=4, suicide=True, max_moves=40)
    assert agents.names(game) == ["random", "lookahead", "maximin", "searched"]
    gap = true_nash_conv(agents.load("searched", game), game)
    assert gap < scores("maximin", game).figures["nash_conv"].value
    with pytest.raises(
        HandzooError,
        match=rf"No equilibrium.*is searched, whose exact NashConv is {abs(round(gap, 9)):.4g}\.",
    ):
        agents.load("solved", game)


def test_a_table_too_large_to_search_names_maximin(monkeypatch):
    monkeypatch.setattr(full_table, "MOST_SEARCHED", 100)
    game = handzoo.game("chopsticks", players=3, fingers=4)
    gap = scores("maximin", game).figures["nash_conv"].value
    with pytest.raises(HandzooError, match=f"is maximin, whose exact NashConv is {gap:.4g}"):
        agents.load("solved", game)
    with pytest.raises(HandzooError, match="1,000 positions"):
        agents.load("searched", game)
