"""A reference's whole answer to one observation in one compiled call, for an env of one game.

A batch of one would spend nine tenths of its time in numpy and in numba's dispatch.
"""

import functools
import math
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from handzoo.core.mlp import Floats, Network
from handzoo.core.sparse import MOST_COLUMNS, forward_one, tiled
from handzoo.envs.hit_me.fields import Places, places_in
from handzoo.envs.hit_me.rules import Rules
from handzoo.solvers.hit_me.network import full_table, heads_up
from handzoo.solvers.hit_me.network.hands import LANES, WORK_ROWS, fast, fast_inlined
from handzoo.solvers.hit_me.public.positions import read_into
from handzoo.solvers.hit_me.public.tree import NODE
from handzoo.solvers.hit_me.reference.ranges import Slots, tracked_log_odds, write_decisions


class OneAtATime:
    """Gives the cumulative probabilities of a hold and a hit. Nothing checks the observation."""

    def __init__(self, rules: Rules, network: Network, endgame_weights: Floats | None) -> None:
        tiles = tuple(
            tiled(*layer, MOST_COLUMNS) for layer in zip(network.weights, network.biases, strict=True)
        )
        room = -(-max(map(len, network.weights)) // MOST_COLUMNS) * MOST_COLUMNS
        # Tracking asks again about the round's earlier decisions, so the last answers are kept.
        asked = np.zeros((rules.max_hits + 1, NODE.itemsize), np.uint8)
        outputs = np.zeros((len(asked), len(network.biases[-1])), np.float32)
        memory = asked, outputs, np.zeros((len(asked), 2 * rules.max_rank), np.int8)
        weights = np.zeros(0, np.float32) if endgame_weights is None else endgame_weights
        self._arguments = rules, places_in(rules), tiles, room, weights, *memory
        self._kind = rules.players == 2, tuple(map(numba.typeof, self._arguments))
        self._hold_chance = _hold_chance(*self._kind)

    def __call__(self, observation: Floats) -> tuple[float, float]:
        return self._hold_chance(observation, *self._arguments), 1.0

    def __getstate__(self) -> Any:
        return self._arguments, self._kind

    def __setstate__(self, state: Any) -> None:
        self._arguments, self._kind = state
        self._hold_chance = _hold_chance(*self._kind)


@functools.cache
def _hold_chance(is_heads_up: bool, types: tuple[Any, ...]) -> Any:
    table: ModuleType = heads_up if is_heads_up else full_table

    def hold_chance(
        observation: Floats,
        rules: Rules,
        at: Places,
        layers: Any,
        room: int,
        weights: Floats,
        asked: NDArray[np.uint8],
        outputs: Floats,
        slots: Slots,
    ) -> float:
        nodes, found = np.zeros(1 + len(asked), NODE), np.zeros(4, np.int64)
        read_into(rules, at, observation.reshape(1, -1), nodes, found[:1], found[1:2])
        decisions = nodes[1 : 1 + write_decisions(rules, nodes[0], nodes[1:])] if len(weights) else nodes[:1]
        values, work = np.zeros((2, 1, room), np.float32), np.zeros((WORK_ROWS, LANES), np.float32)
        for turn, record in enumerate(decisions.view(np.uint8).reshape(len(decisions), -1)):
            if _replace(asked[turn], record):
                inputs = values[0, 0, : layers[0].shape[1] - 1]
                table.write_policy_row(rules, decisions[turn], inputs, slots[turn], work)
                _replace(outputs[turn], forward_one(layers, values))
        log_odds, found[3] = outputs[0, slots[0, found[1]]], len(decisions)
        if len(weights):
            log_odds = tracked_log_odds(
                rules, weights, decisions, found[2:], outputs, slots, found[:1], found[1:2]
            )[0]
        return 0.5 - math.tanh(log_odds / 2) / 2

    compiled: Any = fast(hold_chance)
    return compiled.compile((numba.float32[::1], *types))


@fast_inlined
def _replace(kept: NDArray[Any], new: NDArray[Any]) -> bool:
    """Tells whether that changed anything."""
    differs = False
    for place in range(len(kept)):
        differs |= kept[place] != new[place]
        kept[place] = new[place]
    return differs
