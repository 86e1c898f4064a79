"""The oracle of Hit Me against OpenSpiel and brute force, and the sampled oracle against the exact one."""

import collections
import dataclasses
import pickle

import numpy as np
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python.algorithms import best_response, expected_game_score

import handzoo
from handzoo import HandzooError, agents
from handzoo.envs.base.agent import as_agent
from handzoo.envs.base.catalog import CATALOG
from handzoo.envs.openspiel import load_game, to_openspiel
from handzoo.evaluation import matches
from handzoo.evaluation.hit_me.aivat import estimator
from handzoo.solvers.hit_me import beliefs
from tests.envs.adapters.players import first_legal, last_legal

TINY = [
    {"max_rank": 1, "max_hits": 2},
    pytest.param({"max_rank": 1, "max_hits": 1, "players": 3}, marks=pytest.mark.slow),
    {"max_rank": 2, "max_hits": 1, "players": 1},
    pytest.param({"max_rank": 1, "max_hits": 1, "mode": "winner_deals", "rounds": 2}, marks=pytest.mark.slow),
]
MATCH = pytest.param({"max_rank": 1, "max_hits": 1, "mode": "match", "rounds": 2}, marks=pytest.mark.slow)
SMALL = handzoo.game("hit_me", max_rank=3, max_hits=2)


def wavy(game, seed):
    """Mixes everywhere, and reads every number of the observation."""
    weights = np.random.default_rng(seed).normal(size=game.observation_size)

    def policy(observations, masks):
        hit = 0.5 + 0.45 * np.sin(observations @ weights)
        return np.stack([1 - hit, hit], axis=1)

    return as_agent(policy)


class Seated(spiel_policy.Policy):
    def __init__(self, spiel_game, table):
        super().__init__(spiel_game, list(range(len(table))))
        self.table, self.known = [to_openspiel(agent, spiel_game) for agent in table], {}

    def action_probabilities(self, state, player_id=None):
        if (key := state.information_state_string()) not in self.known:
            self.known[key] = self.table[state.current_player()].action_probabilities(state)
        return self.known[key]


def table_for(game):
    table = [wavy(game, seat) for seat in range(game.players)]
    return [agents.mixture([table[0], first_legal]), *table[1:]] if game.rounds == 1 else table


def decisions(game, table, episodes=30):
    played = list(matches.turns(game, list(map(as_agent, table)), episodes, seed=0))
    return np.concatenate([turn.observations for turn in played])


@pytest.mark.slow
@pytest.mark.parametrize("flags", TINY, ids=str)
def test_payoffs_and_best_responses_are_openspiels(flags):
    game = handzoo.game("hit_me", **flags)
    table, spiel_game = table_for(game), load_game(game)
    theirs, root = Seated(spiel_game, table), spiel_game.new_initial_state()
    paid = handzoo.payoffs(table, game)
    assert {figure.kind for figure in paid} == {"exact"}
    expected = expected_game_score.policy_value(root, [theirs] * game.players)
    assert [figure.value for figure in paid] == pytest.approx(expected, abs=1e-9)
    best = []
    for seat in range(game.players):
        policy, value = handzoo.best_response(agents.by_seat(table), game, seat)
        seated = [
            pickle.loads(pickle.dumps(policy)) if each == seat else table[each] for each in range(len(table))
        ]
        assert handzoo.payoffs(seated, game)[seat].value == pytest.approx(value.value, abs=1e-12)
        responder = best_response.BestResponsePolicy(spiel_game, seat, theirs)
        best.append(responder.value(root))
        assert value.value == pytest.approx(best[-1], abs=1e-9)
    card = handzoo.evaluate(agents.by_seat(table), game, baselines=False).scores.figures["exploitability"]
    assert (card.kind, card.value) == ("exact", pytest.approx(np.mean(best - expected), abs=1e-9))


@pytest.mark.slow
@pytest.mark.parametrize("flags", [*TINY[:3], MATCH], ids=str)
def test_action_values_and_beliefs_are_openspiels(flags):
    game = handzoo.game("hit_me", **flags)
    table, spiel_game = table_for(game), load_game(game)
    for seat in range(game.players):
        responder = best_response.BestResponsePolicy(spiel_game, seat, Seated(spiel_game, table))
        sets = list(responder.infosets.values())[::3]
        seen = np.float32([histories[0][0].observation_tensor(seat) for histories in sets])
        values = handzoo.action_values(seen, game, agents.by_seat(table))
        believed = handzoo.beliefs(seen, game, agents.by_seat(table))
        for histories, ours, cards in zip(sets, values, believed, strict=True):
            states, reach = zip(*histories, strict=True)
            theirs = [[responder.q_value(state, action) for action in (0, 1)] for state in states]
            assert ours == pytest.approx(np.average(theirs, axis=0, weights=reach), abs=1e-7)
            hidden = np.array([[hand[0] for hand in game.cards(state.states[0])] for state in states])
            kinds = np.roll(hidden + game.max_rank - (hidden > 0), -seat, axis=1)[:, 1:]
            assert cards == pytest.approx(np.average(np.eye(2 * game.max_rank)[kinds], 0, reach), abs=1e-7)


def test_mixtures_keep_their_draws_over_rounds():
    game = handzoo.game("hit_me", max_rank=2, max_hits=1, mode="match")
    parts = [first_legal, last_legal]
    mixed = agents.mixture(parts, [1, 3])
    each = [[handzoo.payoffs([one, other], game)[0].value for other in parts] for one in parts]
    assert handzoo.payoffs([mixed, mixed], game)[0].value == pytest.approx(np.dot([1, 3], each) @ [1, 3] / 16)
    policy, value = handzoo.best_response(mixed, game, 1)
    assert value.low == pytest.approx(handzoo.payoffs([mixed, policy], game)[1].value)
    shared, seated = (
        handzoo.evaluate(agent, game, baselines=False).scores
        for agent in (mixed, agents.by_seat([mixed] * 2))
    )
    assert seated.to_dict()["exploitability"] == pytest.approx(shared.to_dict()["exploitability"])
    with pytest.raises(HandzooError, match="keeps its draw"):
        handzoo.action_values(decisions(game, parts), game, mixed)


def test_a_move_that_the_agent_never_makes_still_has_values_after_it():
    seen = decisions(SMALL, [last_legal] * 2)
    assert np.isfinite(handzoo.action_values(seen, SMALL, first_legal)).all()
    assert handzoo.beliefs(seen, SMALL, first_legal).sum(axis=2) == pytest.approx(1)


def test_a_blunders_record_prices_it_as_the_oracle_does():
    scores = handzoo.evaluate("rule_of_thumb", SMALL, baselines=False).scores
    assert len(scores.blunder_records) == len(scores.blunders) == 10
    values = handzoo.action_values([record.observation for record in scores.blunder_records], SMALL)
    met = decisions(SMALL, [agents.load(name, SMALL) for name in ("rule_of_thumb", "solved")], 40_000)
    met = np.concatenate(
        [met, decisions(SMALL, [agents.load(name, SMALL) for name in ("solved", "rule_of_thumb")], 40_000)]
    )
    for record, both in zip(scores.blunder_records, values, strict=True):
        assert record.cost == pytest.approx(both.max() - both[record.action], abs=1e-6)
        assert 0.5 < (met == np.float32(record.observation)).all(axis=1).sum() / 40_000 / record.reach < 2.5


@pytest.mark.parametrize("against", [None, "rule_of_thumb"])
def test_sampled_states_follow_the_beliefs_and_have_their_own_decks(against, monkeypatch):
    game = handzoo.game("hit_me", players=4, max_rank=2, max_hits=2)
    seen = decisions(game, [agents.load("rule_of_thumb", game)] * 4, 1)[-1:]
    exact = handzoo.beliefs(seen, game, against or "random")[0]
    states = handzoo.sample_states(seen.repeat(8000, axis=0), game, against, seed=0)
    assert (game.encode(states, 0)[0] == seen).all()
    hidden = states["seats"]["cards"][:, 1:4, 0]
    assert np.eye(4)[hidden + 2 - (hidden > 0)].mean(axis=0) == pytest.approx(exact, abs=0.02)
    after = game.step(states[(hidden == hidden[0]).all(axis=1)][:50], [1] * 50).states
    assert len(np.unique(after["seats"]["visible"][:, 0])) > 1
    monkeypatch.setattr(beliefs, "MOST_ENUMERATED", 2)
    assert handzoo.beliefs(seen, game, against or "random")[0] == pytest.approx(exact, abs=0.02)


def test_a_step_changes_no_input_and_restarts_nothing():
    game = handzoo.game("chopsticks")
    states = handzoo.sample_states(game.encode(game.position([[1, 3], [0, 2]]).repeat(2))[0], game)
    before = states.copy()
    after, rewards, terminated, truncated = game.step(states, [3, 6])
    assert (states == before).all() and game.hands(after[0]) == [[1, 3], [0, 0]]
    assert (rewards.tolist(), terminated.tolist(), truncated.any()) == (
        [[1, -1], [0, 0]],
        [True, False],
        False,
    )
    again = game.step(after, [0, 2])
    assert again.states[0] == after[0] and not again.rewards[0].any()
    with pytest.raises(HandzooError, match="In game 1, player_0 cannot play 8"):
        game.step(states, [3, 8])


def test_cross_play_averages_over_the_seats():
    game = handzoo.game("hit_me", max_rank=2, max_hits=1, players=3)
    table = handzoo.cross_play({"thumb": "rule_of_thumb", "best": "solved"}, game)
    versus = handzoo.evaluate("rule_of_thumb", game, baselines=False).to_dict()["vs_reference"]["mean"]
    assert table.names == ("thumb", "best") and table.values[0] == pytest.approx([0, versus])
    assert table.to_dict()["figures"][0][1]["kind"] == "exact" and "thumb" in table.describe()


def test_any_agent_can_be_the_reference():
    versus = handzoo.cross_play({"a": "random", "b": last_legal}, SMALL).values[0, 1]
    actor = agents.from_actor(lambda seen, masks, states: (np.ones(len(masks), int), None))
    exact, sampled = (
        handzoo.evaluate("random", SMALL, reference=each, effort=0.1).scores for each in (last_legal, actor)
    )
    assert (exact.reference, exact.reference_id) == ("given", "last_legal")
    assert exact.figures["vs_reference"].value == pytest.approx(versus)
    assert sampled.figures["vs_reference"].low < versus < sampled.figures["vs_reference"].high


@pytest.mark.slow
def test_the_sampled_oracle_comes_near_the_exact_one(monkeypatch):
    agent, seen = wavy(SMALL, 0), decisions(SMALL, [first_legal] * 2, 3)
    exact = handzoo.best_response(agent, SMALL, 1).value.value, handzoo.action_values(seen, SMALL, agent)
    entry = CATALOG[SMALL.id]
    with monkeypatch.context() as patch:
        patch.setitem(CATALOG, SMALL.id, dataclasses.replace(entry, scorers=entry.scorers[-1:]))
        policy, value = handzoo.best_response(agent, SMALL, 1, effort=0.05)
        assert handzoo.action_values(seen, SMALL, "rule_of_thumb", effort=0.05).shape == (6, 2)
    assert value.kind == "sampled" and 0.7 * exact[0] < value.value < exact[0] + 0.02
    assert value.low <= handzoo.payoffs([agent, policy], SMALL)[1].value <= value.high


@pytest.mark.slow
@pytest.mark.parametrize("flags", [{"max_rank": 2, "max_hits": 2}, {"max_rank": 3, "max_hits": 3}], ids=str)
def test_cancelling_luck_leaves_no_bias(flags):
    game = handzoo.game("hit_me", **flags)
    for table in (table_for(game), [agents.load(name, game) for name in ("rule_of_thumb", "random")]):
        samples = estimator(game, table)(30_000, 0)[:, 0]
        assert samples.var() < matches.play(game, table, 2000, 0)[:, 0].var() / 4
        assert (
            abs(samples.mean() - handzoo.payoffs(table, game)[0].value)
            < 3.5 * samples.std() / len(samples) ** 0.5
        )


@pytest.mark.parametrize(
    ("name", "flags"), [("hit_me", {"players": 7}), ("chopsticks", {"players": 7, "max_moves": 9})]
)
def test_the_largest_tables_have_sampled_answers(name, flags):
    game = handzoo.game(name, **flags)
    paid = handzoo.payoffs(["lookahead", *["random"] * 6], game, effort=0.02)
    assert collections.Counter(figure.kind for figure in paid) == {"sampled": 7}
    assert sum(figure.value for figure in paid) == pytest.approx(0, abs=1e-9)
    seen, masks = game.encode(game.new_states(1, seed=0))
    assert (np.isnan(handzoo.action_values(seen, game, "random", effort=0.02)) == (masks == 0)).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: handzoo.payoffs(["random"] * 3, SMALL), "needs 2 agents"),
        (lambda: handzoo.payoffs("random", SMALL), "an agent for each seat"),
        (lambda: handzoo.evaluate(agents.by_seat([first_legal] * 3), SMALL), "needs 2 agents"),
        (lambda: handzoo.best_response("random", SMALL, seat=2), "seat must be"),
        (lambda: handzoo.cross_play(["random"], SMALL), "dict"),
        (lambda: handzoo.action_values(np.ones((1, SMALL.observation_size)), SMALL), "cannot arise"),
        (lambda: handzoo.sample_states(np.zeros((1, 20)), "chopsticks"), "cannot arise"),
        (lambda: handzoo.beliefs(np.zeros((1, 20)), "chopsticks"), "hides nothing"),
    ],
)
def test_a_mistake_is_named(attempt, message):
    with pytest.raises(HandzooError, match=message):
        attempt()
