"""Asking a policy what it does at nodes of the public tree, for every card that the mover might hide."""

from typing import NamedTuple

import numpy as np

from handzoo.core.jit import kernel
from handzoo.core.mlp import Floats
from handzoo.core.simd import copy_record
from handzoo.core.threads import on_calling_thread
from handzoo.envs.base.agent import Mixture, PolicyAgent, is_trusted
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me import observation
from handzoo.envs.hit_me.observation import write_observation
from handzoo.envs.hit_me.rules import HIDDEN, STATE, Rules, card_of, give, kind_of
from handzoo.solvers.hit_me.arrays import Bools, Doubles
from handzoo.solvers.hit_me.public.tree import NO_CARD, Nodes


class InformationSets(NamedTuple):
    """The mover's decisions at a batch of nodes."""

    observations: Floats  # A row for each True in `is_possible`, in its order.
    is_possible: Bools  # (nodes, kinds): whether a copy is left for the mover to hide


def observations_at(rules: Rules, nodes: Nodes) -> InformationSets:
    """The mover's observation with each card that it might hide, as the env itself would write it.

    Whole states serve as nodes too, since any hidden cards are first put back in the deck.
    """
    kinds = 2 * rules.max_rank
    found = InformationSets(
        observations=np.empty((len(nodes) * kinds, observation.size(rules)), np.float32),
        is_possible=np.empty((len(nodes), kinds), np.bool_),
    )
    count = _write_observations(rules, nodes, np.empty(1, STATE), found)
    return InformationSets(found.observations[:count], found.is_possible)


def action_chances(rules: Rules, mixture: Mixture, nodes: Nodes) -> Floats:
    """The mover's probabilities, as (nodes, hold or hit, the mixture's policies, kinds)."""
    observations, is_possible = observations_at(rules, nodes)
    chances = np.zeros((len(mixture.policies), *is_possible.shape, 2), np.float32)
    if len(nodes):
        for part, policy in enumerate(mixture.policies):
            chances[part][is_possible] = _probabilities(policy, observations)
    return chances.transpose(1, 3, 0, 2)


def _probabilities(policy: PolicyAgent, observations: Floats) -> Doubles:
    masks = np.ones((len(observations), 2), np.int8)
    if is_trusted(policy):
        return ask(policy, observations, masks)
    copied = observations.copy()  # A user's policy may write to its input.
    return on_calling_thread(lambda: ask(policy, copied, masks))


@kernel
def _write_observations(rules: Rules, nodes: Nodes, scratch: Nodes, out: InformationSets) -> int:
    state = scratch[0]
    count = 0
    for index in range(len(nodes)):
        copy_record(state, nodes[index])
        for seat in range(rules.players):
            hidden = state.seats[seat].cards[HIDDEN]
            if hidden != NO_CARD:
                state.gone[kind_of(rules, hidden)] -= 1
                state.seats[seat].cards[HIDDEN] = NO_CARD
        for kind in range(2 * rules.max_rank):
            out.is_possible[index, kind] = state.gone[kind] < rules.copies
            if out.is_possible[index, kind]:
                give(rules, state, state.to_move, HIDDEN, card_of(rules, kind))
                write_observation(rules, state, state.to_move, out.observations[count])
                state.gone[kind] -= 1
                count += 1
    return count
