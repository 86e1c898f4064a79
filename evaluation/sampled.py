"""The scorer of last resort, for any game and any agent: everything comes from sampled play."""

import dataclasses
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo import agents
from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import (
    Actor,
    Agent,
    BySeat,
    Mixture,
    PolicyAgent,
    has_actor,
    seat_agents,
    with_each_part,
)
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.base.rng import seed_words
from handzoo.evaluation import matches
from handzoo.evaluation.matches import Duel, duel, gain
from handzoo.evaluation.protocol import Request, Response, Scorer, gaps, scorer_for
from handzoo.evaluation.scorecard import UNKNOWN, Figure, Scores

PRECISION, PAYOFF_PRECISION, CURVE_EFFORT = 0.01, 0.003, 0.05
# At an effort of 1.
PAYOFF_DEALS, CLONING_DECISIONS, MOST_REPEATS, TRIAL_DEALS, ROLLOUTS = 100_000, 200_000, 256, 500, 1000


def score(request: Request) -> Scores:
    policy, game, seed, precision = request.policy, request.game, request.seed, request.precision(PRECISION)
    versus, exploiter = (
        duel(policy, request.reference.policy, game, seed=seed, precision=precision),
        request.exploiter,
    )
    if exploiter is None and has_actor(policy):
        exploiter = BySeat(tuple(_fitted_response(request, seat) for seat in range(game.players)))
    gained = None if exploiter is None else gain(exploiter, policy, game, seed=seed, precision=precision)
    return sampled_scores(request, versus, gained)


def curve_point(request: Request) -> dict[str, Figure]:
    table, precision = (
        (request.policy, request.reference.policy, request.game),
        PRECISION / math.sqrt(CURVE_EFFORT),
    )
    return {"vs_reference": duel(*table, seed=request.seed, precision=precision).mean}


def sampled_scores(request: Request, versus: Duel, gained: Figure | None) -> Scores:
    """From play against the reference, and from what an exploiter `gained`, if there was one."""
    figures = gaps(request.game, UNKNOWN) | {"vs_reference": versus.mean}
    note = "Exploitability is unknown. Give an exploiter for a lower bound."
    if gained is not None:
        figures |= gaps(request.game, Figure.bounded(max(gained.low or 0.0, 0.0), None))
        figures["exploiter_gain"] = gained
        note = (
            "Exploitability is only a lower bound, at 95% confidence: what one exploiter gained on fresh "
            "deals. A better one may gain much more, so a low figure does not show that the agent is strong."
        )
    return request.scores(figures, note, by_seat=versus.by_seat)


def payoffs(request: Request) -> list[Figure]:
    game, deals = (
        request.game,
        max(int(PAYOFF_DEALS * request.effort / request.game.players * 2), matches.MIN_PILOT),
    )
    sample, precision = (
        matches.sampler_for(game, [request.policy] * game.players),
        request.precision(PAYOFF_PRECISION),
    )
    return list(
        matches.measure(sample, game.return_range, request.seed, precision, deals, for_each_seat=True).by_seat
    )


def measured(request: Request, seat: int, policy: Agent) -> Response:
    """A response, with what it earns on fresh deals."""
    table = matches.line_up(policy, seat, request.policy, request.game)
    return Response(policy, payoffs(dataclasses.replace(request, policy=agents.by_seat(table)))[seat])


def _fitted_response(request: Request, seat: int) -> Agent:
    """The exact response to a clone of the agent's actors; or else the named agent that does best."""
    game, count = request.game, CATALOG[request.game.id].count_observations
    repeats = min(CLONING_DECISIONS * request.effort // part(count)(game), MOST_REPEATS) if count else 1
    cloned = dataclasses.replace(request, policy=_cloned(request.policy, max(int(repeats), 1)))
    if (respond := scorer_for(cloned, "best_response").best_response) not in (None, best_response):
        return respond(cloned, seat).policy

    def trial(policy: Agent) -> float:
        table, deals = (
            matches.line_up(policy, seat, request.policy, game),
            math.ceil(TRIAL_DEALS * request.effort),
        )
        return float(matches.play(game, table, deals, request.seed)[:, seat].mean())

    return max((agents.load(name, game) for name in agents.names(game)), key=trial)


def best_response(request: Request, seat: int) -> Response:
    return measured(request, seat, _fitted_response(request, seat))


def _cloned(agent: Agent, repeats: int) -> Agent:
    return with_each_part(
        agent, lambda part: _Frequencies(part, repeats) if isinstance(part, Actor) else part
    )


@dataclasses.dataclass(frozen=True)
class _Frequencies(PolicyAgent):
    """How often an actor makes each move with a blank memory. It only guides a response."""

    actor: Actor
    repeats: int
    game = None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rows = np.arange(len(action_masks))
        tries = (LineUp([self.actor], len(rows)) for _ in range(self.repeats))
        moves = [each.probabilities(observations, action_masks, rows, 0 * rows) for each in tries]
        return np.asarray(np.mean(moves, axis=0))


def whole_states(game: Game, observations: ArrayLike, against: Agent | None, seed: int | None) -> States:
    states = game.decode(observations)
    words = states["rng"] = seed_words(seed, len(states))
    if (hidden := CATALOG[game.id].hidden_information) and len(states):
        part(hidden).deal_hidden(game, states, against, words)
    return states


def action_values(request: Request, observations: Observations) -> NDArray[np.float64]:
    """The mean of rollouts in which the best response that was found plays on."""
    game, agent, hidden = request.game, request.policy, CATALOG[request.game.id].hidden_information
    others, states = seat_agents(agent, game.players), game.decode(observations)
    if any(isinstance(each, Mixture) for each in others) or (isinstance(agent, BySeat) and not hidden):
        raise HandzooError(
            f"Rollouts in {game} cannot tell a mixture's draw or a by-seat agent's seats. Give a policy."
        )
    seats = (
        part(hidden).observers_seats(game, states)
        if isinstance(agent, BySeat)
        else np.zeros(len(states), int)
    )
    respond = scorer_for(request, "best_response").best_response
    values, count = np.full((len(states), game.num_actions), np.nan), math.ceil(ROLLOUTS * request.effort)
    for seat in np.unique(seats).tolist():
        table = [respond(request, seat).policy, *others[seat + 1 :], *others[:seat]]  # type: ignore[misc]
        for row in np.flatnonzero(seats == seat):
            drawn = whole_states(game, observations[row : row + 1].repeat(count, axis=0), agent, request.seed)
            for action in np.flatnonzero(game.encode(drawn[:1])[1]).tolist():
                played = matches.turns_from(game, table, drawn, request.seed, action)
                values[row, action] = sum(turn.rewards[:, 0].sum() for turn in played) / count
    return values


SAMPLED = Scorer(
    covers=lambda game: True,
    accepts=lambda agent, game: True,
    score=score,
    curve_point=curve_point,
    payoffs=payoffs,
    best_response=best_response,
    action_values=action_values,
)
