"""Many rounds in progress, each with every seat's reach, and their features on the training device."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from handzoo.core.files import Tensors
from handzoo.core.mlp import Floats
from handzoo.envs.base.policy import sample_actions
from handzoo.envs.hit_me.rules import ROUND, Rules
from handzoo.solvers.hit_me.network.features import blank_features, writers
from handzoo.solvers.hit_me.network.hands import Features
from handzoo.solvers.hit_me.network.heads_up import HORIZON
from handzoo.solvers.hit_me.public.standings import final_values
from handzoo.solvers.hit_me.public.tree import HOLD_CHILD, OVER, at_standings, children_of, openings
from handzoo.solvers.hit_me.public.usual_play import usual_standings
from handzoo.solvers.hit_me.reference.ranges import can_track

LEAST_EXPLORATION = 0.08
LONGEST_SHARE = 0.2  # Of the rounds, from a game of HORIZON rounds, so that the network plays any number.


class Rollouts:
    """Features come for the movers first, and then for one of the seats that wait in each round."""

    def __init__(self, rules: Rules, rounds: int, device: torch.device, rng: np.random.Generator) -> None:
        self._device, self.rng, self._asked_for, self.rules = device, rng, rules, rules
        if rules.players == 2 and rules.mode != ROUND:
            self._asked_for = rules._replace(rounds=min(rules.rounds, HORIZON))
            self.rules = rules._replace(rounds=HORIZON)
        self.values = final_values(self.rules)
        self._openings, self._chances = openings(rules)
        self._kinds = 2 * rules.max_rank
        self.nodes = self._deal(rounds)
        self.reach = np.ones((rounds, rules.players, self._kinds), np.float32)  # From the mover on.
        self._waiting = rng.integers(1, rules.players, rounds)  # How far from the mover.
        self._threads = torch.get_num_threads()
        self._pool = ThreadPoolExecutor(self._threads)
        self._policy, self._own = self._buffer(rounds), self._buffer(2 * rounds)
        self._children = self._buffer(2 * rounds * (1 + self._kinds))

    def policy_features(self) -> Features:
        writers(self.rules).policy(
            self.rules, self.nodes, self._policy.inputs.numpy(), self._policy.slots.numpy()
        )
        return self._send(self._policy)

    def features(self) -> Features:
        return self._fill(writers(self.rules).nodes, self._opponents(self.reach), self._own)

    def child_features(self, chances: Floats) -> Features:
        """`chances` are the mover's, as (rounds, hold or hit, kinds)."""
        after = np.repeat(self.reach[None], 2, axis=0)
        after[:, :, 0] *= chances.swapaxes(0, 1)
        seen = np.stack([self._opponents(reach) for reach in after], axis=1)
        return self._fill(writers(self.rules).children, seen, self._children)

    def move_on(self, chances: Floats) -> None:
        """Take one step in every round, and deal again where it ends."""
        left = self.nodes["left"][:, : self._kinds]
        holdings = left * self.reach[:, 0]
        holds = (holdings * chances[:, 0]).sum(axis=1) / holdings.sum(axis=1)
        hits = self.rng.random(len(left)) > holds.clip(LEAST_EXPLORATION, 1 - LEAST_EXPLORATION)
        children = np.where(hits, 1 + sample_actions(left, self.rng), HOLD_CHILD)
        self.reach[:, 0] *= np.where(hits[:, None], chances[:, 1], chances[:, 0])
        self.reach[:, 0] /= self.reach[:, 0].max(axis=1, keepdims=True)
        moved = children_of(self.rules, self.nodes, children)
        self.reach = self._seen_from(moved["to_move"] - self.nodes["to_move"], self.reach)
        self.nodes, ended = moved, moved["to_move"] == OVER
        self._waiting = self.rng.integers(1, self.rules.players, len(moved))
        self.nodes[ended], self.reach[ended] = self._deal(int(ended.sum())), 1

    def snapshot(self) -> Tensors:
        """The rounds in progress, for a checkpoint. The caller saves `rng`."""
        nodes = self.nodes.view(np.uint8)
        return {"nodes": nodes, "reach": self.reach, "waiting": self._waiting, "values": self.values}

    def restore(self, tensors: Tensors) -> None:
        """Go back to a `snapshot`."""
        self.nodes = tensors["nodes"].view(self.nodes.dtype)
        self.reach = tensors["reach"]
        self._waiting = tensors["waiting"]
        self.values = tensors["values"]

    def _seen_from(self, distances: Any, reach: Floats) -> Floats:
        around = (distances[:, None] + np.arange(self.rules.players)) % self.rules.players
        return np.take_along_axis(reach, around[:, :, None], axis=1)

    def _opponents(self, reach: Floats) -> Floats:
        seen = np.concatenate([reach, self._seen_from(self._waiting, reach)])
        return np.roll(seen, -1, axis=1) if can_track(self.rules) else seen[:, 1:].copy()

    def _deal(self, count: int) -> Any:
        dealt = self._openings[self.rng.choice(len(self._openings), count, p=self._chances)]
        if self.rules.mode == ROUND:
            return dealt
        longest = self.rng.binomial(count, LONGEST_SHARE)
        games = ((self.rules, longest), (self._asked_for, count - longest))
        return at_standings(dealt, np.concatenate([usual_standings(*game, self.rng)[0] for game in games]))

    def _buffer(self, rows: int) -> Features:
        tensors = map(torch.from_numpy, blank_features(self.rules, rows))
        return Features(
            *(tensor.pin_memory() if self._device.type == "cuda" else tensor for tensor in tensors)
        )

    def _fill(self, kernel: Callable[..., None], reach: Floats, buffer: Features) -> Features:
        nodes, movers = np.tile(self.nodes, 2), self.nodes["to_move"]
        viewers = np.concatenate([movers, (movers + self._waiting) % self.rules.players]).astype(np.int8)
        arrays, rows_each = [tensor.numpy() for tensor in buffer], len(buffer.inputs) // len(nodes)
        edges = np.linspace(0, len(nodes), self._threads + 1).astype(int)

        def fill(start: int, stop: int) -> None:
            out = Features(*(array[start * rows_each : stop * rows_each] for array in arrays))
            kernel(self.rules, nodes[start:stop], viewers[start:stop], reach[start:stop], self.values, out)

        list(self._pool.map(fill, edges[:-1], edges[1:]))
        return self._send(buffer)

    def _send(self, buffer: Features) -> Features:
        # Each step reads a result back before it refills a buffer, so the copy is over by then.
        return Features(*(tensor.to(self._device, non_blocking=True) for tensor in buffer))
