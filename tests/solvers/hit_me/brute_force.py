"""Values found deal by deal, by stacking the deck of the real env. It shares no code with the solvers."""

import collections
import dataclasses
import functools
import itertools

import numpy as np

from handzoo.envs import hit_me_v0
from handzoo.envs.base.agent import as_mixture


@dataclasses.dataclass(eq=False)
class Decision:
    seat: int
    observation: np.ndarray
    moves: list  # For each action: (chance, rewards, the next Decision or None) for each way it can go.


class Tree:
    def __init__(self, game):
        self.game, self.decisions = game, []
        self._env, self._rounds = hit_me_v0.raw_env(**game.flags), {}
        self.openings = self._deal([], [])

    def _draws(self, stack):
        ranks = range(1, self.game.max_rank + 1)
        deck = collections.Counter([sign * rank for rank in ranks for sign in (1, -1)] * 2 * self.game.decks)
        deck -= collections.Counter(stack)
        return [(card, count / deck.total()) for card, count in deck.items()]

    def _replay(self, stacks, actions):
        self._env.reset(seed=0, options={"deck": stacks})
        for action in actions:
            self._env.step(action)
        return self._env.game_state[0]

    def _deal(self, stacks, actions):
        deals = [([], 1.0)]
        for _ in range(2 * self.game.players):
            deals = [([*deal, card], chance * p) for deal, chance in deals for card, p in self._draws(deal)]
        return [(chance, self._decision([*stacks, deal], actions)) for deal, chance in deals]

    def _decision(self, stacks, actions):
        seat = int(self._replay(stacks, actions)["to_move"])
        decision = Decision(seat, self._env.observe(self._env.agent_selection)["observation"], [])
        self.decisions.append(decision)
        hits = [
            (p * chance, rewards, after)
            for card, p in self._draws(stacks[-1])
            for chance, rewards, after in self._after([*stacks[:-1], [*stacks[-1], card]], [*actions, 1])
        ]
        decision.moves = [self._after(stacks, [*actions, 0]), hits]
        return decision

    def _after(self, stacks, actions):
        state = self._replay(stacks, actions)
        rewards = [self._env.rewards[agent] for agent in self._env.possible_agents]
        if state["terminated"]:
            return [(1.0, rewards, None)]
        if state["rounds_left"] > self.game.rounds - len(stacks):
            return [(1.0, rewards, self._decision(stacks, actions))]
        # The next round is built once for each standing, but walked anew for each history.
        seats = state["seats"]
        standing = (
            len(stacks),
            int(state["dealer"]),
            seats["score"].tobytes(),
            seats["deal_order"].tobytes(),
        )
        if standing not in self._rounds:
            self._rounds[standing] = self._deal(stacks, actions)
        return [(chance, rewards, after) for chance, after in self._rounds[standing]]

    def information_sets(self):
        return len({decision.observation.tobytes() for decision in self.decisions})

    def _strategies(self, policy):
        observations = np.array([decision.observation for decision in self.decisions])
        masks, mixture = np.ones((len(observations), 2), np.int8), as_mixture(policy)
        answers = [np.asarray(part(observations, masks), np.float64).tolist() for part in mixture.policies]
        tables = [dict(zip(self.decisions, answer, strict=True)) for answer in answers]
        return list(zip(mixture.weights, tables, strict=True))

    def value(self, seat, own, others):
        """The seat's return under `own`, or if that is None at best, recalling all that it has observed."""
        rivals = self._strategies(others)
        choices = [rivals] * self.game.players
        choices[seat] = [(1.0, None)] if own is None else self._strategies(own)
        pending = [
            (chance * np.prod([weight for weight, _ in draw]), decision, [table for _, table in draw])
            for draw in itertools.product(*choices)
            for chance, decision in self.openings
        ]
        return _worth(seat, pending)

    def exploitability(self, policy):
        seats = range(self.game.players)
        return np.mean([self.value(seat, None, policy) - self.value(seat, policy, policy) for seat in seats])


def _worth(seat, pending):
    total, undecided = 0.0, collections.defaultdict(list)
    while pending:
        weight, decision, tables = history = pending.pop()
        if tables[decision.seat] is None:
            undecided[decision.observation.tobytes()].append(history)
        else:
            for action, chance in enumerate(tables[decision.seat][decision]):
                total += _follow(seat, (weight * chance, decision, tables), action, pending) if chance else 0
    for alike in undecided.values():
        worths = []
        for action in (0, 1):
            later = []
            worths.append(
                sum(_follow(seat, history, action, later) for history in alike) + _worth(seat, later)
            )
        total += max(worths)
    return total


def _follow(seat, history, action, pending):
    weight, decision, tables = history
    pending += [(weight * chance, after, tables) for chance, _, after in decision.moves[action] if after]
    return weight * sum(chance * rewards[seat] for chance, rewards, _ in decision.moves[action])


tree_of = functools.cache(Tree)
