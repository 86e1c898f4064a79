"""Many rounds in progress, each with every seat's reach, and their features on the training device."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.base.policy import sample_actions
from handzoo.envs.hit_me.rules import HIT, HOLD, ROUND, STATE, Rules
from handzoo.solvers.hit_me.arrays import Array
from handzoo.solvers.hit_me.network.features import (
    blank_features,
    views_of,
    write_child_features,
    write_node_features,
    write_policy_features,
)
from handzoo.solvers.hit_me.network.hands import Features
from handzoo.solvers.hit_me.network.heads_up import HORIZON
from handzoo.solvers.hit_me.network.views import Reach, Views
from handzoo.solvers.hit_me.public import tree
from handzoo.solvers.hit_me.public.standing_distribution import sample_standings
from handzoo.solvers.hit_me.public.standings import Standings
from handzoo.solvers.hit_me.public.value_table import blank_values
from handzoo.solvers.hit_me.reference.ranges import can_track

LEAST_EXPLORATION = 0.08
LONGEST_SHARE = 0.2  # Of the rounds, from a game of HORIZON rounds, so that the network plays any number.
MOVER = 0  # Its place in `Rollouts.reach`.


class Rollouts:
    """Features come for the movers first, and then for one of the seats that wait in each round.

    Attributes:
        rules: Of the longest game that is trained on.
        nodes: One for each round in progress.
        reach: (rounds, seats from the mover on, kinds).
        values: Of the standings that follow a showdown. The learner keeps them up to date.
        rng: For the deals and the moves.
    """

    def __init__(self, rules: Rules, rounds: int, device: torch.device, rng: np.random.Generator) -> None:
        self.rules = self._own_rules = rules
        if rules.players == 2 and rules.mode != ROUND:
            self.rules = rules._replace(rounds=HORIZON)
            self._own_rules = rules._replace(rounds=min(rules.rounds, HORIZON))
        kinds = 2 * rules.max_rank
        self.rng = rng
        self.values = blank_values(self.rules)
        self.nodes = self._deal(rounds)
        self.reach = np.ones((rounds, rules.players, kinds), np.float32)
        self._waiting = rng.integers(1, rules.players, rounds)  # How far that seat is from the mover.

        self._device = device
        self._threads = torch.get_num_threads()
        self._pool = ThreadPoolExecutor(self._threads)
        self._policy_buffer = self._buffer(rounds)
        self._node_buffer = self._buffer(2 * rounds)
        self._child_buffer = self._buffer(2 * rounds * (1 + kinds))

    def policy_features(self) -> Features:
        """Of the movers alone. Only `inputs` and `slots` are filled."""
        buffer = self._policy_buffer
        write_policy_features(self.rules, self.nodes, buffer.inputs.numpy(), buffer.slots.numpy())
        return self._send(buffer)

    def features(self) -> Features:
        """Of the present nodes, for a value network."""
        return self._fill(write_node_features, self._by_viewer(self.reach), self._node_buffer)

    def child_features(self, chances: Floats) -> Features:
        """Of every child of the present nodes. `chances` are the mover's, as (rounds, hold or hit, kinds)."""
        by_action = []
        for action in (HOLD, HIT):
            reach = self.reach.copy()
            reach[:, MOVER] *= chances[:, action]
            by_action.append(self._by_viewer(reach))
        return self._fill(write_child_features, np.stack(by_action, axis=1), self._child_buffer)

    def move_on(self, chances: Floats) -> None:
        """Take one step in every round, and deal again where it ends."""
        left = tree.copies_left_at(self.rules, self.nodes)
        holdings = left * self.reach[:, MOVER]
        holds = (holdings * chances[:, HOLD]).sum(axis=1) / holdings.sum(axis=1)
        is_hit = self.rng.random(len(left)) > holds.clip(LEAST_EXPLORATION, 1 - LEAST_EXPLORATION)
        children = np.where(is_hit, 1 + sample_actions(left.astype(np.float64), self.rng), tree.HOLD_CHILD)
        self.reach[:, MOVER] *= np.where(is_hit[:, None], chances[:, HIT], chances[:, HOLD])
        self.reach[:, MOVER] /= self.reach[:, MOVER].max(axis=1, keepdims=True)

        moved = tree.children_of(self.rules, self.nodes, children)
        self.reach = self._seen_from(moved["to_move"] - self.nodes["to_move"], self.reach)
        self.nodes = moved
        self._waiting = self.rng.integers(1, self.rules.players, len(moved))

        ended = np.flatnonzero(moved["to_move"] == tree.OVER)
        self.nodes.put(ended, self._deal(len(ended)))
        self.reach[ended] = 1

    def snapshot(self) -> Tensors:
        """All that a resumed run needs but `rng`, as plain arrays."""
        return {
            "nodes": self.nodes.view(np.uint8).copy(),
            "reach": self.reach.copy(),
            "waiting": self._waiting.copy(),
            "values": self.values.copy(),
        }

    def restore(self, tensors: Tensors) -> None:
        """Go on from a `snapshot`."""
        self.nodes = tensors["nodes"].copy().view(STATE)
        self.reach = tensors["reach"].copy()
        self._waiting = tensors["waiting"].copy()
        self.values = tensors["values"].copy()

    def _seen_from(self, distances: Array, reach: Floats) -> Floats:
        """`reach`, with each round's seats counted from the one this far on."""
        around = (distances[:, None] + np.arange(self.rules.players)) % self.rules.players
        return np.take_along_axis(reach, around[:, :, None], axis=1)

    def _by_viewer(self, reach: Floats) -> Floats:
        return np.concatenate([reach, self._seen_from(self._waiting, reach)])

    def _deal(self, count: int) -> tree.Nodes:
        up_cards = tree.openings(self.rules).sample(count, self.rng)
        if self.rules.mode == ROUND:
            return tree.deal(self.rules, up_cards)
        from_longest = self.rng.binomial(count, LONGEST_SHARE)
        longest = sample_standings(self.rules, from_longest, self.rng).standings
        own = sample_standings(self._own_rules, count - from_longest, self.rng).standings
        standings = Standings(*map(np.concatenate, zip(longest, own, strict=True)))
        return tree.deal(self.rules, up_cards, standings)

    def _buffer(self, rows: int) -> Features:
        tensors = map(torch.from_numpy, blank_features(self.rules, rows))
        if self._device.type == "cuda":
            return Features(*(tensor.pin_memory() for tensor in tensors))
        return Features(*tensors)

    def _fill(
        self, write: Callable[[Rules, Views, Reach, Features], None], by_seat: Floats, buffer: Features
    ) -> Features:
        """`by_seat` is the reach of every seat, from the viewer on. Each thread writes some rows."""
        movers = self.nodes["to_move"]
        viewers = np.concatenate([movers, (movers + self._waiting) % self.rules.players])
        views = views_of(self.rules, self.values, np.tile(self.nodes, 2), viewers)
        reach = Reach(
            opponents=np.ascontiguousarray(by_seat[..., 1:, :]),
            own=np.ascontiguousarray(by_seat[..., 0, :]),
            is_own_tracked=can_track(self.rules),
        )
        arrays = [tensor.numpy() for tensor in buffer]
        rows_per_view = len(buffer.inputs) // len(viewers)

        def fill(start: int, stop: int) -> None:
            out = Features(*(array[start * rows_per_view : stop * rows_per_view] for array in arrays))
            write(self.rules, views.part(slice(start, stop)), reach.part(slice(start, stop)), out)

        edges = np.linspace(0, len(viewers), self._threads + 1).astype(int)
        list(self._pool.map(fill, edges[:-1], edges[1:]))
        return self._send(buffer)

    def _send(self, buffer: Features) -> Features:
        # Each step reads a result back before it refills a buffer, so the copy is over by then.
        return Features(*(tensor.to(self._device, non_blocking=True) for tensor in buffer))
