"""Checks an agent, hands it to its game's scorer, and sets the baselines beside the result."""

import contextlib
import dataclasses
import math
import numbers
import os
from collections.abc import Iterator
from typing import Any

from handzoo import agents
from handzoo.agents.language.model import language_model_in
from handzoo.agents.loading import AgentLike, game_of, resolve
from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Agent, as_agent, make_greedy, parts_of
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game
from handzoo.evaluation import language
from handzoo.evaluation.baselines import BASELINES, baseline
from handzoo.evaluation.probing import probed
from handzoo.evaluation.protocol import Reference, Request, scorer_for
from handzoo.evaluation.scorecard import Figure, Scorecard
from handzoo.solvers.protocol import built_in, solvers_of

MAX_EFFORT = 1000


def evaluate(
    policy: AgentLike,
    game: str | Game | None = None,
    *,
    greedy: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    exploiter: AgentLike | None = None,
    reference: AgentLike | None = None,
    name: str | None = None,
    baselines: bool = True,
    **flags: Any,
) -> Scorecard:
    """Score any agent against optimal play.

    `game` may be left out for an agent that knows its own. `greedy` scores the likeliest action in place
    of the probabilities. Where figures are not exact, `seed` fixes the samples, `effort` multiplies their
    number, and `exploiter` is a policy of your own to bound exploitability from below. `reference` takes the
    place of solved play in `vs_reference`.
    """
    beside = BASELINES if true_or_false("baselines", baselines) else ()
    options = {
        "greedy": greedy,
        "seed": seed,
        "effort": effort,
        "exploiter": exploiter,
        "reference": reference,
    }
    loaded = resolve(policy, game, **flags)
    if model := language_model_in(
        loaded
    ):  # It is asked all at once, and a stand-in has the arguments checked.
        game = game_of(loaded) if game is None else game
    with requested("random" if model else loaded, game, flags, **options) as (request, assumed):
        scores = (
            language.score(request, model, greedy or loaded.is_greedy)
            if model
            else scorer_for(request).score(request)
        )
    if "move_regret" in scores.figures:  # The baselines' figures are of another kind.
        beside = ()
    if exploiter is not None and scores.figures["exploitability"].kind == "exact":
        assumed.insert(0, "The exploiter was not needed, because the best response is exact.")
    return Scorecard(
        game=request.game,
        agent=str(name or title_of(policy)),
        greedy=all(part.is_greedy for part in parts_of(request.policy)),
        scores=dataclasses.replace(scores, notes=(*scores.notes, *assumed)),
        baselines={each: baseline(each, request) for each in beside if each in agents.names(request.game)},
    )


def curve_point(
    policy: AgentLike, game: Game, *, greedy: bool = False, seed: int = 0, reference: AgentLike | None = None
) -> dict[str, Figure]:
    """The few figures that are cheap enough to take again and again during training."""
    with requested(policy, game, {}, greedy=greedy, seed=seed, reference=reference) as (request, _):
        return scorer_for(request).curve_point(request)


@contextlib.contextmanager
def requested(
    agent: AgentLike,
    game: str | Game | None,
    flags: dict[str, Any],
    *,
    greedy: Any = False,
    seed: Any = 0,
    effort: Any = 1.0,
    exploiter: Any = None,
    reference: Any = None,
) -> Iterator[tuple[Request, list[str]]]:
    """A user's arguments, checked; and what is assumed of the agent, which is known once the block ends."""
    seed, effort, greedy = (
        whole_number("seed", seed, 0),
        _checked_effort(effort),
        true_or_false("greedy", greedy),
    )
    policy = resolve(agent, game, **flags)
    played = game_of(policy) if game is None else make_game(game, **flags)
    with contextlib.ExitStack() as probes:

        def checked(loaded: Agent) -> list[str]:
            language.require_affordable(loaded, played)
            return probes.enter_context(probed(loaded, played))

        assumed = checked(policy)
        if exploiter is not None:
            checked(exploiter := resolve(exploiter, played))
        against = None if reference is None else _reference(reference, played)
        if against and against.kind == "given":
            checked(against.policy)
        yield (
            Request(make_greedy(policy) if greedy else policy, played, seed, effort, exploiter, against),
            assumed,
        )


def title_of(agent: AgentLike) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return as_agent(agent).name


def _reference(agent: AgentLike, game: Game) -> Reference:
    name = agent if isinstance(agent, str) else None
    named = [solver for solver in solvers_of(game) if name in (solver.agent, solver.reference_id)]
    for solver in named or ([built.solver] if (built := built_in(agent)) else []):
        if solver.covers(game):
            return Reference.of(solver, game)
    return Reference(
        resolve(agent, game), title_of(agent), "heuristic" if name in agents.names(game) else "given", []
    )


def _checked_effort(effort: object) -> float:
    is_number = isinstance(effort, numbers.Real) and not isinstance(effort, bool)
    value = float(effort) if is_number else math.nan  # type: ignore[arg-type]
    if not 0 < value <= MAX_EFFORT:
        raise HandzooError(f"effort must be a number above 0 and at most {MAX_EFFORT}, not {effort!r}.")
    return value
