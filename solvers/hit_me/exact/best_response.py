"""Exact best responses: what they gain, how they play, and what each of their moves is worth."""

import dataclasses

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Agent, Mixture, PolicyAgent, as_policy, seat_agents, with_each_part
from handzoo.envs.base.flags import whole_number
from handzoo.envs.base.policy import Masks, Observations, Probabilities, ask
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import FIRST_UP, Rules
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.arrays import Array, Doubles
from handzoo.solvers.hit_me.exact.policy import SolvedPolicy, find_in_table
from handzoo.solvers.hit_me.exact.sequence_form import Opposition, best_response
from handzoo.solvers.hit_me.exact.showdown import TerminalPayoffs, terminal_payoffs
from handzoo.solvers.hit_me.exact.table import CERTAIN, NOWHERE, Links, linked_table, links_of
from handzoo.solvers.hit_me.exact.traversal import BEST, Matchup, Start, Visit, traverse
from handzoo.solvers.hit_me.public import standings, tree

AGENT = "agent"
RESPONSE = Matchup(BEST, AGENT)
SELF_PLAY = Matchup(AGENT, AGENT)

TREMBLE = 1e-10  # Added to every move's chance, so that even a move never made tells something.


def remembers_rounds(agent: Agent, game: HitMe) -> bool:
    """Whether earlier rounds tell something about how the agent will play this one."""
    return game.rounds > 1 and any(isinstance(each, Mixture) for each in seat_agents(agent, game.players))


def require_memoryless(agent: Agent, game: HitMe) -> None:
    """Refuses an agent whose play in a round depends on earlier rounds."""
    if remembers_rounds(agent, game):
        raise HandzooError(
            "A mixture keeps its draw from round to round, and an observation holds one round."
        )


def best_response_values(policy: Agent, game: HitMe) -> list[float]:
    """The most that each seat can expect when all the others play `policy`."""
    require_memoryless(policy, game)
    return [float(value) for value in traverse(game, {AGENT: policy}, [RESPONSE])[RESPONSE]]


def exploitability(policy: Agent, game: HitMe, subgames: int | None = None) -> float:
    """What a best response gains over the policy in the whole episode, averaged over the seats.

    Args:
        policy: Any agent that gives probabilities.
        game: One that `size.can_traverse` allows.
        subgames: Use only a fixed sample of this many opening deals. By default the result is exact.

    Returns:
        NashConv over the number of seats. For one player, that is the regret.

    Example:
        >>> game = handzoo.game("hit_me", max_rank=2, max_hits=1)
        >>> round(exploitability(handzoo.agents.load("random", game), game), 6)
        0.218056
    """
    require_memoryless(policy, game)
    if subgames is not None:
        subgames = whole_number("subgames", subgames, 1)
    # Several seats' returns in self-play sum to zero, so they need not be found.
    matchups = [RESPONSE, SELF_PLAY] if game.players == 1 else [RESPONSE]
    values = traverse(game, {AGENT: policy}, matchups, subgames=subgames)
    return max(0.0, float(np.mean(values[RESPONSE] - values.get(SELF_PLAY, 0.0))))


def response_to(agent: Agent, game: HitMe, seat: int) -> tuple[SolvedPolicy, float]:
    """The best response of a seat, and what it earns. It takes a mixture to be drawn anew in each round."""
    rules = game.rules
    keys = standings.all_keys(rules)
    lanes = 2 * game.max_rank + 1
    strategies = np.zeros((len(keys) - 1, counting.histories(game, game.players), lanes), np.uint16)
    links: dict[int, Links] = {}  # By a forest's first node.
    written: set[tuple[int, int]] = set()

    def keep(visit: Visit) -> None:
        # In winner_deals a standing is met with each seat dealing, and this seat's own moves must win out.
        is_new = (visit.place, visit.first_node) not in written
        is_own = (visit.forest.nodes["mover"] + visit.rotation) % game.players == seat
        rows = np.flatnonzero(is_own | is_new)
        should_hit = visit.hit_gains[RESPONSE][rows, :lanes] > 0
        strategies[visit.place - 1, visit.first_node + rows] = CERTAIN * should_hit
        written.add((visit.place, visit.first_node))
        if visit.first_node not in links:
            links[visit.first_node] = links_of(rules, visit.forest)

    returns = traverse(game, {AGENT: agent}, [RESPONSE], watch=keep)[RESPONSE]
    table_of = np.arange(len(keys)) - 1
    openings = tree.openings(rules).cards
    table = linked_table(rules, strategies, keys, table_of, openings=openings, links=list(links.values()))
    return SolvedPolicy(game, table, may_mirror=False), float(returns[seat])


def action_values(agent: Agent, game: HitMe, observations: Observations, dealers: Array) -> Doubles:
    """The mover's expected return after a hold and after a hit, if it plays its best from then on.

    `dealers` holds the seat that deals in each observation, which matters to a by-seat agent.
    """
    require_memoryless(agent, game)
    rules = game.rules
    keys = standings.all_keys(rules)
    rotations = (dealers + 1) % game.players
    # With a payoff of 1 everywhere, a counterfactual value is the weight that it has to be divided by.
    ones = np.ones((game.players, *[2 * standings.reach_of_totals(rules) + 1] * game.players))
    always_one = terminal_payoffs(rules, ones)
    values = np.full((len(observations), 2), np.nan)

    def read(visit: Visit) -> None:
        no_strategies = np.empty((0, 0, 0), np.uint16)
        links = [links_of(rules, visit.forest)]
        table = linked_table(rules, no_strategies, keys, keys, openings=visit.forest.openings, links=links)
        found = find_in_table(rules, table, observations)
        is_here = (found.places == visit.place) & (found.nodes != NOWHERE) & (rotations == visit.rotation)
        if is_here.any():
            cells = found.nodes[is_here], found.lanes[is_here]
            weighted = _counterfactual_values(rules, visit, visit.terminal[RESPONSE], cells)
            values[is_here] = weighted / _counterfactual_values(rules, visit, always_one, cells)

    traverse(game, {AGENT: _trembling(agent)}, [RESPONSE], start=_start_of(game, observations), watch=read)
    if np.isnan(values).any():
        raise HandzooError(f"Observation {np.isnan(values[:, 0]).argmax()} cannot arise in {game}.")
    return values


def _start_of(game: HitMe, observations: Observations) -> Start:
    states = game.decode(observations)
    seats_by_position = (states["dealer"][:, None] + 1 + np.arange(game.players)) % game.players
    openings = np.take_along_axis(states["seats"]["cards"][:, :, FIRST_UP], seats_by_position, axis=1)
    return Start(int(states["rounds_left"].max()), np.unique(openings, axis=0))


def _counterfactual_values(
    rules: Rules, visit: Visit, terminal: TerminalPayoffs, cells: tuple[Array, Array]
) -> Doubles:
    """Of a hold and of a hit, at these nodes and lanes."""
    against = Opposition(terminal, visit.forest, visit.strategies[AGENT])
    response = best_response(rules, against, visit.scratch, with_hold_values=True)
    holds = response.hold_values[cells]
    return np.column_stack([holds, holds + response.hit_gains[cells]])


def _trembling(agent: Agent) -> Agent:
    return with_each_part(agent, lambda part: _Trembling(as_policy(part)))


@dataclasses.dataclass(frozen=True)
class _Trembling(PolicyAgent):
    policy: PolicyAgent
    game = None

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        return ask(self.policy, observations, action_masks) + TREMBLE
