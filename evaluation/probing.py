"""Checking that a policy is a pure function of each row, without which its figures would be another's."""

import contextlib
import functools
import gc
import itertools
import os
import pickle
import random
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

from handzoo.agents.uniform import uniform
from handzoo.core.errors import HandzooError
from handzoo.envs.base import policy as policies
from handzoo.envs.base.agent import (
    Actor,
    Agent,
    BySeat,
    PolicyAgent,
    has_actor,
    is_trusted,
    parts_of,
    seat_agents,
)
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Masks, Observations, ask
from handzoo.evaluation.matches import turns

# Games played, most turns of them, and rows kept.
SMALL, LARGE = (4, 300, 16), (256, 5000, 4096)
LARGE_ROWS, LARGE_SECONDS = 400_000, 3.0

ASSUMPTION = "The figures assume that the policy's answer depends on the observation alone. A probe agreed."
USES_DICE = (
    "Random numbers were drawn while the policy was asked, yet a longer probe saw no answer change. "
    "If it does sample inside, however rarely, these figures are wrong: wrap it with agents.from_actor."
)


@contextlib.contextmanager
def probed(agent: Agent, game: Game) -> Iterator[list[str]]:
    """Refuses an impure agent, before the block or after it. Gives what a scorecard must say was assumed.

    A rare random move escapes a small probe, so a long one follows if the block saw random numbers drawn.
    """
    parts = parts_of(agent)
    notes = [note for part in parts for note in part.assumptions]
    if all(part.catalog_name for part in parts):
        yield notes
        return
    _probe(agent, game, SMALL)
    if all(map(_is_known, parts)):
        yield notes
        return
    generators = _generators()
    before = list(map(_state_of, generators))
    with mock.patch("random._urandom", wraps=os.urandom) as entropy:  # What seeds a new generator.
        yield notes
    notes[:] = [*dict.fromkeys(notes), ASSUMPTION]
    if entropy.called or before != list(map(_state_of, generators)):
        deadline, rows = time.monotonic() + LARGE_SECONDS, 0
        while rows < LARGE_ROWS and time.monotonic() < deadline:
            rows += _probe(agent, game, LARGE, most=max(rows, 64))
        notes[-1] = ASSUMPTION if has_actor(agent) else USES_DICE


def _is_known(part: Agent) -> bool:
    """An actor may sample, and our own tables and networks cannot."""
    return isinstance(part, Actor) or is_trusted(part)


def _generators() -> list[Any]:
    kinds = {random.Random, np.random.RandomState, *np.random.BitGenerator.__subclasses__()}
    torch = sys.modules.get("torch")
    return [each for each in gc.get_objects() if type(each) in kinds] + (
        [torch.default_generator] if torch else []
    )


def _state_of(generator: Any) -> bytes:
    if hasattr(generator, "initial_seed"):
        return bytes(generator.get_state().numpy())
    return pickle.dumps(generator)


def _probe(agent: Agent, game: Game, size: tuple[int, int, int], most: int | None = None) -> int:
    """Returns the number of rows asked about. A seat's own policy sees only that seat's."""
    seats = seat_agents(agent, game.players)
    asked = 0
    for seat, own in enumerate(seats) if isinstance(agent, BySeat) else [(None, agent)]:
        observations, masks = _decisions(game, seat, size)
        rows = np.random.default_rng(most or 0).permutation(len(masks))[:most]
        for part in parts_of(own):
            if len(rows) and isinstance(part, PolicyAgent):
                require_pure(part, observations[rows], masks[rows])
        asked += max(len(rows), 1)
    return asked


@functools.lru_cache(maxsize=16)
def _decisions(game: Game, seat: int | None, size: tuple[int, int, int]) -> tuple[Observations, Masks]:
    """From random play, spread evenly from the first move of an episode to the last."""
    games, most_turns, rows = size
    played = itertools.islice(turns(game, [uniform] * game.players, games, seed=0), most_turns)
    met = [turn.states if seat is None else turn.states[turn.states["to_move"] == seat] for turn in played]
    states = np.concatenate([part.view(np.uint8) for part in met]).view(game.state_dtype)
    return game.encode(states[np.linspace(0, len(states) - 1, min(rows, len(states))).astype(int)])


def require_pure(policy: PolicyAgent, observations: Observations, masks: Masks) -> None:
    first = ask(policy, observations.copy(), masks)
    if np.abs(ask(policy, observations.copy(), masks) - first).max() > policies.TOLERANCE:
        raise HandzooError(
            "The policy gave two answers for the same observations, so it seems to sample inside. "
            "Return the probabilities themselves, with dropout off, or wrap it with agents.from_actor."
        )
    # Unlike a reversal, this changes which rows share the batch as well as their order.
    rows = np.random.default_rng(0).integers(len(masks), size=len(masks) // 2 + 1)
    gaps = np.abs(ask(policy, observations[rows], masks[rows]) - first[rows])
    if gaps.max() > policies.TOLERANCE and gaps.max() > _rounding_of(
        policy(observations.copy(), masks.copy())
    ):
        raise HandzooError(
            "The policy's answer for a row depends on the rest of the batch. It must be a pure function "
            "of each row, with no batch statistics. If it samples inside, wrap it with agents.from_actor."
        )


def _rounding_of(answer: Any) -> float:
    return policies.BFLOAT16_ERROR if str(getattr(answer, "dtype", "")).endswith("float16") else 0.0
