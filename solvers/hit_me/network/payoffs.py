"""Terminal payoffs: what a showdown pays at once, plus the value of the standing that it leads to.

Within a round they are scaled to lie in −1 to 1, which changes no decision, so that one network serves a
round on which everything hangs and one on which little does.
"""

import functools
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.network import full_table_payoffs, heads_up_payoffs
from handzoo.solvers.hit_me.network.hands import LANES, WORK_ROWS, fast
from handzoo.solvers.hit_me.public.standings import Values
from handzoo.solvers.hit_me.public.tree import Nodes

Viewers = NDArray[np.int8]


def scales_of(rules: Rules, values: Values, nodes: Nodes, viewers: Viewers) -> NDArray[np.float64]:
    """For each node a middle and a scale, as (2, nodes): a payoff is the first, plus the second scaled."""
    result = np.empty((2, len(nodes)))
    _kernels(rules.players == 2)[0](rules, values, nodes, viewers, result)
    return result


def counterfactual_values(
    rules: Rules, values: Values, showdowns: Nodes, viewers: Viewers, reach: Floats
) -> Floats:
    """Of the standings that follow these showdowns, unscaled, as (nodes, kinds)."""
    result = np.empty((len(showdowns), 2 * rules.max_rank), np.float32)
    _kernels(rules.players == 2)[1](rules, values, showdowns, viewers, reach, result)
    return result


@functools.cache
def _kernels(is_heads_up: bool) -> tuple[Any, Any]:
    table: ModuleType = heads_up_payoffs if is_heads_up else full_table_payoffs

    @fast
    def scales(rules: Rules, values: Values, nodes: Nodes, viewers: Viewers, out: Any) -> None:
        work = np.zeros((WORK_ROWS, LANES), np.float32)
        for row in range(len(nodes)):
            out[0, row], out[1, row] = table.middle_and_scale(rules, values, nodes[row], viewers[row], work)

    @fast
    def later(
        rules: Rules, values: Values, nodes: Nodes, viewers: Viewers, reach: Floats, out: Floats
    ) -> None:
        work = np.zeros((WORK_ROWS, LANES), np.float32)
        for row in range(len(nodes)):
            table.write_later_values(rules, values, nodes[row], viewers[row], reach[row], work, out[row])

    return scales, later
