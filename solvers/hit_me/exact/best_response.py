"""Exact best responses: what they gain, how they play, and what each of their moves is worth."""

import dataclasses
import itertools
import math

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import (
    Agent,
    BySeat,
    Mixture,
    PolicyAgent,
    as_mixture,
    as_policy,
    seat_agents,
    with_each_part,
)
from handzoo.envs.base.flags import whole_number
from handzoo.envs.base.policy import Masks, Observations, Probabilities, ask
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.exact import standings
from handzoo.solvers.hit_me.exact.cfr import CERTAIN
from handzoo.solvers.hit_me.exact.equilibrium import StrategyTable, join_links, links_of
from handzoo.solvers.hit_me.exact.policy import SolvedPolicy, locate
from handzoo.solvers.hit_me.exact.sequence_form import seat_values
from handzoo.solvers.hit_me.exact.showdown import TerminalPayoffs, reach_of_totals, terminal_payoffs
from handzoo.solvers.hit_me.exact.traversal import BEST, Matchup, Visit, traverse
from handzoo.solvers.hit_me.exact.tree import Array, all_openings, width_for

AGENT = "agent"
RESPONSE, SELF_PLAY = Matchup(BEST, AGENT), Matchup(AGENT, AGENT)

TREMBLE = 1e-10  # Added to every move's chance, so that even a move never made tells something.


def remembers_rounds(agent: Agent, game: HitMe) -> bool:
    """Whether earlier rounds tell something about how the agent will play this one."""
    return game.rounds > 1 and any(isinstance(each, Mixture) for each in seat_agents(agent, game.players))


def require_memoryless(agent: Agent, game: HitMe) -> None:
    if remembers_rounds(agent, game):
        raise HandzooError(
            "A mixture keeps its draw from round to round, and an observation holds one round."
        )


def draws_of(agent: Agent, game: HitMe) -> tuple[dict[str, Agent], list[float]]:
    """The tables that an agent's mixtures may draw, by name, and their chances. In one round, just itself."""
    if not remembers_rounds(agent, game):
        return {AGENT: agent}, [1.0]
    mixtures = list(map(as_mixture, seat_agents(agent, game.players)))
    tables = itertools.product(*(each.policies for each in mixtures))
    chances = itertools.product(*(each.weights for each in mixtures))
    return {f"draw {n}": BySeat(table) for n, table in enumerate(tables)}, list(map(math.prod, chances))


def best_response_values(policy: Agent, game: HitMe) -> list[float]:
    """The most that each seat can expect when all the others play `policy`."""
    require_memoryless(policy, game)
    return [float(value) for value in traverse(game, {AGENT: policy}, [RESPONSE])[RESPONSE]]


def exploitability(policy: Agent, game: HitMe, subgames: int | None = None) -> float:
    """NashConv over the number of seats, for the whole episode; for one player, the regret.

    It is exact, unless `subgames` keeps it to a fixed sample of that many opening deals.
    """
    require_memoryless(policy, game)
    if subgames is not None:
        subgames = whole_number("subgames", subgames, 1)
    # Several seats' returns in self-play sum to zero, so they need not be found.
    matchups = [RESPONSE, SELF_PLAY] if game.players == 1 else [RESPONSE]
    values = traverse(game, {AGENT: policy}, matchups, subgames=subgames)
    return max(0.0, float(np.mean(values[RESPONSE] - values.get(SELF_PLAY, 0.0))))


def payoffs(agent: Agent, game: HitMe) -> Array:
    tables, chances = draws_of(agent, game)
    values = traverse(game, tables, [Matchup(name, name) for name in tables])
    return np.asarray(np.average(list(values.values()), axis=0, weights=chances))


def response_to(agent: Agent, game: HitMe, seat: int) -> tuple[SolvedPolicy, float]:
    """The best response of a seat, and what it earns. It takes a mixture to be drawn anew in each round."""
    keys, lanes, links = standings.all_keys(game.rules), 2 * game.max_rank + 1, {}
    hits = np.zeros((len(keys) - 1, counting.histories(game, game.players), lanes), np.uint16)
    written: set[tuple[int, int]] = set()

    def keep(visit: Visit) -> None:
        nodes, part = visit.forest.nodes, (visit.place, visit.first_node)
        # In winner_deals a standing is met with each seat dealing, and this seat's own moves must win out.
        rows = np.flatnonzero(
            ((nodes["mover"] + visit.rotation) % game.players == seat) | (part not in written)
        )
        hits[visit.place - 1, visit.first_node + rows] = CERTAIN * (
            visit.hit_gains[RESPONSE][rows, :lanes] > 0
        )
        written.add(part)
        if visit.first_node not in links:
            links[visit.first_node] = links_of(game.rules, visit.forest)

    tables, chances = draws_of(agent, game)
    earned = [RESPONSE if name == AGENT else Matchup(RESPONSE, name) for name in tables]
    values = traverse(game, {AGENT: agent} | tables, [RESPONSE, *earned], watch=keep)
    paths = join_links(game.rules, list(links.values()), all_openings(game.rules))
    policy = SolvedPolicy(game, StrategyTable(hits, keys, np.arange(len(keys)) - 1, *paths), may_mirror=False)
    return policy, float(np.average([values[matchup][seat] for matchup in earned], weights=chances))


def action_values(agent: Agent, game: HitMe, observations: Observations, dealers: Array) -> Array:
    """`dealers` holds the seat that deals in each observation, for a by-seat agent."""
    require_memoryless(agent, game)
    rules, keys, states = game.rules, standings.all_keys(game.rules), game.decode(observations)
    positions = (states["dealer"][:, None] + 1 + np.arange(game.players)) % game.players
    openings = np.take_along_axis(states["seats"]["cards"][:, :, 1], positions, axis=1)
    always_one = terminal_payoffs(
        rules, np.ones((game.players, *[2 * reach_of_totals(rules) + 1] * game.players))
    )
    values = np.full((len(states), 2), np.nan)

    def read(visit: Visit) -> None:
        paths = join_links(rules, [links_of(rules, visit.forest)], visit.forest.openings)
        places, nodes, lanes = locate(
            rules, StrategyTable(np.empty((0, 0, 0), np.uint16), keys, keys, *paths), observations
        )
        here = (places == visit.place) & (nodes >= 0) & ((dealers + 1) % game.players == visit.rotation)
        if len(rows := np.flatnonzero(here)):
            at = (slice(None), nodes[rows], lanes[rows])
            weighted, weights = (
                _of_actions(game, visit, each)[at] for each in (visit.terminal[RESPONSE], always_one)
            )
            values[rows] = (weighted / weights).T

    start = int(states["rounds_left"].max()), np.unique(openings, axis=0)
    traverse(game, {AGENT: _trembling(agent)}, [RESPONSE], start=start, watch=read)
    if np.isnan(values).any():
        raise HandzooError(f"Observation {np.isnan(values[:, 0]).argmax()} cannot arise in {game}.")
    return values


def _of_actions(game: HitMe, visit: Visit, terminal: TerminalPayoffs) -> Array:
    """Counterfactual values, by action, node and lane."""
    others, width = visit.strategies[AGENT], width_for(game.max_rank)
    holds, gains = both = np.empty((2, *others.shape))
    seat_values(
        game.rules,
        width,
        terminal,
        visit.forest,
        visit.scratch,
        others,
        gains,
        holds,
        True,
        np.zeros(game.players),
    )
    gains += holds
    return both


def _trembling(agent: Agent) -> Agent:
    return with_each_part(agent, lambda part: _Trembling(as_policy(part)))


@dataclasses.dataclass(frozen=True)
class _Trembling(PolicyAgent):
    policy: PolicyAgent
    game = None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        return ask(self.policy, observations, action_masks) + TREMBLE
