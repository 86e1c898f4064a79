"""PSRO's empirical game: a table of payoffs between a population's members, and its equilibrium."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.tally import TALLY
from handzoo.evaluation.matches import BATCH, line_up, turns

META_ITERATIONS = 5000
MOST_GROWTH = 16  # A pass has at most this many times the deals of all those before it.

Table = NDArray[np.float64]  # The return of the row's member, with the column's in every other seat.


@dataclasses.dataclass
class Seating:
    """Deals with `member` in one seat, and `opponent` in all the others."""

    member: Agent
    opponent: Agent
    seat: int
    going: int  # The games that have not ended.
    rewards: list[float] = dataclasses.field(default_factory=list)  # The member's, summed for each turn.

    def play(self, game: Game, seed: int) -> Iterator[int]:
        """Make a move in every game that is going, and yield the number of moves, until all have ended."""
        agents = line_up(self.member, self.seat, self.opponent, game)
        for turn in turns(game, agents, self.going, seed):
            self.rewards.append(turn.rewards[:, self.seat].sum())
            self.going = int(np.count_nonzero(~turn.is_over))
            yield len(turn.games)


class Tournament:
    """The games that add a newcomer to the table. Every pairing plays the same deals, from every seat.

    Attributes:
        decisions: The moves made so far, which never pass `limit`.
    """

    def __init__(self, game: Game, newcomer: Agent, population: Sequence[Agent], limit: int) -> None:
        self._game = game
        self._limit = limit
        self.decisions = 0
        self._pairings = [(newcomer, member) for member in population]
        if game.players > 2:  # With two seats, the newcomer's column is minus its row.
            self._pairings += [(member, newcomer) for member in population]

    def extended(self, payoffs: Table, allowance: int, rng: np.random.Generator) -> Table:
        """The table with the newcomer's row and column, from as many deals as about `allowance` moves buy."""
        returns = self._mean_returns(allowance, rng)
        row = returns[: len(payoffs)]
        column = returns[len(payoffs) :] if self._game.players > 2 else -row
        table = np.pad(payoffs, (0, 1))
        table[-1, :-1] = row
        table[:-1, -1] = column
        return table

    def _mean_returns(self, allowance: int, rng: np.random.Generator) -> Table:
        """Each pairing's. The cost of a deal is not known beforehand, so deals are played in passes."""
        # Should the limit fall within the first deal, its games count as they stand, as at a move limit.
        totals, is_whole = self._play_pass(1, rng, side_by_side=True)
        played = 1
        while is_whole:
            affordable = (allowance - self.decisions) * played // self.decisions
            deals = min(affordable // 2, MOST_GROWTH * played, BATCH)
            if deals <= 0:
                break
            returns, is_whole = self._play_pass(deals, rng, side_by_side=False)
            if is_whole:
                totals += returns
                played += deals
        return totals / played

    def _play_pass(self, deals: int, rng: np.random.Generator, *, side_by_side: bool) -> tuple[Table, bool]:
        """Each pairing's return, summed over the deals and averaged over the seats; and whether all ended.

        Side by side, the seatings move in turn, so that one endless game cannot use up the others' moves.
        Otherwise each is played out before the next, so that only one batch is in memory.
        """
        seed = int(rng.integers(2**62))
        seats = range(self._game.players)
        by_pairing = [[Seating(*pairing, seat, deals) for seat in seats] for pairing in self._pairings]
        queue = collections.deque(
            (seating, seating.play(self._game, seed)) for seatings in by_pairing for seating in seatings
        )
        while queue:
            seating, moves = queue[0]
            if self.decisions + seating.going > self._limit:
                break
            made = next(moves)
            self.decisions += made
            TALLY.decisions += made
            if seating.going == 0:
                queue.popleft()
            elif side_by_side:
                queue.rotate(-1)
        totals = [sum(reward for each in seatings for reward in each.rewards) for seatings in by_pairing]
        return np.array(totals, np.float64) / self._game.players, not queue


def meta_strategy(payoffs: Table) -> Table:
    """A symmetric equilibrium of the table, by predictive regret matching+ (Farina et al., 2021)."""
    regrets = np.zeros(len(payoffs))
    average = np.zeros(len(payoffs))
    strategy = np.full(len(payoffs), 1 / len(payoffs))
    for iteration in range(1, META_ITERATIONS + 1):
        gains = payoffs @ strategy - strategy @ payoffs @ strategy
        regrets = np.maximum(regrets + gains, 0)
        predicted = np.maximum(regrets + gains, 0)  # As if the same gains came once more.
        if predicted.any():
            strategy = predicted / predicted.sum()
        average += iteration**2 * strategy
    return np.asarray(average / average.sum())
