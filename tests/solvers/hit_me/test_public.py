"""The public tree and the standings, held to games that the env plays."""

import numpy as np
import pytest

import handzoo
from handzoo import agents
from handzoo.agents.hit_me.heuristics import Threshold
from handzoo.evaluation.matches import turns
from handzoo.solvers.hit_me.public import standings, tree, value_table
from handzoo.solvers.hit_me.public.positions import locate
from handzoo.solvers.hit_me.public.queries import observations_at
from handzoo.solvers.hit_me.public.standing_distribution import sample_standings, standing_chances

MODES = ("match", "winner_deals", "running_total", "signed_total")
TABLES = [
    {},
    *({"mode": mode, "rounds": 3} for mode in MODES),
    {"players": 3},
    {"players": 4},
    {"players": 3, "mode": "match"},
    {"players": 4, "mode": "winner_deals", "rounds": 6, "max_rank": 2},
    {"players": 7, "max_hits": 2},
]


def played(game, episodes=60):
    return turns(game, [agents.load("rule_of_thumb", game)] * game.players, episodes, seed=0)


def as_rows(batch):
    return set(map(tuple, np.column_stack(batch).tolist()))


@pytest.mark.parametrize("flags", TABLES, ids=str)
def test_a_policy_is_asked_the_envs_own_observations(flags):
    game = handzoo.game("hit_me", **flags)
    for turn in played(game):
        located = locate(game, turn.observations)
        whole_states = np.asarray(turn.states), np.arange(len(turn.states))
        for nodes, node_of in ((located.nodes, located.node_of), whole_states):
            asked, is_possible = observations_at(game.rules, nodes)
            rows = (np.cumsum(is_possible) - 1).reshape(is_possible.shape)[node_of, located.hidden_kinds]
            np.testing.assert_array_equal(asked[rows], turn.observations)


@pytest.mark.parametrize("flags", [{}, {"players": 3}, {"players": 7, "max_hits": 2}], ids=str)
def test_a_history_holds_the_decisions_that_the_seat_met(flags):
    game = handzoo.game("hit_me", **flags)
    met = [[] for _ in range(game.players)]
    for turn in turns(game, [Threshold(game, 2)] * game.players, 1, seed=3):
        (node,) = nodes = locate(game, turn.observations).nodes
        for seat, earlier in enumerate(met):
            history = tree.histories(game.rules, nodes, np.array([seat]))
            assert history.nodes.tobytes() == b"".join([*earlier, node.tobytes()])
        met[node["to_move"]].append(node.tobytes())
    assert max(map(len, met)) > 1


@pytest.mark.parametrize("flags", [flags for flags in TABLES if "mode" in flags], ids=str)
def test_settling_a_round_gives_the_envs_rewards_and_next_standing(flags):
    game = handzoo.game("hit_me", **flags)
    rules, around = game.rules, 1 + np.arange(game.players)
    states = np.asarray(game.new_states(200, seed=0))
    rng, settled = np.random.default_rng(0), 0

    def by_position(states, field):
        return np.take_along_axis(field, (states["dealer"][:, None] + around) % game.players, axis=1)

    def standings_in(states):
        figures = states["seats"][standings.figure_field(rules)]
        return standings.Standings(states["rounds_left"], by_position(states, figures))

    while len(states):
        before = states.copy()
        states, rewards = game.step(states, rng.integers(2, size=len(states)))[:2]
        states = np.asarray(states)
        ended = states["rounds_left"] < before["rounds_left"]
        totals = by_position(before[ended], states[ended]["seats"]["shown"].sum(axis=2))
        outcomes = standings.settle(rules, standings_in(before[ended]), totals)
        np.testing.assert_allclose(outcomes.rewards, by_position(before[ended], rewards[ended]), atol=1e-6)
        np.testing.assert_equal(tuple(outcomes.standings), tuple(standings_in(states[ended])))
        settled += ended.sum()
        states = states[~states["terminated"]]
    assert settled == 200 * game.rounds


@pytest.mark.parametrize(
    "flags", [*({"mode": mode} for mode in MODES), {"mode": "match", "players": 3}], ids=str
)
def test_just_the_standings_that_can_arise_are_sampled(flags):
    rules = handzoo.game("hit_me", max_rank=2, max_hits=1, rounds=3, **flags).rules
    later = as_rows(standings.from_keys(rules, standings.all_keys(rules)[1:-1]))
    cells = value_table.Cells(*np.nonzero(standing_chances(rules, tuple(range(rules.players)))))
    assert as_rows(value_table.standings_at(rules, cells)) == later
    sampled = sample_standings(rules, 500, np.random.default_rng(0)).standings
    assert as_rows(sampled) <= later | as_rows(standings.first_standing(rules))


def test_a_table_is_made_zero_sum_standing_by_standing():
    rules = handzoo.game("hit_me", players=3, max_rank=2, max_hits=1, mode="match").rules
    rng = np.random.default_rng(0)
    table = value_table.made_zero_sum(rules, rng.random(value_table.table_shape(rules), np.float32))
    drawn = sample_standings(rules, 50, rng).standings
    later = drawn.take(drawn.rounds_left < rules.rounds)
    by_seat = [table[value_table.cells_of(rules, later, np.full(later.size, seat))] for seat in range(3)]
    np.testing.assert_allclose(np.sum(by_seat, axis=0), 0, atol=1e-6)
