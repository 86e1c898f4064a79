"""A reference's whole answer to one observation in one compiled call, for an env of one game.

A batch of one would spend nine tenths of its time in numpy and in numba's dispatch.
"""

import functools
import math
from types import ModuleType
from typing import Any

import numba
import numpy as np

from handzoo.core.mlp import Floats, Network
from handzoo.core.sparse import MOST_COLUMNS, forward_one, tiled
from handzoo.envs.hit_me.fields import Places, places_in
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.bounded import full_table, heads_up
from handzoo.solvers.hit_me.bounded.hands import LANES, WORK_ROWS, fast
from handzoo.solvers.hit_me.bounded.positions import read_into
from handzoo.solvers.hit_me.bounded.tree import NODE


class OneAtATime:
    """Gives the cumulative probabilities of a hold and a hit. Nothing checks the observation."""

    def __init__(self, rules: Rules, network: Network) -> None:
        *hidden, (weight, bias) = zip(network.weights, network.biases, strict=True)
        tiles = tuple(tiled(*layer, MOST_COLUMNS) for layer in hidden)
        room = -(-max(map(len, network.weights)) // MOST_COLUMNS) * MOST_COLUMNS
        last = np.vstack([weight, bias]).T.copy()  # Only one output is wanted, so each has a row.
        self._kind, self._arguments = (
            (rules.players == 2, len(tiles)),
            (rules, places_in(rules), tiles, last, room),
        )

    def __call__(self, observation: Floats) -> tuple[float, float]:
        return _hold_chance(*self._kind)(observation, *self._arguments), 1.0


@functools.cache
def _hold_chance(is_heads_up: bool, depth: int) -> Any:
    table: ModuleType = heads_up if is_heads_up else full_table

    def hold_chance(
        observation: Floats, rules: Rules, at: Places, layers: Any, last: Floats, room: int
    ) -> float:
        nodes, found = np.zeros(1, NODE), np.zeros((2, 1), np.int64)
        values, slots = np.zeros((2, 1, room), np.float32), np.empty(2 * rules.max_rank, np.int8)
        read_into(rules, at, observation.reshape(1, -1), nodes, found[0], found[1])
        inputs, work = values[0, 0, : layers[0].shape[1] - 1], np.zeros((WORK_ROWS, LANES), np.float32)
        table.write_policy_row(rules, nodes[0], inputs, slots, work)
        hidden, weights = forward_one(layers, values), last[slots[found[1, 0]]]
        log_odds = weights[-1]
        for unit in range(len(weights) - 1):
            log_odds += max(hidden[unit], np.float32(0)) * weights[unit]
        return 0.5 - math.tanh(log_odds / 2) / 2

    rules, places = (
        numba.types.NamedUniTuple(numba.int64, len(kind._fields), kind) for kind in (Rules, Places)
    )
    compiled: Any = fast(hold_chance)
    layers = numba.types.UniTuple(numba.float32[:, :, ::1], depth)
    return compiled.compile((numba.float32[::1], rules, places, layers, numba.float32[:, ::1], numba.int64))
