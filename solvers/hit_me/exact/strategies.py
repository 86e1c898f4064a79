"""Agents as strategies of a forest: the chance of a hit, by node and hidden card."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from handzoo.envs.base.agent import Agent, Mixture, PolicyAgent, as_mixture, is_trusted
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me.rules import HIT, Rules
from handzoo.solvers.hit_me.arrays import Bools, Doubles
from handzoo.solvers.hit_me.exact import information_states
from handzoo.solvers.hit_me.exact.forest import Forest, lane_count
from handzoo.solvers.hit_me.exact.sequence_form import reach_of
from handzoo.solvers.hit_me.exact.showdown import Scratch
from handzoo.solvers.hit_me.public.standings import Standings

POLICIES_AT_A_TIME = 16  # Each holds some megabytes, and a mixture may have a thousand.


class _Asked(NamedTuple):
    """One policy, however many tables and mixtures it is part of."""

    policy: PolicyAgent
    plays: Bools  # By position.


class _Blend(NamedTuple):
    """Sums over a mixture's parts, whose ratio plays as a draw among them does (Kuhn's theorem)."""

    mixture: Mixture
    arrives: Doubles
    hits: Doubles


def strategies_of(
    rules: Rules,
    tables: Mapping[str, tuple[Agent, ...]],
    forest: Forest,
    standing: Standings,
    scratch: Scratch,
) -> dict[str, Doubles]:
    """For each table of agents by position. A policy is asked once, and only where it plays."""
    movers = forest.nodes["mover"]
    shape = (len(movers), lane_count(rules.max_rank))
    # Agents need not be hashable, so these dicts go by identity.
    seated = {id(agent): agent for agents in tables.values() for agent in agents}
    blends = [
        _Blend(agent, np.zeros(shape), np.zeros(shape))
        for agent in seated.values()
        if isinstance(agent, Mixture)
    ]
    strategies: dict[int, Doubles] = {}
    policies = _distinct_policies(rules, tables)
    for start in range(0, len(policies), POLICIES_AT_A_TIME):
        answers = _ask_all(rules, policies[start : start + POLICIES_AT_A_TIME], forest, standing)
        strategies |= {key: strategy for key, strategy in answers.items() if key in seated}
        for mixture, arrives, hits in blends:
            for part, weight in zip(mixture.parts, mixture.weights, strict=True):
                if id(part) in answers:
                    reach = weight * reach_of(rules, forest, scratch, answers[id(part)])
                    arrives += reach
                    hits += reach * answers[id(part)]
    for mixture, arrives, hits in blends:
        strategies[id(mixture)] = np.divide(hits, arrives, out=hits, where=arrives > 0)

    def strategy_of_table(agents: tuple[Agent, ...]) -> Doubles:
        if all(agent is agents[0] for agent in agents):
            return strategies[id(agents[0])]
        return np.choose(movers[:, None], [strategies[id(agent)] for agent in agents])

    return {name: strategy_of_table(agents) for name, agents in tables.items()}


def _distinct_policies(rules: Rules, tables: Mapping[str, tuple[Agent, ...]]) -> list[_Asked]:
    found: dict[int, _Asked] = {}
    for agents in tables.values():
        for position, agent in enumerate(agents):
            for policy in as_mixture(agent).policies:
                asked = found.setdefault(id(policy), _Asked(policy, np.zeros(rules.players, np.bool_)))
                asked.plays[position] = True
    return list(found.values())


def _ask_all(rules: Rules, asked: list[_Asked], forest: Forest, standing: Standings) -> dict[int, Doubles]:
    """Each policy's strategy, by its identity. The observations are written once for all of them."""
    lanes = lane_count(rules.max_rank)
    movers = forest.nodes["mover"]
    strategies = {id(each.policy): np.zeros((len(movers), lanes)) for each in asked}
    for observations, places in information_states.batches(rules, forest, standing):
        for policy, plays in asked:
            # A user's policy may write to its input, so it gets a copy unless it is the last to read.
            may_share = policy is asked[-1].policy or is_trusted(policy)
            rows = slice(None) if may_share and plays.all() else plays[movers[places // lanes]]
            own_places = places[rows]
            if len(own_places):
                masks = np.ones((len(own_places), 2), np.int8)
                strategies[id(policy)].ravel()[own_places] = ask(policy, observations[rows], masks)[:, HIT]
    return strategies
