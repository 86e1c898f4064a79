"""Checks a policy, hands it to its game's scorer, and sets the baselines beside the result."""

import dataclasses
import math
import numbers
import os
from typing import Any

import numpy as np

from handzoo import agents
from handzoo.agents.loading import Agent, game_of, resolve
from handzoo.agents.uniform import uniform
from handzoo.core.errors import HandzooError
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import Greedy, Policy, make_greedy, parts_of, require_pure
from handzoo.evaluation.baselines import BASELINES, baseline
from handzoo.evaluation.matches import turns
from handzoo.evaluation.protocol import Reference, Request, scorer_for
from handzoo.evaluation.scorecard import Figure, Scorecard
from handzoo.solvers.protocol import solvers_of

MAX_EFFORT = 1000
PROBE_GAMES, PROBE_TURNS = 32, 12


def evaluate(
    policy: Agent,
    game: str | Game | None = None,
    *,
    greedy: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    exploiter: Agent | None = None,
    reference: Agent | None = None,
    name: str | None = None,
    baselines: bool = True,
    **flags: Any,
) -> Scorecard:
    """Score a policy, a named agent or a run's folder against optimal play.

    `game` may be left out for an agent that knows its own. `greedy` scores the likeliest action in place
    of the probabilities. Where figures are not exact, `seed` fixes the samples, `effort` multiplies their
    number, and `exploiter` is a policy of your own to bound exploitability from below. `reference` takes the
    place of solved play in `vs_reference`.
    """
    seed, effort = whole_number("seed", seed, 0), _checked_effort(effort)
    title = name or _title(policy)
    policy = resolve(policy, game, **flags)
    game = game_of(policy) if game is None else make_game(game, **flags)
    policy = _prepared(policy, game, greedy)
    if exploiter is not None:
        exploiter = _prepared(resolve(exploiter, game), game, greedy=False)
    request = Request(
        policy, game, seed, effort, exploiter, None if reference is None else _reference(reference, game)
    )
    scores = scorer_for(request).score(request)
    if exploiter is not None and scores.figures["exploitability"].kind == "exact":
        unused = "The exploiter was not needed, because the best response is exact."
        scores = dataclasses.replace(scores, notes=(*scores.notes, unused))
    beside = [each for each in BASELINES if baselines and each in agents.names(game)]
    return Scorecard(
        game=game,
        agent=title,
        greedy=all(map(_is_greedy, parts_of(policy))),
        scores=scores,
        baselines={each: baseline(each, request) for each in beside},
    )


def curve_point(policy: Policy, game: Game, *, greedy: bool = False, seed: int = 0) -> dict[str, Figure]:
    """The few figures that are cheap enough to take again and again during training."""
    request = Request(_prepared(policy, game, greedy), game, seed)
    return scorer_for(request).curve_point(request)


def _reference(agent: Agent, game: Game) -> Reference:
    name = agent if isinstance(agent, str) else None
    for solver in solvers_of(game):
        if name in (solver.agent, solver.reference_id) and solver.covers(game):
            solution = solver.solve(game)
            return Reference(solution.policy, solver.reference_id, solver.kind, solution.caveats())
    policy = _prepared(resolve(agent, game), game, greedy=False)
    return Reference(policy, _title(agent), "heuristic" if name in agents.names(game) else "given", [])


def _prepared(policy: Policy, game: Game, greedy: bool) -> Policy:
    """The policy as it is to be scored, once it has answered a probe batch soundly."""
    early = turns(game, [uniform] * game.players, PROBE_GAMES, seed=0)
    probe = [turn for _, turn in zip(range(PROBE_TURNS), early, strict=False)]
    observations = np.concatenate([turn.observations for turn in probe])
    require_pure(policy, observations, np.concatenate([turn.masks for turn in probe]))
    return make_greedy(policy) if true_or_false("greedy", greedy) else policy


def _checked_effort(effort: object) -> float:
    is_number = isinstance(effort, numbers.Real) and not isinstance(effort, bool)
    value = float(effort) if is_number else math.nan  # type: ignore[arg-type]
    if not 0 < value <= MAX_EFFORT:
        raise HandzooError(f"effort must be a number above 0 and at most {MAX_EFFORT}, not {effort!r}.")
    return value


def _is_greedy(policy: Policy) -> bool:
    return isinstance(policy, Greedy) or getattr(policy, "greedy", False) is True


def _title(agent: Agent) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return str(getattr(agent, "__name__", type(agent).__name__))
