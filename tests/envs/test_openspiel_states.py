"""OpenSpiel's tools tell states apart by their text, so the text must hold all that matters."""

import functools
import importlib
import sys
import types

import pytest
from open_spiel.python.algorithms import get_all_states

import handzoo
from handzoo import HandzooError
from handzoo.envs.openspiel import from_openspiel, load_game


@pytest.fixture
def value_iteration(monkeypatch):
    """Its module imports cvxpy, which it uses only for simultaneous moves."""
    solver = "open_spiel.python.algorithms.lp_solver"
    monkeypatch.setitem(sys.modules, solver, types.ModuleType(solver))
    return importlib.import_module("open_spiel.python.algorithms.value_iteration").value_iteration


def minimax(game):
    """The first seat's value, by plain search over `game.step`."""

    @functools.cache
    def value(hands, to_move, moves):
        states = game.position(hands, to_move)
        states["moves"] = moves
        (actions,) = game.encode(states)[1][0].nonzero()
        after = game.step(states.repeat(len(actions)), actions)
        values = [
            reward if is_over else value(tuple(map(tuple, game.hands(state))), 1 - to_move, moves + 1)
            for state, reward, is_over in zip(
                after.states, after.rewards[:, 0], after.terminated | after.truncated, strict=True
            )
        ]
        return min(values) if to_move else max(values)

    return value(((1, 1), (1, 1)), 0, 0)


@pytest.mark.parametrize(
    "flags",
    [
        *[{"fingers": 4, "splits": False, "max_moves": moves} for moves in (6, 7, 8)],
        {"fingers": 3, "max_moves": 7},
        {"fingers": 3, "zombies": True, "max_moves": 6},
    ],
    ids=str,
)
def test_value_iteration_finds_the_value_under_the_move_limit(flags, value_iteration):
    spiel_game = load_game("chopsticks", **flags)
    values = value_iteration(spiel_game, -1, 1e-9)
    assert values[str(spiel_game.new_initial_state())] == minimax(spiel_game.game)


def test_seven_moves_win_the_small_game_without_splits():
    assert minimax(handzoo.game("chopsticks", fingers=4, splits=False, max_moves=7)) == 1


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("chopsticks", {"players": 3, "fingers": 3, "max_moves": 4}),
        ("hit_me", {"players": 1, "max_rank": 1, "max_hits": 1, "mode": "signed_total", "rounds": 2}),
    ],
)
def test_states_with_one_text_have_one_future(name, flags):
    states = get_all_states.get_all_states(load_game(name, **flags), include_chance_states=True)
    futures = {}
    for state in states.values():
        children = [str(state.child(action)) for action in state.legal_actions()]
        future = (state.current_player(), [round(each, 9) for each in state.returns()], children)
        assert futures.setdefault(str(state), future) == future
    assert len(futures) > 50


def test_a_table_keyed_by_the_text_needs_the_move_count_and_is_refused():
    spiel_game = load_game("chopsticks", fingers=3, splits=False, max_moves=4)
    table = get_all_states.get_all_states(spiel_game, to_string=str)

    class ByText:
        def action_probabilities(self, state):
            return {table[str(state)].legal_actions()[0]: 1.0}

    with pytest.raises(HandzooError, match="function of the observation"):
        from_openspiel(ByText(), spiel_game)
