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


class _Asked(NamedTuple):
    """One policy, however many tables and mixtures it is part of."""

    policy: PolicyAgent
    plays: Bools  # By position.
    strategy: Doubles


def strategies_of(
    rules: Rules,
    tables: Mapping[str, tuple[Agent, ...]],
    forest: Forest,
    standing: Standings,
    scratch: Scratch,
) -> dict[str, Doubles]:
    """For each table of agents by position. A policy is asked once, and only where it plays."""
    movers = forest.nodes["mover"]
    asked: dict[int, _Asked] = {}  # By identity, since policies need not be hashable.
    for agents in tables.values():
        for position, agent in enumerate(agents):
            for policy in as_mixture(agent).policies:
                if id(policy) not in asked:
                    blank = np.zeros((len(movers), lane_count(rules.max_rank)))
                    asked[id(policy)] = _Asked(policy, np.zeros(rules.players, np.bool_), blank)
                asked[id(policy)].plays[position] = True
    _ask_all(rules, list(asked.values()), forest, standing)

    def strategy_of(agent: Agent) -> Doubles:
        if not isinstance(agent, Mixture):
            return asked[id(agent)].strategy
        parts = [asked[id(policy)].strategy for policy in agent.policies]
        return _behavioural(rules, forest, scratch, parts, agent.weights)

    def strategy_of_table(agents: tuple[Agent, ...]) -> Doubles:
        if all(agent is agents[0] for agent in agents):
            return strategy_of(agents[0])
        return np.choose(movers[:, None], list(map(strategy_of, agents)))

    return {name: strategy_of_table(agents) for name, agents in tables.items()}


def _ask_all(rules: Rules, asked: list[_Asked], forest: Forest, standing: Standings) -> None:
    lanes = lane_count(rules.max_rank)
    movers = forest.nodes["mover"]
    for batch in information_states.batches(rules, forest, standing):
        for each in asked:
            # A user's policy may write to its input, so it gets a copy unless it is the last to read.
            may_share = each is asked[-1] or is_trusted(each.policy)
            rows = (
                slice(None) if may_share and each.plays.all() else each.plays[movers[batch.places // lanes]]
            )
            places = batch.places[rows]
            if len(places):
                masks = np.ones((len(places), 2), np.int8)
                each.strategy.ravel()[places] = ask(each.policy, batch.observations[rows], masks)[:, HIT]


def _behavioural(
    rules: Rules, forest: Forest, scratch: Scratch, parts: list[Doubles], weights: tuple[float, ...]
) -> Doubles:
    """The strategy that plays as a draw among `parts` does (Kuhn's theorem)."""
    arrives = np.zeros_like(parts[0])
    hits = np.zeros_like(parts[0])
    for strategy, weight in zip(parts, weights, strict=True):
        reach = weight * reach_of(rules, forest, scratch, strategy)
        arrives += reach
        hits += reach * strategy
    return np.divide(hits, arrives, out=hits, where=arrives > 0)
