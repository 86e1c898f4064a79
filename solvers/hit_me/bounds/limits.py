"""Which games and agents can be bounded from above."""

import dataclasses

from handzoo.envs.base.agent import Agent, as_mixture, has_actor, seat_agents
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.network.hands import MOST_SEATS
from handzoo.solvers.hit_me.public.standings import keeps_totals

MOST_ROUNDS = 20
MOST_TRANSITIONS = 1_000_000_000  # Pairs of a standing and a showdown, where totals are kept.
MOST_OPENINGS = 1_000_000  # Over all standings, with three players or more.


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
    is_mixed = any(len(as_mixture(seat).policies) > 1 for seat in seat_agents(agent, game.players))
    if is_mixed and game.rounds > 1:
        return "A mixture keeps its draw from round to round, which the upper bound cannot follow."
    return None


def _fits(game: HitMe) -> bool:
    if game.rounds > MOST_ROUNDS:
        return False
    if game.players > 2:
        return counting.openings(game) * counting.most_standings(game) <= MOST_OPENINGS
    if game.rounds == 1 or not keeps_totals(game.rules):
        return True
    showdowns = (counting.score_spread(game) + 1) ** 2
    earlier_standings = counting.most_standings(dataclasses.replace(game, rounds=game.rounds - 1))
    return earlier_standings * showdowns <= MOST_TRANSITIONS
