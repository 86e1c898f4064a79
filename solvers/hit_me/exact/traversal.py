"""Exact values and best responses, by traversing the public tree (Johanson et al., 2011).

Rounds are joined by backward induction over the standings.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.progress import progress
from handzoo.envs.base.agent import Agent, BySeat, Mixture, PolicyAgent, as_mixture, is_trusted, seat_agents
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, Rules
from handzoo.solvers.hit_me import counting, size
from handzoo.solvers.hit_me.exact import information_states, standings
from handzoo.solvers.hit_me.exact.sequence_form import Scratch, new_scratch, own_reach, seat_values
from handzoo.solvers.hit_me.exact.showdown import TerminalPayoffs, terminal_payoffs
from handzoo.solvers.hit_me.exact.tree import Array, Forest, all_openings, grow, lane_count, width_for

NODES_AT_A_TIME = 40_000
BEST = "best response"


class Matchup(NamedTuple):
    """One seat plays `own` and all the others play `others`. Each is the name of a policy.

    `own` may also be BEST, or an earlier matchup with BEST, whose response it then repeats.
    """

    own: "str | Matchup"
    others: str


class Visit(NamedTuple):
    """A part of a round, as the traversal passes it. Arrays are by node and lane."""

    forest: Forest
    scratch: Scratch
    strategies: Mapping[str, Array]
    hit_gains: dict[Matchup, Array]  # For a best response, what a hit gains over a hold.
    terminal: Mapping[Matchup, TerminalPayoffs]
    place: int  # Of the standing, in `standings.all_keys`.
    rotation: int  # The seat in position 0, if a by-seat agent makes that matter.
    first_node: int  # The forest's, among those of the whole round.


def _forests(game: HitMe, openings: Array) -> Iterator[Forest]:
    most_nodes = counting.histories(game, 0)
    step = max(1, NODES_AT_A_TIME // most_nodes)
    for start in range(0, len(openings), step):
        yield grow(game.rules, openings[start : start + step], most_nodes)


def traverse(
    game: HitMe,
    policies: Mapping[str, Agent],
    matchups: list[Matchup],
    *,
    subgames: int | None = None,
    start: tuple[int, Array] | None = None,
    watch: Callable[[Visit], None] = lambda visit: None,
) -> dict[Matchup, Array]:
    """Each matchup's expected return, by seat. A mixture is drawn anew in every round.

    `watch` is shown each part of each round. If only that matters, `start` skips whatever does not follow
    from so many rounds left and these openings.
    """
    if not size.can_traverse(game, subgames):
        raise HandzooError(size.too_large(game, "score exactly", size.can_traverse))
    rules, keys = game.rules, standings.all_keys(game.rules)
    openings, share = _chosen_openings(game, subgames)
    rotations = game.players if any(isinstance(policy, BySeat) for policy in policies.values()) else 1
    values = {matchup: np.zeros((len(keys), rotations, game.players)) for matchup in matchups}
    by_seat = {name: seat_agents(policy, game.players) for name, policy in policies.items()}
    rounds, done = _rounds(rules, rotations), 0
    with progress(f"Scoring on {game}", len(rounds) * len(openings)) as bar:
        for place, rotation in rounds:
            outcomes, standing = (
                standings.outcomes_at(rules, keys[place]),
                standings.state_at(rules, keys[place]),
            )
            if start and standing["rounds_left"][0] > start[0]:
                break
            terminal = {
                matchup: terminal_payoffs(
                    rules, standings.payoffs_of(rules, outcomes, later, rotation) / share
                )
                for matchup, later in values.items()
            }
            seated = {name: (2 * seats)[rotation:][: game.players] for name, seats in by_seat.items()}
            first_node = 0
            for forest in _forests(
                game, start[1] if start and standing["rounds_left"][0] == start[0] else openings
            ):
                scratch = new_scratch(rules, forest)
                strategies = _strategies(rules, forest, scratch, standing, seated)
                visit = Visit(forest, scratch, strategies, {}, terminal, place, rotation, first_node)
                for matchup in values:
                    values[matchup][place, rotation] += _play_out(rules, visit, matchup, terminal[matchup])
                watch(visit)
                first_node += len(forest.nodes)
                bar.update(done := done + len(forest.openings))
    return {matchup: by_standing[-1, 0] for matchup, by_standing in values.items()}


def _rounds(rules: Rules, rotations: int) -> list[tuple[int, int]]:
    """Each standing's place with each rotation that it can have, from the last round back."""
    keys = standings.all_keys(rules)
    if rotations == 1:
        return [(place, 0) for place in range(1, len(keys))]
    met = np.zeros((len(keys), rotations), np.bool_)
    met[-1, 0] = True
    for place in range(len(keys) - 1, 0, -1):
        outcomes = standings.outcomes_at(rules, keys[place])
        for rotation in np.flatnonzero(met[place]).tolist():
            met[
                np.searchsorted(keys, outcomes.next_key),
                standings.next_rotations(outcomes, rotation, rotations),
            ] = True
    return [(place, rotation) for place, rotation in np.argwhere(met).tolist() if place]


def _play_out(rules: Rules, visit: Visit, matchup: Matchup, terminal: TerminalPayoffs) -> Array:
    """Each seat's return in this forest. A best response is left in `visit.hit_gains`."""
    others, returns = visit.strategies[matchup.others], np.zeros(rules.players)
    if isinstance(matchup.own, Matchup):
        own = (visit.hit_gains[matchup.own] > 0).astype(np.float64)
    elif matchup.own == BEST:
        own = visit.hit_gains[matchup] = np.empty_like(others)
    else:
        own = visit.strategies[matchup.own]
    width = width_for(rules.max_rank)
    seat_values(
        rules,
        width,
        terminal,
        visit.forest,
        visit.scratch,
        others,
        own,
        others[:0],
        matchup.own == BEST,
        returns,
    )
    return returns


def _chosen_openings(game: HitMe, subgames: int | None) -> tuple[Array, float]:
    """All openings or a fixed sample that is spread over every seat's card, and their chance together."""
    openings = all_openings(game.rules)
    if subgames is None or subgames >= len(openings):
        return openings, 1.0
    rng = np.random.default_rng(0)
    strata = np.array([rng.permutation(subgames) for _ in range(game.players)]).T
    kinds = ((strata + rng.random(strata.shape)) / subgames * 2 * game.max_rank).astype(
        np.int64
    ) - game.max_rank
    wanted = kinds + (kinds >= 0)
    chosen = openings[np.unique(np.abs(openings - wanted[:, None]).sum(axis=2).argmin(axis=1))]
    repeats = np.tril(chosen[:, :, None] == chosen[:, None, :], -1).sum(axis=2)
    cards = 2 * game.max_rank * game.rules.copies - np.arange(game.players)
    return chosen, float(((game.rules.copies - repeats) / cards).prod(axis=1).sum())


def _strategies(
    rules: Rules, forest: Forest, scratch: Scratch, standing: Array, seated: Mapping[str, tuple[Agent, ...]]
) -> dict[str, Array]:
    """From the agents in each position. A policy is asked once, and only where it plays."""
    parts: dict[int, tuple[PolicyAgent, Array]] = {}
    for agents in seated.values():
        for position, agent in enumerate(agents):
            for part in as_mixture(agent).policies:
                parts.setdefault(id(part), (part, np.zeros(rules.players, np.bool_)))[1][position] = True
    lanes, movers = lane_count(rules.max_rank), forest.nodes["mover"]
    asked = {key: np.zeros((len(movers), lanes)) for key in parts}
    for observations, places in information_states.batches(rules, forest, standing):
        for number, (key, (part, plays)) in enumerate(parts.items(), 1):
            needs_no_copy = plays.all() and (number == len(parts) or is_trusted(part))
            rows = slice(None) if needs_no_copy else plays[movers[places // lanes]]
            if len(own := places[rows]):
                asked[key].ravel()[own] = ask(part, observations[rows], np.ones((len(own), 2), np.int8))[
                    :, HIT
                ]

    def strategy_of(agent: Agent) -> Array:
        if isinstance(agent, Mixture):
            return _blend(rules, forest, scratch, [asked[id(part)] for part in agent.policies], agent.weights)
        return asked[id(agent)]

    return {
        name: strategy_of(agents[0])
        if all(agent is agents[0] for agent in agents)
        else np.choose(movers[:, None], list(map(strategy_of, agents)))
        for name, agents in seated.items()
    }


def reach_of(rules: Rules, forest: Forest, scratch: Scratch, strategy: Array) -> Array:
    reach = np.empty_like(strategy)
    own_reach(width_for(rules.max_rank), forest, strategy, scratch.plans, reach)
    return reach


def _blend(
    rules: Rules, forest: Forest, scratch: Scratch, parts: list[Array], weights: tuple[float, ...]
) -> Array:
    """The behavioural strategy that plays as a draw among `parts` does (Kuhn's theorem)."""
    arrives, hits = np.zeros_like(parts[0]), np.zeros_like(parts[0])
    for strategy, weight in zip(parts, weights, strict=True):
        reach = weight * reach_of(rules, forest, scratch, strategy)
        arrives += reach
        hits += reach * strategy
    return np.divide(hits, arrives, out=hits, where=arrives > 0)
