"""The play of `solvers.hit_me.reference.ranges` in torch, so that gradients pass through its feedback."""

import numpy as np
import torch
from torch import Tensor

from handzoo.core.mlp import Floats, Network
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.public.tree import Nodes
from handzoo.solvers.hit_me.reference import ranges
from handzoo.solvers.hit_me.reference.ranges import GAINS_AT, SHARES, TREMBLE, WANTED_AT

# On the advantage of hitting in an endgame: after a hold, and after the opponent's last hit. The first is
# gentle, since a best response to the range would be predictable, and so invite bluffs.
ENDGAME_WEIGHTS = np.array([20, 100], np.float32)
CENTRING = 3e-3  # Holds the wanted shares near those of the bare log-odds, so that feedback only trims them.


def with_outputs(network: Network, count: int) -> Network:
    """Any new outputs are zero, which leaves the feedback off until it is learnt."""
    weight, bias = network.weights[-1][:, :count], network.biases[-1][:count]
    more = (0, count - len(bias))
    return Network(
        (*network.weights[:-1], np.pad(weight, ((0, 0), more))), (*network.biases[:-1], np.pad(bias, more))
    )


def log_odds_of(
    rules: Rules, nodes: Nodes, reach: Floats, outputs: Tensor, slots: Tensor
) -> tuple[Tensor, Tensor]:
    """Of hitting, by position and hidden card, and the loss that centres the feedback.

    `reach` is (positions, the mover or its opponent, kinds).
    """
    added, is_endgame = ranges.endgame_terms(rules, ENDGAME_WEIGHTS, nodes, reach[:, 1].copy())
    holdings = nodes["left"][:, : slots.shape[1]] * reach[:, 0]
    arrays = (
        added,
        ~is_endgame[:, None],
        holdings / holdings.sum(axis=1, keepdims=True),
        ranges.BAND,
        ranges.GROUP,
    )
    terms, is_open, own_range, bands, groups = (torch.as_tensor(each, device=slots.device) for each in arrays)
    is_within = (bands[slots][:, :, None] <= torch.arange(SHARES, device=slots.device)).float()
    wanted, gains = outputs[:, WANTED_AT:GAINS_AT].sigmoid(), outputs[:, GAINS_AT:].view(-1, SHARES, SHARES)
    log_odds = outputs.gather(1, slots) + terms
    for step in range(ranges.FEEDBACK_STEPS):
        holds = own_range * ((-log_odds).sigmoid() + TREMBLE)
        mass = holds.sum(dim=1, keepdim=True)
        shares = torch.einsum("nk,nks->ns", holds / mass, is_within)
        if step == 0:
            centring = CENTRING * ((wanted - shares.detach()) ** 2 * mass.detach() * is_open).mean()
        moves = torch.einsum("ns,nsg->ng", (wanted - shares) * is_open, gains)
        log_odds = log_odds + ranges.GAIN_UNIT * moves.gather(1, groups[slots])
    return log_odds, centring
