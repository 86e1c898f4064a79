"""The play of `solvers.hit_me.reference.ranges` in torch, so that gradients pass through its feedback."""

import functools

import numpy as np
import torch
from torch import Tensor

from handzoo.core.mlp import Floats, Network
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.public.tree import Nodes, copies_left_at
from handzoo.solvers.hit_me.reference import ranges
from handzoo.solvers.hit_me.reference.ranges import GAINS_AT, SHARES, TREMBLE, WANTED_AT

# On the advantage of hitting in an endgame: after a hold, and after the opponent's last hit. The first is
# gentle, since a best response to the range would be predictable, and so invite bluffs.
ENDGAME_WEIGHTS = np.array([20, 100], np.float32)
CENTRING = 3e-3  # Holds the wanted shares near those of the bare log-odds, so that feedback only trims them.


def with_outputs(network: Network, count: int) -> Network:
    """The network with this many outputs. New ones are zero, so the feedback is off until it is learnt."""
    weight = network.weights[-1][:, :count]
    bias = network.biases[-1][:count]
    added = (0, count - len(bias))
    weights = (*network.weights[:-1], np.pad(weight, ((0, 0), added)))
    biases = (*network.biases[:-1], np.pad(bias, added))
    return Network(weights, biases)


def log_odds_of(
    rules: Rules, nodes: Nodes, reach: Floats, outputs: Tensor, slots: Tensor
) -> tuple[Tensor, Tensor]:
    """Turn the policy network's outputs into play.

    Args:
        rules: Of the game.
        nodes: Where the network was asked.
        reach: (nodes, the mover or its opponent, kinds).
        outputs: The network's, as (nodes, `ranges.OUTPUTS`).
        slots: (nodes, kinds).

    Returns:
        The log-odds of hitting by node and hidden card, and the loss that centres the feedback.
    """
    on_device = functools.partial(torch.as_tensor, device=slots.device)
    own_reach, other_reach = reach.swapaxes(0, 1)
    endgame = ranges.endgame_terms(rules, ENDGAME_WEIGHTS, nodes, other_reach.copy())
    is_open = on_device(~endgame.is_endgame[:, None])
    holdings = copies_left_at(rules, nodes) * own_reach
    own_range = on_device(holdings / holdings.sum(axis=1, keepdims=True))
    groups = on_device(ranges.GROUP)[slots]
    is_within = (
        on_device(ranges.BAND)[slots][:, :, None] <= torch.arange(SHARES, device=slots.device)
    ).float()
    wanted = outputs[:, WANTED_AT:GAINS_AT].sigmoid()
    gains = outputs[:, GAINS_AT:].view(-1, SHARES, SHARES)

    log_odds = outputs.gather(1, slots) + on_device(endgame.added)
    for step in range(ranges.FEEDBACK_STEPS):
        holds = own_range * ((-log_odds).sigmoid() + TREMBLE)
        mass = holds.sum(dim=1, keepdim=True)
        shares = torch.einsum("nk,nks->ns", holds / mass, is_within)
        if step == 0:
            centring = CENTRING * ((wanted - shares.detach()) ** 2 * mass.detach() * is_open).mean()
        moves = torch.einsum("ns,nsg->ng", (wanted - shares) * is_open, gains)
        log_odds = log_odds + ranges.GAIN_UNIT * moves.gather(1, groups)
    return log_odds, centring
