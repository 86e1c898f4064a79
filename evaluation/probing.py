"""Checking that a policy is a pure function of each row, without which its figures would be another's."""

import time
from typing import Any

import numpy as np

from handzoo.agents.random_play import sample_decisions
from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Agent, BySeat, PolicyAgent, is_trusted, parts_of
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import BFLOAT16_ERROR, TOLERANCE, Masks, Observations, ask

FIRST_ROWS = 16
ROWS = 256  # Many small batches, since a policy may draw one random number for a whole batch.
# These make 40,000 answers, enough to find a random move that changes one answer in a few thousand.
MOST_BATCHES = 64
MOST_ROWS = 4096  # From which the batches are drawn.
MOST_SECONDS = 1.0  # For each policy, so that a slow one gets a shorter probe.

ASSUMPTION = "The figures assume that the policy's answer depends on the observation alone. A probe agreed."


def probe(agent: Agent, game: Game, *, is_thorough: bool = True) -> list[str]:
    """Refuses an agent whose answers change, and returns what a scorecard must say was assumed of it.

    Only a thorough probe is likely to find a rare random move.
    """
    notes = [note for part in parts_of(agent) for note in part.assumptions]
    # A seat's own policy sees only that seat's decisions.
    seats = enumerate(agent.agents) if isinstance(agent, BySeat) else [(None, agent)]
    for seat, own in seats:
        for part in parts_of(own):
            # An actor may sample, and our own tables and networks cannot.
            if isinstance(part, PolicyAgent) and not (part.catalog_name or is_trusted(part)):
                _probe_policy(part, game, seat, is_thorough)
                notes.append(ASSUMPTION)
    return sorted(dict.fromkeys(notes), key=lambda note: note == ASSUMPTION)


def _probe_policy(policy: PolicyAgent, game: Game, seat: int | None, is_thorough: bool) -> None:
    first = sample_decisions(game, FIRST_ROWS, seat)
    deadline = time.monotonic() + MOST_SECONDS
    if not len(first.masks):
        return
    require_pure(policy, first.observations, first.masks)
    if not is_thorough:
        return
    observations, masks = sample_decisions(game, MOST_ROWS, seat)
    rng = np.random.default_rng(0)
    for _ in range(MOST_BATCHES):
        if time.monotonic() > deadline:
            return
        rows = rng.integers(len(masks), size=ROWS)
        require_pure(policy, observations[rows], masks[rows])


def require_pure(policy: PolicyAgent, observations: Observations, masks: Masks) -> None:
    """Asks about these rows again, and in another batch."""
    first = ask(policy, observations.copy(), masks)
    if np.abs(ask(policy, observations.copy(), masks) - first).max() > TOLERANCE:
        raise HandzooError(
            "The policy gave two answers for the same observations, so it seems to sample inside. "
            "Return the probabilities themselves, with dropout off, or wrap it with agents.from_actor."
        )
    # Unlike a reversal, this changes which rows share the batch as well as their order.
    rows = np.random.default_rng(0).integers(len(masks), size=len(masks) // 2 + 1)
    gap = np.abs(ask(policy, observations[rows], masks[rows]) - first[rows]).max()
    if gap > TOLERANCE and gap > _rounding_of(policy(observations.copy(), masks.copy())):
        raise HandzooError(
            "The policy's answer for a row depends on the rest of the batch. It must be a pure function "
            "of each row, with no batch statistics. If it samples inside, wrap it with agents.from_actor."
        )


def _rounding_of(answer: Any) -> float:
    return BFLOAT16_ERROR if str(getattr(answer, "dtype", "")).endswith("float16") else 0.0
