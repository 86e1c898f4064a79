"""Exact values and best responses, by traversing the public tree (Johanson et al., 2011).

Rounds are joined by backward induction over the standings.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.core.progress import progress
from handzoo.envs.base.policy import Mixture, Policy, as_mixture, ask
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


def _forests(game: HitMe, openings: Array) -> Iterator[Forest]:
    most_nodes = counting.histories(game, 0)
    step = max(1, NODES_AT_A_TIME // most_nodes)
    for start in range(0, len(openings), step):
        yield grow(game.rules, openings[start : start + step], most_nodes)


def traverse(
    game: HitMe,
    policies: Mapping[str, Policy],
    matchups: list[Matchup],
    *,
    subgames: int | None = None,
    watch: Callable[[Visit], None] | None = None,
) -> dict[Matchup, Array]:
    """Each matchup's expected return, by seat. A mixture is drawn anew in every round.

    `watch` is shown each part of the first round.
    """
    if not size.can_traverse(game, subgames):
        raise HandzooError(size.too_large(game, "score exactly", size.can_traverse))
    rules, keys = game.rules, standings.all_keys(game.rules)
    openings, share = _chosen_openings(game, subgames)
    values = {matchup: np.zeros((len(keys), game.players)) for matchup in matchups}
    done = 0
    with progress(f"Scoring on {game}", (len(keys) - 1) * len(openings)) as bar:
        for place, key in enumerate(keys[1:], 1):
            outcomes, standing = standings.outcomes_at(rules, key), standings.state_at(rules, key)
            terminal = {
                matchup: terminal_payoffs(rules, standings.payoffs_of(rules, outcomes, later) / share)
                for matchup, later in values.items()
            }
            for forest in _forests(game, openings):
                visit = _look(rules, forest, standing, policies)
                for matchup in values:
                    values[matchup][place] += _play_out(rules, visit, matchup, terminal[matchup])
                if watch and key == keys[-1]:
                    watch(visit)
                bar.update(done := done + len(forest.openings))
    return {matchup: by_standing[-1] for matchup, by_standing in values.items()}


def _play_out(rules: Rules, visit: Visit, matchup: Matchup, terminal: TerminalPayoffs) -> Array:
    """Each seat's return in this forest. A best response is left in `sight.hit_gains`."""
    others, returns = visit.strategies[matchup.others], np.zeros(rules.players)
    if isinstance(matchup.own, Matchup):
        own = (visit.hit_gains[matchup.own] > 0).astype(np.float64)
    elif matchup.own == BEST:
        own = visit.hit_gains[matchup] = np.empty_like(others)
    else:
        own = visit.strategies[matchup.own]
    width = width_for(rules.max_rank)
    seat_values(
        rules, width, terminal, visit.forest, visit.scratch, others, own, matchup.own == BEST, returns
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


def _look(rules: Rules, forest: Forest, standing: Array, policies: Mapping[str, Policy]) -> Visit:
    scratch = new_scratch(rules, forest)
    parts = {id(part): part for policy in policies.values() for part in as_mixture(policy).policies}
    asked = {key: np.zeros((len(forest.nodes), lane_count(rules.max_rank))) for key in parts}
    for observations, places in information_states.batches(rules, forest, standing):
        for number, (key, part) in enumerate(parts.items(), 1):
            # A policy may write to its input, so only the last one is given the original.
            rows = observations if number == len(parts) else observations.copy()
            asked[key].ravel()[places] = ask(part, rows, np.ones((len(rows), 2), np.int8))[:, HIT]
    strategies = {
        name: _blend(rules, forest, scratch, [asked[id(part)] for part in policy.policies], policy.weights)
        if isinstance(policy, Mixture)
        else asked[id(policy)]
        for name, policy in policies.items()
    }
    return Visit(forest, scratch, strategies, {})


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
