"""A reference's whole answer to one observation in one compiled call, for an env of one game.

A batch of one spends most of its time in numpy and in numba's dispatch. Without this file, a Gymnasium env of
the published round against `solved` is 7.6 times as slow (one core of an AMD EPYC).
"""

import functools
import math
from types import ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np

from handzoo.core.jit import compiled, inlined
from handzoo.core.mlp import Floats, Network
from handzoo.core.sparse import MOST_COLUMNS, forward_one, tiled
from handzoo.envs.hit_me.fields import Places, places_in
from handzoo.envs.hit_me.rules import STATE, Rules
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.network.features import layout_of
from handzoo.solvers.hit_me.public.positions import hidden_kind, read_node
from handzoo.solvers.hit_me.public.tree import write_history
from handzoo.solvers.hit_me.reference import ranges
from handzoo.solvers.hit_me.reference.ranges import Answers, final_log_odds, track, tracked_seat


class _Player(NamedTuple):
    rules: Rules
    places: Places
    layers: tuple[Floats, ...]
    widest: int  # Room for any layer's values.
    endgame_weights: Floats  # Empty if it tracks no ranges.
    # Tracking asks again about the round's earlier decisions, so the last answers are kept.
    asked: Array  # Their nodes, as rows of bytes.
    answers: Answers
    # Scratch records.
    for_features: Array
    for_ranges: Array


class OneAtATime:
    """Gives the cumulative probabilities of a hold and a hit. Nothing checks the observation."""

    def __init__(self, rules: Rules, network: Network, endgame_weights: Floats | None) -> None:
        layers = zip(network.weights, network.biases, strict=True)
        longest_history = rules.max_hits + 1
        self._player = _Player(
            rules=rules,
            places=places_in(rules),
            layers=tuple(tiled(weight, bias, MOST_COLUMNS) for weight, bias in layers),
            widest=math.ceil(max(map(len, network.weights)) / MOST_COLUMNS) * MOST_COLUMNS,
            endgame_weights=np.zeros(0, np.float32) if endgame_weights is None else endgame_weights,
            asked=np.zeros((longest_history, STATE.itemsize), np.uint8),
            answers=Answers(
                outputs=np.zeros((longest_history, len(network.biases[-1])), np.float32),
                slots=np.zeros((longest_history, 2 * rules.max_rank), np.int8),
            ),
            for_features=np.zeros(1, layout_of(rules).SCRATCH),
            for_ranges=np.zeros(1, ranges.SCRATCH),
        )
        self.__setstate__(self._player)

    def __call__(self, observation: Floats) -> tuple[float, float]:
        return self._hold_chance(observation, self._player), 1.0

    # Compiled code cannot be pickled, so a copy compiles it again or finds it in the cache.
    def __getstate__(self) -> _Player:
        return self._player

    def __setstate__(self, player: _Player) -> None:
        self._player = player
        self._hold_chance = _hold_chance(layout_of(player.rules), numba.typeof(player))


@functools.cache
def _hold_chance(layout: ModuleType, player_type: Any) -> Any:
    """The compiled function itself, which skips numba's dispatch."""

    def hold_chance(observation: Floats, player: _Player) -> float:
        rules = player.rules
        tracks_ranges = len(player.endgame_weights) > 0
        nodes = np.zeros(2 + len(player.asked), STATE)
        read_node(rules, player.places, observation, nodes[1], nodes[0])
        history = nodes[:1]
        if tracks_ranges:
            history = nodes[2 : 2 + write_history(rules, nodes[0], tracked_seat(rules, nodes[0]), nodes[2:])]

        answers = player.answers
        values = np.zeros((2, 1, player.widest), np.float32)
        inputs = values[0, 0, : player.layers[0].shape[1] - 1]
        for turn, node_bytes in enumerate(history.view(np.uint8).reshape(len(history), -1)):
            if _replace(player.asked[turn], node_bytes):
                layout.write_policy_row(
                    rules, history[turn], inputs, answers.slots[turn], player.for_features[0]
                )
                _replace(answers.outputs[turn], forward_one(player.layers, values))

        hidden = hidden_kind(rules, player.places, observation)
        log_odds = answers.outputs[0, answers.slots[0, hidden]]
        if tracks_ranges:
            scratch = player.for_ranges[0]
            track(rules, history, answers, scratch)
            log_odds = final_log_odds(rules, player.endgame_weights, history, answers, hidden, scratch)
        return 0.5 - math.tanh(log_odds / 2) / 2

    dispatcher: Any = compiled(hold_chance)
    return dispatcher.compile((numba.float32[::1], player_type))


@inlined
def _replace(kept: Array, new: Array) -> bool:
    """Copy the start of `new` over `kept`, and tell whether that changed anything."""
    differs = False
    for place in range(len(kept)):
        differs |= kept[place] != new[place]
        kept[place] = new[place]
    return differs
