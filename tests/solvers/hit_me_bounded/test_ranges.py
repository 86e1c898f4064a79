"""Play that tracks ranges: its endgames, and that training, batches and single games all play alike."""

import copy
import functools
import itertools

import numpy as np
import pytest
import torch

import handzoo
from handzoo.core.mlp import Network
from handzoo.envs.base.agent import as_mixture
from handzoo.evaluation.matches import turns
from handzoo.solvers.hit_me.bounds.certify import bound_exploitability
from handzoo.solvers.hit_me.exact.best_response import exploitability
from handzoo.solvers.hit_me.network.features import width_of
from handzoo.solvers.hit_me.public import tree
from handzoo.solvers.hit_me.public.queries import action_chances
from handzoo.solvers.hit_me.public.standings import Standings
from handzoo.solvers.hit_me.reference import ranges, shipped
from handzoo.solvers.hit_me.reference.player import NetworkPlayer
from handzoo.train.reference import tracking
from handzoo.train.reference.rollouts import Rollouts
from tests.solvers.hit_me_bounded.parts import untrained

CARDS = [card for card in range(-10, 11) if card]


def random_tracker(game):
    rng, shapes = (
        np.random.default_rng(0),
        list(itertools.pairwise((width_of(game.rules), 32, ranges.OUTPUTS))),
    )
    network = Network(
        tuple(rng.normal(0, 0.15, shape).astype(np.float32) for shape in shapes),
        tuple(np.zeros(shape[1], np.float32) for shape in shapes),
    )
    return NetworkPlayer(game, shipped.Networks(network, untrained(), tracking.ENDGAME_WEIGHTS))


def exact_advantage(own_total, other_visible, left, reach, hits_left, tie):
    """By drawing without replacement. `left` holds the opponent's hidden card, but not the mover's."""

    @functools.cache
    def actions(total, left, hits):
        copies, theirs = np.array(left), np.abs(other_visible + np.array(CARDS))
        hold = (copies * reach) @ np.where(theirs == abs(total), tie, np.sign(theirs - abs(total)))
        hit = sum(
            left[kind]
            * max(actions(total + card, (*left[:kind], left[kind] - 1, *left[kind + 1 :]), hits - 1))
            for kind, card in enumerate(CARDS)
            if hits and left[kind]
        )
        return (hold, hit / (sum(left) - 1)) if hits else (hold,)

    hold, hit = actions(own_total, tuple(left), hits_left)
    return (hit - hold) / (left @ reach)


@pytest.mark.parametrize("hits, error", [(4, 1e-5), (3, 0.015), (2, 0.025)])
@pytest.mark.parametrize(
    "mode, standing, tie",
    [("round", (1, 0, 0), 0), ("match", (1, 1, 0), 1), ("match", (1, 0, 1), -1), ("match", (2, 1, 0), 0)],
)
def test_an_endgame_is_valued_exactly_at_the_last_hit_and_nearly_so_before(mode, standing, tie, hits, error):
    rules, rng = handzoo.game("hit_me", mode=mode).rules, np.random.default_rng(hits)
    cards = np.zeros((1, 2, 6), np.int8)
    cards[0, 0, : hits + 1], cards[0, 1, :2] = rng.choice(CARDS, hits + 1, replace=False), (3, -5)
    node, reach = (
        tree.replay(
            rules,
            cards,
            np.array([[False, True]]),
            Standings(np.array(standing[:1]), np.array([standing[1:]])),
        ),
        rng.random(20) ** 3,
    )
    (found,), (is_endgame,) = ranges.endgame_terms(
        rules, np.ones(2, np.float32), node, reach[None].astype("f")
    )
    assert is_endgame
    (copies,) = tree.copies_left_at(rules, node)
    for kind in np.flatnonzero(copies)[::4]:
        left = copies - (np.arange(20) == kind)
        expected = exact_advantage(int(cards[0, 0].sum()) + CARDS[kind], -2, left, reach, 5 - hits, tie)
        assert found[kind] == pytest.approx(expected, abs=error)


@pytest.mark.parametrize("flags", [{}, {"mode": "match", "rounds": 4}, {"max_rank": 13, "max_hits": 8}])
def test_the_policy_that_is_trained_is_the_one_that_plays(flags):
    """Training carries the ranges along, and play works them out again from the cards."""
    game = handzoo.game("hit_me", **flags)
    player, rollouts = (
        random_tracker(game),
        Rollouts(game.rules, 64, torch.device("cpu"), np.random.default_rng(0)),
    )
    for _ in range(12):
        asked, nodes = rollouts.policy_features(), rollouts.nodes
        outputs = torch.from_numpy(player.stored.policy(asked.inputs.numpy()))
        hit = (
            tracking.log_odds_of(game.rules, nodes, rollouts.reach, outputs, asked.slots.long())[0]
            .sigmoid()
            .numpy()
        )
        played, possible = (
            action_chances(game.rules, as_mixture(player), nodes),
            tree.copies_left_at(game.rules, nodes) > 0,
        )
        np.testing.assert_allclose(played[:, 1, 0], hit * possible, atol=2e-3)
        rollouts.move_on(np.stack([1 - hit, hit], axis=1) + ranges.TREMBLE)


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped.ALL_IDS)
def test_one_game_is_played_as_a_batch_is(name):
    game = shipped.stored(name).game
    player = handzoo.agents.load(name, game)
    played = list(
        turns(game, [player, *[handzoo.agents.load("random", game)] * (game.players - 1)], 30, seed=0)
    )
    by_game = np.argsort(np.concatenate([turn.games for turn in played]), kind="stable")
    seen, alone = (
        np.concatenate([turn.observations for turn in played])[by_game],
        copy.deepcopy(player.one_at_a_time()),
    )
    expected = player(seen, np.ones((len(seen), 2), np.int8))[:, 0]
    np.testing.assert_allclose([alone(row)[0] for row in seen], expected, atol=1e-3)


@pytest.mark.parametrize("flags", [{"max_hits": 2}, {"max_hits": 1, "mode": "match"}])
def test_the_bounds_hold_with_a_model_that_reads_its_own_range(flags):
    game = handzoo.game("hit_me", max_rank=3, **flags)
    bounds = bound_exploitability(game, player := random_tracker(game), effort=0.05)
    assert bounds.lower <= exploitability(player, game) <= bounds.upper < bounds.lower + 0.1
