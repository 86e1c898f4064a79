"""Bounds on an agent's exploitability at 95% confidence."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.mlp import Network
from handzoo.core.progress import progress
from handzoo.envs.base.agent import Agent, as_mixture, has_actor, seat_agents
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.bounds.confidence import lower_limit, upper_limit
from handzoo.solvers.hit_me.bounds.estimator import Estimator
from handzoo.solvers.hit_me.bounds.fitting import fit
from handzoo.solvers.hit_me.bounds.frontier import Opponents
from handzoo.solvers.hit_me.bounds.model import Model
from handzoo.solvers.hit_me.bounds.responder import LOWER, UPPER, Responder, Returns
from handzoo.solvers.hit_me.public.standings import keeps_totals
from handzoo.solvers.hit_me.public.tree import MOST_SEATS
from handzoo.solvers.hit_me.reference import shipped
from handzoo.solvers.hit_me.reference.player import NetworkPlayer

NODES_AT_EFFORT_ONE = 450_000
SEVERAL_ROUNDS = 1.5  # Times as many nodes.
FITTED_SHARE = 0.4
PILOT_WALKS, CURVE_WALKS = 8, 64
FEWEST_WALKS = 200  # The intervals rest on the central limit theorem.
REPLICATES = 12  # Over several rounds, the independent groups that the walks fall into.
NODES_AT_A_TIME = 40_000
GRAVE_MISTAKE = 0.5  # What the upper bound allows the responder to gain in a position that no walk met.
MOST_ROUNDS, MOST_TRANSITIONS, MOST_OPENINGS = 20, 1_000_000_000, 1_000_000


@dataclasses.dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float
    value_low: (
        float  # The first seat's return, and with two players the game's value, lies between these two.
    )
    value_high: float
    samples: int  # Walks, in each round and seat.


def why_unbounded(game: HitMe, agent: Agent | None = None) -> str | None:
    """What keeps this game, or this agent in it, from having an upper bound."""
    if not 2 <= game.players <= MOST_SEATS:
        return f"Exploitability can be bounded for 2 to {MOST_SEATS} players, not for {game.players}."
    if game.players > 2 and game.mode not in ("round", "match"):
        return f"For {game.players} players, exploitability can be bounded only in a round or a match."
    if not _fits(game):
        most = max(n for n in range(1, MOST_ROUNDS + 1) if _fits(dataclasses.replace(game, rounds=n)))
        return f"{game} has too many standings to bound exploitability from above: rounds={most} is the most."
    if agent is None:
        return None
    if has_actor(agent):
        return "An actor gives only actions, and bounds on exploitability need a policy's probabilities."
    if game.rounds > 1 and any(
        len(as_mixture(seat).policies) > 1 for seat in seat_agents(agent, game.players)
    ):
        return "A mixture keeps its draw from round to round, which the upper bound cannot follow."
    return None


def _fits(game: HitMe) -> bool:
    if game.players > 2:
        return (
            game.rounds <= MOST_ROUNDS
            and counting.openings(game) * counting.most_standings(game) <= MOST_OPENINGS
        )
    if game.rounds == 1 or game.rounds > MOST_ROUNDS or not keeps_totals(game.rules):
        return game.rounds <= MOST_ROUNDS
    showdowns = (counting.farthest_total(game) * (1 + (game.mode == "signed_total")) + 1) ** 2
    earlier = counting.most_standings(dataclasses.replace(game, rounds=game.rounds - 1))
    return earlier * showdowns <= MOST_TRANSITIONS


def bound_exploitability(game: HitMe, policy: Agent, *, effort: float = 1.0, seed: int = 0) -> Bounds:
    """Fit a model of the best response, then certify on fresh samples."""
    if reason := why_unbounded(game, policy):
        raise HandzooError(reason)
    return certify(*prepare(game, opponents_of(policy, game), effort, seed))


def prepare(
    game: HitMe, opponents: dict[tuple[int, ...], Opponents], effort: float, seed: int
) -> tuple[list[Responder], int]:
    """A fitted responder for each group of seats and its opponents, and the walks that the effort affords."""
    nodes = NODES_AT_EFFORT_ONE * effort * (SEVERAL_ROUNDS if game.rounds > 1 else 1)
    fitting, pilot, certifying = np.random.default_rng(seed).spawn(3)
    # Looking at more cards lowers the upper bound's bias, and more walks narrow its interval.
    looked_at, responders, cost = max(1.0, 3 * min(effort, math.sqrt(effort))), [], 0.0
    for seats, others in opponents.items():
        share = int(FITTED_SHARE * nodes / len(opponents))
        model = fit(game, others, starting_model(game, others), share, fitting, seats)
        responder = Responder(game, others, estimator := Estimator(model, looked_at, 1.0, pilot), seats)
        responder.sample(PILOT_WALKS)
        cost += (each := estimator.nodes_expanded / PILOT_WALKS)
        responder.walks_at_a_time = max(1, int(NODES_AT_A_TIME * game.rounds * len(seats) / each))
        estimator.rng = certifying
        responders.append(responder)
    return responders, max(FEWEST_WALKS, int((1 - FITTED_SHARE) * nodes / cost))


def quick_lower_bound(game: HitMe, policy: Agent, seed: int) -> float:
    """From a few walks of one round with the unfitted model: cheap and loose, for curves."""
    rng, returns = np.random.default_rng(seed), []
    for seats, others in opponents_of(policy, game).items():
        estimator = Estimator(Model.of(game.rules, starting_model(game, others)), 1.0, 1.0, rng)
        returns.append(Responder(game, others, estimator, seats, 2 * CURVE_WALKS).sample(CURVE_WALKS))
    return max(lower_limit(np.concatenate(returns, axis=2)[:, LOWER].mean(axis=1)), 0.0)


def sample_returns(responders: Sequence[Responder], walks: int) -> tuple[Returns, int]:
    """Independent samples, as (samples, lower or upper, seat), and the walks made: `walks` or a few more."""
    first, batches = responders[0], []
    count = (
        REPLICATES if first.game.rounds > 1 else math.ceil(len(first.seats) * walks / first.walks_at_a_time)
    )
    size = math.ceil(walks / count)
    with progress("Bounding exploitability", count) as bar:
        for done in range(count):
            batches.append(np.concatenate([responder.sample(size) for responder in responders], axis=2))
            bar.update(done + 1)
    return np.concatenate(batches), count * size


def certify(responders: Sequence[Responder], walks: int) -> Bounds:
    """The bounds from responders that take all the seats between them."""
    (returns, walks), game = sample_returns(responders, walks), responders[0].game
    lower, upper, unseen = returns[:, LOWER], returns[:, UPPER], GRAVE_MISTAKE / walks
    most = game.rounds if game.mode == "winner_deals" else 1
    return Bounds(
        lower=float(np.clip(lower_limit(lower.mean(axis=1)), 0, most)),
        upper=float(np.clip(upper_limit(upper.mean(axis=1), unseen), 0, most)),
        value_low=-upper_limit(upper[:, 1:].sum(axis=1), unseen),
        value_high=upper_limit(upper[:, 0], unseen),
        samples=walks,
    )


def opponents_of(agent: Agent, game: HitMe) -> dict[tuple[int, ...], Opponents]:
    """What the responder meets, by the seats in which it does."""
    table = seat_agents(agent, game.players)
    if all(each is table[0] for each in table):
        return {tuple(range(game.players)): opponents_in(agent, game, 0)}
    return {(seat,): opponents_in(agent, game, seat) for seat in range(game.players)}


def opponents_in(agent: Agent, game: HitMe, seat: int) -> Opponents:
    table = seat_agents(agent, game.players)
    believed = [agent] * (isinstance(agent, NetworkPlayer) and agent.tracks_ranges)
    return tuple(map(as_mixture, (*table[seat + 1 :], *table[:seat], *believed)))


def starting_model(game: HitMe, opponents: Opponents) -> Network:
    """A reference comes with its own, which reads the last of `opponents` if it tracks ranges."""
    last = opponents[-1].policies[0]
    if isinstance(last, NetworkPlayer) and last.tracks_ranges == (len(opponents) == game.players):
        return last.stored.exploiter
    return shipped.exploiter_for(game)
