"""Asking a policy what it does at public positions, for every card that it might hide."""

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled
from handzoo.envs.base.agent import Mixture, is_trusted
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import write_observation
from handzoo.envs.hit_me.rules import FIRST_UP, HIDDEN, STATE, WINNER_DEALS, Rules, card_of
from handzoo.solvers.hit_me.public.tree import Nodes


@compiled
def _write_observations(
    rules: Rules, nodes: Nodes, states: NDArray[np.void], out: NDArray[np.float32]
) -> None:
    state, row = states[0], 0
    state.dealer = rules.players - 1
    for node in nodes:
        state.to_move, state.rounds_left = node.to_move, node.rounds_left
        for seat in range(rules.players):
            hand = state.seats[seat]
            hand.visible, hand.hits, hand.held = node.visible[seat], node.hits[seat], node.held[seat]
            if rules.mode == WINNER_DEALS:
                hand.deal_order = node.figures[seat]
            else:
                hand.score = node.figures[seat]
            hand.cards[HIDDEN] = 0
            for place in range(1 + rules.max_hits):
                hand.cards[FIRST_UP + place] = node.cards[seat, place]
        for kind in range(2 * rules.max_rank):
            state.gone[kind] = rules.copies - node.left[kind]
        for kind in range(2 * rules.max_rank):
            if node.left[kind] > 0:
                state.seats[node.to_move].cards[HIDDEN] = card_of(rules, kind)
                state.gone[kind] += 1
                write_observation(rules, state, node.to_move, out[row])
                state.gone[kind] -= 1
                row += 1


def observations_at(game: HitMe, nodes: Nodes) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The mover's observation for each hidden card that is possible, and which those are (nodes, kinds)."""
    possible = nodes["left"][:, : 2 * game.max_rank] > 0
    observations = np.zeros((np.count_nonzero(possible), game.observation_size), np.float32)
    _write_observations(game.rules, nodes, np.zeros(1, STATE), observations)
    return observations, possible


def action_chances(game: HitMe, mixture: Mixture, nodes: Nodes) -> NDArray[np.float32]:
    """The mover's probabilities, as (nodes, hold or hit, the mixture's policies, kinds)."""
    observations, possible = observations_at(game, nodes)
    chances = np.zeros((len(mixture.policies), *possible.shape, 2), np.float32)
    if len(nodes):
        for part, policy in enumerate(mixture.policies):
            seen = observations if is_trusted(policy) else observations.copy()
            chances[part][possible] = ask(policy, seen, np.ones((len(seen), 2), np.int8))
    return chances.transpose(1, 3, 0, 2)
